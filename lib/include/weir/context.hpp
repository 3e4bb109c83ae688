#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

#include "weir/detail/access.hpp"
#include "weir/detail/row_part.hpp"
#include "weir/time.hpp"

namespace weir {

namespace detail {
class CallbackQueue;
struct Punctuation;
struct ProcessorSite;
}  // namespace detail

/// Names a running punctuator. Dropping the handle leaves the punctuator running. Use it only
/// within the processor's own calls, which include the punctuator itself.
class Schedule {
 public:
  Schedule() = default;

  /// Stops the punctuator for good: `reschedule` does not start it again.
  void cancel();
  /// Makes the next call due at `time`, and later ones at whole intervals from it. If that has
  /// passed, the call comes before any record. `Timestamp::max()` suspends the punctuator.
  void reschedule(Timestamp time);

 private:
  friend struct detail::Access;
  explicit Schedule(std::weak_ptr<detail::Punctuation> inner) : inner_{std::move(inner)} {}

  std::weak_ptr<detail::Punctuation> inner_;
};

/// Runs callbacks on a processor's task. It is safe to copy and use on any thread, also after the
/// task has gone.
class Executor {
 public:
  Executor() = default;

  /// Queues `callback` and returns at once. Callbacks run in order, between records, and may use
  /// stores and forward, with the wall clock's time. If the task ends or moves first, they never
  /// run.
  void execute(std::function<void()> callback) const;

 private:
  friend struct detail::Access;
  Executor(std::shared_ptr<detail::CallbackQueue> queue, detail::ProcessorSite* site)
      : queue_{std::move(queue)}, site_{site} {}

  std::shared_ptr<detail::CallbackQueue> queue_;
  detail::ProcessorSite* site_ = nullptr;
};

/// How much work a processor has under way elsewhere. Commits and hand-overs never wait for it.
enum class Pending {
  /// Nothing is under way.
  none,
  some,  ///< A run to the end of the input waits for it.
  full,  ///< A run to the end waits, and the task takes no further records.
};

/// A processor's link to its task. It outlives the processor, and is for use only within the
/// processor's own calls. Callbacks may use stores and forward; their records carry the callback's
/// time and no headers.
class Context final {
 public:
  /// A schedule's callback.
  using Punctuator = std::function<void(const Tick&)>;

  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() = default;

  /// Calls `callback`, or without one `Processor::punctuate`, every `interval`. On stream time or
  /// the watermark, the first call comes as soon as that clock is known, and later ones at
  /// multiples of the interval. On the wall clock, the first comes one interval from now. Missed
  /// calls collapse into one.
  ///
  /// A schedule is not stored, so make it in `init`. For a deadline that belongs to a key, use a
  /// TimerStore. Throws Error if the interval is under 1 ms.
  Schedule schedule(Duration interval, Clock clock, Punctuator callback = {});

  /// Schedules calls at `start` and at whole intervals from it. Throws Error if `start` is
  /// negative.
  Schedule schedule(Timestamp start, Duration interval, Clock clock, Punctuator callback = {});

  /// Has `callback` run before each commit, with the wall clock's time. What it writes or forwards
  /// is part of that commit.
  void before_commit(std::function<void()> callback);

  /// Has `callback` run once, at stream time, when the input is known to be over. That is at the
  /// end of `--input`, on `TestDriver::finish`, and on Kafka only under
  /// `Until::end_of_complete_input`.
  void at_end(std::function<void()> callback);

  /// Has `callback` run when stream time moves with no record, as it does under `idle.advance.ms`
  /// and in `--reshard`.
  void on_idle(std::function<void()> callback);

  /// Runs `work` for a row that the present record did not bring, such as a window that it has
  /// closed. If that fails, the error policy gets this row: skipping it undoes `work` alone, and
  /// this returns false. What a callback forwards is isolated in this way already. A dead letter
  /// has the row's key and value, written with a serde of their type from the topology. Throws
  /// Error in `init` or `close`.
  template <class Key, class Value, class Work>
  bool isolate(const Key& key, const Value& value, Timestamp time, const Work& work);

  /// Returns an Executor, through which other threads hand their results to this processor. A
  /// record's offset is committed whether or not its work has come back. So keep that work in a
  /// store, start it again in `init`, and hold the watermark for it.
  [[nodiscard]] Executor executor() const;
  /// Says how much work this processor has under way elsewhere. It replaces the last such call, and
  /// is not stored: set it again in `init`.
  void set_pending(Pending pending);

  /// Asks for a commit soon after the present call.
  void request_commit();

  /// Counts a record that the processor discards, in `weir_dropped_records_total` under `reason`.
  void drop(std::string_view reason);

  /// Counts a record as "late", and warns now and then that `setting` is too small by `lateness`.
  /// When the present call ends, `late.record.action` deals with its record.
  void drop_late(Duration lateness, std::string_view setting = "the grace period");

  /// Adds to the metric `weir_app_<name>_total`. A name holds up to 200 lower-case letters, digits
  /// and '_', and does not end in "total". Throws Error for any other, or a task's 1,001st.
  void count(std::string_view name, double amount = 1);
  /// Sets this task's part of the metric `weir_app_<name>`. Names follow the rules of `count`.
  void gauge(std::string_view name, double value);
  /// Adds a value to the histogram `weir_observed_<name>`, whose bounds go in steps of 1, 2 and 5
  /// from a millionth to a billion. Names follow the rules of `count`. Throws Error unless the
  /// value is finite.
  void observe(std::string_view name, double value);

  /// Returns a number that is committed with the task's offsets and is back after a restart. It
  /// starts as `initial`. Processors of one task share names, and the reference lasts as long as
  /// the processor. Use it for a few values that only grow: Kafka limits a commit's metadata to 4
  /// KB.
  std::int64_t& saved(std::string_view name, std::int64_t initial = -1);
  /// Says how `--reshard` makes one value of those that tasks have saved, where they differ. It may
  /// merge a value twice, so the highest or the lowest will do, and a sum will not. Call it in
  /// `init`.
  void merge_saved(std::string_view name,
                   std::function<std::int64_t(std::int64_t, std::int64_t)> merge);

  /// The highest record time that the task has seen, across restarts; `no_time` before the first.
  [[nodiscard]] Timestamp stream_time() const;
  /// The time on the system's clock, or on a TestDriver's manual one.
  [[nodiscard]] Timestamp wall_time() const;

  /// The time that all of this processor's inputs have reached, through any repartitions. A record
  /// is no further behind it than it was behind its own source partition. It never falls, and may
  /// lie on either side of stream time; `no_time` until it is known.
  [[nodiscard]] Timestamp watermark() const;
  /// Whether timers on the watermark now fire because the input is complete, and not because time
  /// has passed.
  [[nodiscard]] bool has_input_ended() const;
  /// Says that this processor may yet forward records dated `time`, so the watermark downstream
  /// rises no further. It replaces the last hold, and `Timestamp::max()` lifts that. A hold is not
  /// stored: set it again in `init`. Timers and schedules on the watermark hold it by themselves.
  void hold_watermark(Timestamp time);

  /// The processor's name in the topology.
  [[nodiscard]] std::string_view name() const;
  /// The setting `application.id`.
  [[nodiscard]] std::string_view application_id() const;
  /// The partition of its inputs that this task reads.
  [[nodiscard]] std::int32_t partition() const;
  /// How many partitions this processor's inputs have.
  [[nodiscard]] std::int32_t partition_count() const;
  /// Names the history that this task's offsets belong to. It lasts through restarts and moves, and
  /// changes when the application is reset.
  [[nodiscard]] std::int64_t lineage() const;

 private:
  friend struct detail::Access;
  friend struct detail::ProcessorSite;
  explicit Context(detail::ProcessorSite& site) : site_{&site} {}

  bool run_isolated(const detail::RowPart& key, const detail::RowPart& value, Timestamp time,
                    const std::function<void()>& work);

  detail::ProcessorSite* site_;
};

}  // namespace weir

#include "weir/detail/context_impl.hpp"
