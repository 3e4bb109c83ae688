#pragma once

#include <memory>
#include <vector>

#include "state/task_store.hpp"
#include "time/committed_times.hpp"
#include "time/schedules.hpp"

namespace weir::detail {

/// One processor's place in event time.
struct NodeClock {
  /// When a timer or a punctuator of its own is next due on the watermark.
  [[nodiscard]] Timestamp next_due() const;
  [[nodiscard]] bool is_due() const {
    const Timestamp due = next_due();
    return due <= watermark && due != Timestamp::max();
  }
  /// How far its watermark may rise.
  [[nodiscard]] Timestamp ceiling() const;
  /// The earliest time that it may yet forward of its own accord.
  [[nodiscard]] Timestamp lowest_hold() const { return std::min(hold, next_due()); }

  std::size_t node = 0;
  Timestamp watermark = no_time;
  Timestamp hold = Timestamp::max();
  /// What it passes on to those downstream.
  Timestamp output = no_time;
  /// The same, until it has finished with complete input and holds nobody up.
  Timestamp bound = no_time;
  bool is_finished = false;
  Schedules schedules = {};
  std::vector<TaskStore*> timers = {};
  ProcessorSite* site = nullptr;
  /// The watermarks of its task's inputs that reach it.
  std::vector<const Timestamp*> inputs = {};
  /// How far those count as having come, once the input is complete.
  Timestamp end = no_time;
  /// What its task still holds for it: input records, and the outputs of clocks ahead of it.
  std::vector<const Timestamp*> bounds = {};
};

/// The watermarks within one task. Only processors that ask for one have a clock, so the others
/// cost nothing.
class Watermarks {
 public:
  Watermarks(const Blueprint& blueprint, const Timestamp& stream_time)
      : blueprint_{blueprint}, stream_time_{stream_time} {}

  // Call these in their order. The processors' `init` runs before `start`.

  void add_input(std::size_t source, const Timestamp& watermark);
  /// For a source whose records may wait in the task, of which `earliest` is the first.
  void add_held(std::size_t source, const Timestamp& earliest);
  void resume(const CommittedTimes& committed) { committed_ = committed; }
  /// For a store that expires.
  void add_store(std::size_t index, TaskStore& store);
  void start();

  /// It lasts as long as this object.
  NodeClock& clock(std::size_t node);
  [[nodiscard]] bool is_used() const { return !clocks_.empty(); }
  /// While processors only hold them, the clocks need not rise before each record.
  void on_read() { is_read_ = true; }
  [[nodiscard]] bool is_read() const { return is_read_; }

  /// Raises the clocks, between two calls. Gives the one that has been due longest, or null. On a
  /// tie that is the one furthest downstream, whose timers come before the rows of their time.
  NodeClock* update();
  [[nodiscard]] bool is_any_due() const;
  /// For when nothing is due.
  void expire_stores();

  /// For complete input: takes a tier's unfinished clocks past stream time and their timers.
  void end_input(std::int32_t tier);
  /// Finishes the first of those, if it lies less deep than that. Gives it, or null.
  const NodeClock* finish_next(std::size_t depth);
  /// For a record that comes after the end.
  void resume_input();

  [[nodiscard]] Timestamp hold_ahead_of(std::size_t sink) const;
  void write_to(CommittedTimes& times) const;

 private:
  struct ExpiringStore {
    TaskStore* store;
    std::vector<const Timestamp*> watermarks;
  };

  void connect(NodeClock& clock) const;
  void recompute();

  const Blueprint& blueprint_;
  const Timestamp& stream_time_;
  CommittedTimes committed_;
  std::vector<std::pair<std::size_t, const Timestamp*>> inputs_;
  std::vector<std::pair<std::size_t, const Timestamp*>> held_;
  /// Each after those that feed it.
  std::vector<std::unique_ptr<NodeClock>> clocks_;
  std::vector<ExpiringStore> stores_;
  bool has_started_ = false;
  bool is_read_ = false;
};

}  // namespace weir::detail
