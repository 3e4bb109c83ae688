#pragma once

#include <map>
#include <vector>

#include "task/input_queue.hpp"
#include "task/task_core.hpp"

namespace weir::detail {

/// The input records that wait until their task's watermarks have reached them. They lie in a
/// store, so they outlast the task and take no more memory than its cache has.
class HeldRecords {
 public:
  explicit HeldRecords(TaskCore& core);

  [[nodiscard]] bool is_used() const { return !ordering_.sources.empty(); }
  [[nodiscard]] bool orders(std::size_t source) const { return ordering_.sources.contains(source); }
  void add_input(InputQueue& input);

  /// Takes up the inputs' watermarks.
  void update();
  /// Records up to this time go on.
  [[nodiscard]] const Timestamp& frontier() const { return frontier_; }
  /// `Timestamp::max()` if none waits.
  [[nodiscard]] const Timestamp& earliest() const { return earliest_; }
  [[nodiscard]] bool is_due() const {
    return !first_.empty() && (earliest_ <= frontier_ || has_ended_);
  }
  /// The earliest time that a record may still have when it goes on.
  [[nodiscard]] Timestamp hold() const {
    return ordering_.delay > Duration{0} ? std::min(earliest_, frontier_) : earliest_;
  }
  /// No more records will come, so none need wait.
  void end_input() { has_ended_ = true; }

  /// Whether the input's next record must be held. Call it once for each record.
  bool must_wait(const InputQueue& input);
  /// How many records have come behind their order since the last call.
  std::int64_t take_out_of_order() { return std::exchange(out_of_order_, 0); }

  // These two write to the store.
  void add(InputQueue& input);
  /// Gives a queue whose only record is the earliest, yet to be decoded, and that record's time.
  std::pair<InputQueue&, Timestamp> take();

 private:
  void find_first();
  InputQueue& queue_for(const std::string& topic);

  TaskCore& core_;
  const Ordering& ordering_;
  TaskStore* store_;
  std::vector<InputQueue*> inputs_;
  /// By topic, since the inputs' own queues keep their next records decoded.
  std::map<std::string, InputQueue> released_;
  /// The key of the earliest.
  std::string first_;
  Timestamp earliest_ = Timestamp::max();
  Timestamp frontier_ = no_time;
  bool has_ended_ = false;
  std::int64_t out_of_order_ = 0;
};

}  // namespace weir::detail
