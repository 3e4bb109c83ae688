#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "weir/record.hpp"

// Write these with designated initializers: later releases may add members at the end.

namespace weir {

/// The built-in ways to give a record its time.
enum class TimeOf {
  record,               ///< The record's Kafka timestamp. A negative one is a decoding error.
  record_or_skip,       ///< As `record`, but a negative one drops the record.
  record_or_partition,  ///< As `record`, but a negative one becomes the partition's highest so far.
  ingestion,            ///< When the broker stored it. The topic must use LogAppendTime.
  processing,           ///< The wall clock.
};

/// Where a partition that has no committed offset is read from.
enum class OffsetReset {
  /// The partition's first record.
  earliest,
  /// The partition's end, so that only new records are read.
  latest,
  none,  ///< Nowhere: the task fails.
};

/// All topics whose whole name matches a regular expression, in `std::regex`'s usual syntax.
struct TopicPattern {
  /// The expression is not checked until `Topology::source` gets it.
  explicit TopicPattern(std::string expression) : text{std::move(expression)} {}

  std::string text;  ///< The expression.
};

/// The options of `Topology::source`, `stream` and `table`.
template <class Key, class Value>
struct SourceOptions {
  /// Where a record's time comes from: a built-in way, or a function of the record. The function
  /// may also take the highest time so far in the record's partition. A negative result or an
  /// exception is a decoding error.
  std::variant<TimeOf, std::function<Timestamp(const Record<Key, Value>&)>,
               std::function<Timestamp(const Record<Key, Value>&, Timestamp)>>
      time = TimeOf::record;
  /// Where a partition with no committed offset starts, in place of `auto.offset.reset`. With a
  /// duration, it starts at the first record that is no older than that.
  std::optional<std::variant<OffsetReset, Duration>> reset = {};
};

/// What a partitioner returns: one partition, or several. An empty list drops the record.
using Partitions = std::variant<std::int32_t, std::vector<std::int32_t>>;

/// The options of `Topology::sink`.
template <class Key, class Value>
struct SinkOptions {
  /// Picks a record's partitions, given the topic's partition count. The default hashes the key as
  /// Kafka's Java producer does.
  std::function<Partitions(const Record<Key, Value>&, std::int32_t)> partitioner = {};
  /// Picks each record's topic. The name given to `sink` then only names the node.
  std::function<std::string(const Record<Key, Value>&)> topic = {};
};

/// The options of `Topology::repartition`.
template <class Key, class Value>
struct RepartitionOptions {
  /// The topic's partition count. By default it is that of the topics that it is joined with, or
  /// else the highest among those upstream.
  std::optional<std::int32_t> partitions = {};
  /// Picks a record's partitions, as `SinkOptions::partitioner` does.
  std::function<Partitions(const Record<Key, Value>&, std::int32_t)> partitioner = {};
};

/// The options of any kind of store, also that of a fluent step.
struct StoreOptions {
  /// Keep it in memory instead of LMDB. A logged store is then restored in full at each start.
  bool in_memory = false;
  /// Keep a changelog topic. Without one the state is lost with the disk or when the task moves.
  bool logged = true;
  /// Makes the entries of a key-value store, or the elements of a map or a list, expire. Each does
  /// once both stream time and the watermark are this far past its own time. For a table or a
  /// total, later steps see an erasure. A processor hears of it through the store's `on_expiry`.
  std::optional<Duration> time_to_live = {};
  /// Settings for a changelog topic that has yet to be created.
  std::map<std::string, std::string> changelog_settings = {};
  /// Let `Queries` and the HTTP endpoint read it.
  bool queryable = false;
  /// The input topic whose records are all that the store holds, as `table` sets it. If the store
  /// is new and the topic has been read before, the store is filled from it.
  std::optional<std::string> source_topic = {};
  /// For `--reshard`, if the store's keys are not those of its input. Given a key's bytes, without
  /// any window or time, it gives the bytes of the input key that the entry belongs to. With none,
  /// the entry stays in its partition.
  std::function<std::optional<std::string>(std::string_view)> partition_key = {};
  /// What the entries stand for, as far as serdes cannot tell, such as "sessions with a gap of 5m".
  /// A build that gives the store another definition than its data has is refused.
  std::string definition = {};
};

/// The shape of a WindowStore.
struct WindowLayout {
  Duration size;  ///< The length of every window in the store.
  /// How long after its start a window is kept. It must be at least the size, and is usually the
  /// size plus the grace period.
  Duration retention;
  /// Keep every value put for a key and start, as a join needs. The store's `get`, `update` and
  /// `erase` then throw.
  bool duplicates = false;
};

}  // namespace weir
