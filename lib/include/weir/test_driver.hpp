#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/handlers.hpp"
#include "weir/serde.hpp"
#include "weir/settings.hpp"
#include "weir/topology.hpp"

namespace weir {

/// A record that a test writes or reads. It owns its parts.
template <class Key, class Value>
struct TestRecord {
  Key key;      ///< The decoded key.
  Value value;  ///< The decoded value. For a null, read the topic with `serde::nullable`.
  /// The record's time. If a written record has none, it gets that of the driver's wall clock.
  std::optional<Timestamp> time = {};
  Headers headers = {};  ///< The headers, as they are in the topic.
  /// The record's partition. If a written record has none, it goes to that of its key.
  std::optional<std::int32_t> partition = {};

  friend bool operator==(const TestRecord&, const TestRecord&) = default;
};

/// The options of a TestDriver. Write this with designated initializers: it may grow at the end.
struct TestOptions {
  /// The partition count of every topic. Use several: a missing repartition does not show with one.
  std::int32_t partitions = 1;
  /// Commit after each record. Otherwise commits follow `commit.interval.ms` on the manual clock,
  /// `Context::request_commit` and `TestDriver::commit`.
  bool commit_each_record = true;
  /// Where the manual wall clock starts. Weir doubts records that are ahead of the clock only if
  /// you set this.
  Timestamp wall_time = {};
  /// Settings as for an Application, but none is required. The default `application.id` is "test".
  Settings settings = {};
  /// Of these, only `on_record_error`, `on_log` and `around_record` are called.
  Handlers handlers = {};
  /// Makes what is written a backlog. It is processed at the next call that is no write, with tasks
  /// and watermarks moving at uneven speeds that follow from this number.
  std::optional<std::uint64_t> replay_seed = {};
  /// The folder of a snapshot to start from. The topics that it knows keep their partition counts.
  /// It has no global stores, so write their records again.
  std::string snapshot = {};
};

class TestDriver;

template <class Key, class Value>
class TestTopic;

/// Runs a topology's real tasks on the calling thread, with no broker and no files. Each call
/// returns once all that it caused has been processed, and throws what would end a task. Stores
/// decode afresh on every read, which shows up a serde that loses something. What an Executor or a
/// Reply was given is processed at the driver's next call.
class TestDriver {
 public:
  /// Starts every task, on a copy of the topology. Throws as Application's constructor does, and
  /// what `init` throws.
  explicit TestDriver(const Topology& topology, TestOptions options = {});
  TestDriver(const TestDriver&) = delete;
  TestDriver& operator=(const TestDriver&) = delete;
  ~TestDriver();

  /// Returns a handle to any topic by its full name: an input, an output, or an internal one.
  template <SerdeLike KS, SerdeLike VS>
  TestTopic<typename KS::Value, typename VS::Value> topic(std::string name, const KS& key,
                                                          const VS& value);

  /// Returns one partition of a store, to read from. The handle lasts until the next `restart`.
  template <class Handle>
  Handle store(const Store<Handle>& store, std::int32_t partition = 0);

  /// Moves the wall clock, and fires what becomes due on it. Event time follows only under
  /// `idle.advance.ms`. Otherwise, to close a window or fire a timer, write a later record with the
  /// same key.
  void advance(Duration duration);
  /// The manual clock's reading.
  [[nodiscard]] Timestamp wall_time() const;

  /// Runs the `before_commit` callbacks, and so sends what `Emit::at_commit` has held back.
  void commit();

  /// Commits, closes every processor, and starts afresh from the changelogs and committed offsets.
  /// If that changes a test's result, a processor keeps in a member what belongs in a store.
  void restart();
  /// Restarts with another version of the topology, matching stores and offsets by name. Throws
  /// Error if a start on Kafka would refuse it, and the earlier version then goes on.
  void restart(const Topology& topology);

  /// Ends the input as `--input` does. It fires the timers on the watermark, each wall-clock
  /// schedule and the `at_end` callbacks, and so closes the open windows. Throws UsageError if a
  /// call has had no reply.
  void finish();

  /// Returns how many records were dropped for this reason, such as "late".
  [[nodiscard]] std::int64_t dropped(std::string_view reason) const;

 private:
  template <class, class>
  friend class TestTopic;
  using RawRecord = TestRecord<std::optional<std::string>, std::optional<std::string>>;

  void write(const std::string& topic, RawRecord record);
  /// The record lasts as long as the driver. Null past the end.
  const RawRecord* read(const std::string& topic, std::size_t index);
  detail::StoreCore& find_store(const detail::Graph* graph, std::size_t store,
                                std::int32_t partition);

  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

/// A topic of a TestDriver, which it must not outlive.
template <class Key, class Value>
class TestTopic {
 public:
  /// Adds a record and processes it, unless there is a `replay_seed`. By default it has the wall
  /// clock's time.
  void write(const Key& key, const Value& value, std::optional<Timestamp> time = {});

  /// Adds a record that may have headers or a partition, and processes it in the same way.
  void write(TestRecord<Key, Value> record);

  /// Returns what has been written to the topic since this handle last read, in order of writing.
  /// Throws UsageError if the topology has no such topic.
  std::vector<TestRecord<Key, Value>> read();

 private:
  friend class TestDriver;
  TestTopic(TestDriver& driver, std::string name, Serde<Key> key, Serde<Value> value)
      : driver_{&driver}, name_{std::move(name)}, key_{std::move(key)}, value_{std::move(value)} {}

  TestDriver* driver_;
  std::string name_;
  Serde<Key> key_;
  Serde<Value> value_;
  std::size_t next_ = 0;
};

}  // namespace weir

#include "weir/detail/test_driver_impl.hpp"
