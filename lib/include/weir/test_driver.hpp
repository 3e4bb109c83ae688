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

/// A record that owns its parts.
template <class Key, class Value>
struct TestRecord {
  Key key;      ///< Decoded.
  Value value;  ///< Decoded. For a null, read the topic with `serde::nullable`.
  /// On input, the driver's wall clock if empty.
  std::optional<Timestamp> time = {};
  Headers headers = {};  ///< As they are in the topic.
  /// On input, the key's own partition if empty.
  std::optional<std::int32_t> partition = {};

  friend bool operator==(const TestRecord&, const TestRecord&) = default;
};

/// Write this with designated initializers: it may grow at the end.
struct TestOptions {
  /// Of every topic. More than one shows up a missing repartition.
  std::int32_t partitions = 1;
  /// Otherwise commits follow `commit.interval.ms` on the manual clock, `request_commit` and
  /// `TestDriver::commit`.
  bool commit_each_record = true;
  /// Where the manual wall clock starts.
  Timestamp wall_time = {};
  /// As for an Application, but none is required. The `application.id` is "test" by default.
  Settings settings = {};
  Handlers handlers =
      {};  ///< Of these, `on_record_error`, `on_log` and `around_record` are called.
  /// Makes what is written a backlog. It is processed at the next call that is no write, with tasks
  /// and watermarks moving at uneven speeds that follow from this number.
  std::optional<std::uint64_t> replay_seed = {};
  /// The folder of a snapshot to start from. The topics that it knows keep their partition counts.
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

  /// Any topic by its full name: an input, an output, or an internal one.
  template <SerdeLike KS, SerdeLike VS>
  TestTopic<typename KS::Value, typename VS::Value> topic(std::string name, const KS& key,
                                                          const VS& value);

  /// One partition of a store, to read from. The handle lasts until the next `restart`.
  template <class Handle>
  Handle store(const Store<Handle>& store, std::int32_t partition = 0);

  /// Moves the wall clock, and fires what becomes due. Under `idle.advance.ms` stream time follows.
  void advance(Duration duration);
  /// The manual clock's reading.
  [[nodiscard]] Timestamp wall_time() const;

  /// Runs the `before_commit` callbacks, and so sends what `Emit::at_commit` has held back.
  void commit();

  /// Commits, closes every processor, and starts afresh from the changelogs and committed offsets.
  void restart();
  /// As above, with another version of the topology. Stores and offsets are matched by name. Throws
  /// Error if a start on Kafka would refuse it, and the earlier version then goes on.
  void restart(const Topology& topology);

  /// Ends the input as `--input` does: fires each wall-clock schedule and `at_end`
  /// callback. Throws UsageError if a call has had no reply.
  void finish();

  /// How many records were dropped for this reason.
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

  /// As above, with headers or a partition.
  void write(TestRecord<Key, Value> record);

  /// What has been written to the topic since this handle last read, in order of writing. Throws
  /// UsageError if the topology has no such topic.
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
