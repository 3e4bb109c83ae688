#pragma once

#include <map>

#include "partitioning/key_census.hpp"
#include "task/task_core.hpp"

namespace weir::detail {

/// Keeps one input's misplaced keys out of the stores. Only a key that a store is asked for can do
/// harm, so it watches the stores while a record is processed: for a sample of the records, and for
/// each that does not fit the input's known partitioner.
class KeyGuard {
 public:
  /// Null if the input needs none. `known` is what the last commit has.
  static std::unique_ptr<KeyGuard> make(TaskCore& core, std::size_t source,
                                        const std::string& topic, std::optional<Partitioner> known);
  KeyGuard(TaskCore& core, std::size_t source, KeyCensus::Input input,
           const std::set<std::size_t>& stores);

  /// Call it once for each record.
  bool must_watch(const InputRecord& record) {
    ++records_;
    if (records_ <= first_records || records_ % sample_interval == 0) return true;
    return checks_each_ && record.key &&
           partitioner_->partition_of(*record.key) != input_.partition;
  }
  /// `process` throws Error for a lone misplaced key, and EnvironmentError for more.
  void watch(const InputRecord& record, const ErasedRecord& decoded,
             const std::function<void()>& process);
  /// Gives the key that was on its way before.
  RowPart set_forwarded_key(RowPart key) { return std::exchange(forwarded_key_, key); }
  [[nodiscard]] const std::optional<Partitioner>& partitioner() const { return partitioner_; }

 private:
  static constexpr std::uint64_t first_records = 2048;
  static constexpr std::uint64_t sample_interval = 256;

  void on_key(const TaskStore& store, std::string_view key);
  void judge(const StoreSpec& store, std::string_view stored_key);
  void set_partitioner(std::optional<Partitioner> partitioner);

  TaskCore& core_;
  const NodeSpec& source_;
  KeyCensus::Input input_;
  /// Each with its index in the topology.
  std::map<const TaskStore*, std::size_t> stores_;
  std::optional<Partitioner> partitioner_;
  bool checks_each_ = false;
  std::uint64_t records_ = 0;
  /// Each misplaced record moves this on. Once it is far past `records_`, they are not lone ones.
  std::uint64_t forgiven_at_ = 0;

  // Of the record that is being watched.
  NullableBytes own_bytes_;
  RowPart own_key_;
  RowPart forwarded_key_;
  bool is_judged_ = false;
};

}  // namespace weir::detail
