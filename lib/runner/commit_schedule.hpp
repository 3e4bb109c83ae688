#pragma once

#include <optional>

#include "base/clock.hpp"

namespace weir::detail {

/// When one task asks for a commit. It has one under way at most.
class CommitSchedule {
 public:
  struct Task {
    bool has_uncommitted_work = false;
    /// That work is not to wait for the commit interval.
    bool is_pressing = false;
    bool is_cache_half_full = false;
    /// Under at-most-once: records wait for their offsets to be committed.
    bool wants_claim = false;
    bool is_closing = false;
    /// With no other work, these need no seal, and so run no `before_commit` callback.
    bool has_new_times = false;
    bool is_far_behind = false;
  };
  /// A checkpoint can be committed with no seal. The seal for room is written to storage at once.
  /// New times may be only noted, for the process to pass on, and committed later.
  enum class Action { none, note_times, checkpoint, seal, seal_for_room };

  struct Pace {
    Duration interval;
    /// How long a task that only follows the others' time may leave that uncommitted.
    std::optional<Duration> idle_interval = {};
    /// In a run to the end, a task that has been quiet for a moment commits early.
    bool runs_to_end = false;
    /// While it is far behind, where a commit costs as much and gains little.
    Duration backlog_interval = interval;
  };

  CommitSchedule(Pace pace, Instant now) : pace_{pace}, last_seal_{now} {}

  [[nodiscard]] Action next(const Task& task, Instant now);
  /// Until then `next` gives nothing, unless the task changes.
  [[nodiscard]] Instant due(const Task& task, Instant now);
  [[nodiscard]] bool is_committing() const { return is_committing_; }
  [[nodiscard]] bool is_idle() const {
    return !is_committing_ && !must_seal_ && next_checkpoint_ == Instant::max();
  }

  void demand_seal() { must_seal_ = true; }
  void on_record(Instant now) { last_record_ = now; }
  void on_sent(Action action, std::uint64_t seal, Instant now);
  void on_committed() { is_committing_ = false; }
  void on_durable(std::uint64_t seal) {
    if (seal_for_room_ <= seal) seal_for_room_.reset();
  }

 private:
  [[nodiscard]] Instant seal_due(const Task& task, Instant now);

  Pace pace_;
  bool is_committing_ = false;
  bool must_seal_ = false;
  std::optional<Instant> seal_at_;
  /// Takes its place while the task is far behind.
  Instant backlog_seal_at_;
  Instant last_seal_;
  Instant last_record_;
  /// The first commit is due at once.
  Instant next_checkpoint_ = Instant::min();
  std::optional<std::uint64_t> seal_for_room_;
};

}  // namespace weir::detail
