#pragma once

#include <deque>
#include <optional>

#include "base/meter.hpp"
#include "task/dataflow.hpp"
#include "task/held_records.hpp"
#include "task/hot_keys.hpp"
#include "task/input_queue.hpp"
#include "task/key_guard.hpp"
#include "task/seal.hpp"
#include "task/store_feeds.hpp"
#include "task/task_core.hpp"

namespace weir::detail {

/// One partition of one sub-topology: chooses records, keeps time, punctuates and seals. It does no
/// I/O but read its stores and spill its output. After any function has thrown, only `close` may be
/// called.
class Task {
 public:
  /// `start` names the inputs that have this partition. Initializes the processors.
  Task(TaskEnvironment environment, TaskId id, const StoreBases& bases, const Checkpoint& start);
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task();

  /// For a topic that a pattern has come to match.
  void add_input(std::size_t source, const std::string& topic, const InputPosition& start);

  [[nodiscard]] std::deque<InputQueue>& inputs() { return inputs_; }
  [[nodiscard]] StoreSet& stores() { return core_.stores; }
  [[nodiscard]] Timestamp stream_time() const { return core_.stream_time(); }

  /// The sum of its offsets.
  [[nodiscard]] std::int64_t progress() const;

  /// The time of the record that would be processed next, if any may be.
  std::optional<Timestamp> peek(Timestamp now);
  /// Processes up to `limit` records, each followed by what its time makes due, and returns how
  /// many. Stops early at a memory limit or a request for a commit.
  std::size_t process(std::size_t limit, Timestamp now);
  /// Runs the Executors' callbacks and fires what is due on any clock, short of a memory limit.
  void punctuate(Timestamp now);
  /// Runs some of the callbacks that wait in its Executors.
  void run_callbacks(Timestamp now);
  [[nodiscard]] bool has_callbacks() const { return core_.callbacks && !core_.callbacks->empty(); }
  /// Whether a processor has called `Context::set_pending`, or a memory limit has left timers due.
  [[nodiscard]] bool has_pending_work() const;
  [[nodiscard]] bool is_full() const { return core_.full_processors > 0 && !is_stopping_; }
  /// The records that it still gets are the last, so none waits for a processor that is full.
  void prepare_to_stop() { is_stopping_ = true; }
  /// Fires what is due on stream time and on the watermarks. True if there was anything.
  bool punctuate_event_time();
  /// Until then there is nothing to do without new input.
  [[nodiscard]] Timestamp next_wake();

  /// Says that there was no input left at `now`. Under `idle.advance.ms`, stream time then moves on
  /// by as much as the wall clock has since the last record.
  void advance_idle(Timestamp now);
  /// Moves stream time on with no record, and fires what is then due.
  void advance_to(Timestamp time);
  /// At the end of the input: fires each wall-clock schedule of a tier once, due or not.
  void fire_wall_schedules(std::int32_t tier);
  /// Fires a tier's timers on the watermark and runs its `at_end` callbacks, unless they have run
  /// since its last record, in this task's life or an earlier. False while work is pending; it is
  /// then to be called again.
  bool end_input(std::int32_t tier);

  void on_news(const WatermarkNews& news);
  [[nodiscard]] Timestamp watermark() const { return slowest_input().watermark().time(); }
  [[nodiscard]] bool uses_watermarks() const {
    return core_.watermarks.is_used() || held_.is_used();
  }
  /// Whether only a survey can let it go on, or let its watermarks reach its stream time.
  [[nodiscard]] bool awaits_news() const;
  /// The earliest time that it may yet write to that sink of its own accord.
  [[nodiscard]] Timestamp hold_ahead_of(std::size_t sink) const;

  /// At the first limit, processing stops until the output is taken. Past the second, which one
  /// call can reach, output moves to a file in the state directory.
  void set_output_limits(std::size_t bytes, std::size_t spill_bytes) {
    output_limit_ = bytes;
    core_.spill_bytes = spill_bytes;
  }
  [[nodiscard]] const TaskOutput& output() const { return core_.output; }
  [[nodiscard]] bool is_saturated() const {
    return core_.stores.is_full() || core_.output.bytes() > output_limit_;
  }
  OutputBatch take_early_output() { return std::exchange(core_.output.early, {}); }
  /// Null stops the counting.
  void count_keys_in(Locked<HotKeys>* keys) { hot_keys_ = keys; }
  /// What was counted since the last call.
  Totals take_totals();
  /// The gauges are set in the name of `owner`. True if one may change as time passes.
  bool report(Meter& meter, const void* owner);

  [[nodiscard]] const SavedNumbers& saved_numbers() const { return core_.saved; }
  [[nodiscard]] const SavedMerges& saved_merges() const { return core_.merges; }
  [[nodiscard]] bool needs_commit() const;
  [[nodiscard]] bool is_commit_requested() const { return core_.is_commit_requested; }
  /// Runs the `before_commit` callbacks, freezes all work since the last seal, and brings the
  /// checkpoint up to it.
  Seal seal(Checkpoint& checkpoint);
  /// Whether its watermarks are news. If nothing else is, they can be committed with no seal.
  [[nodiscard]] bool has_new_times() const;
  /// For a commit of the offsets that it has reached, which must have its saved numbers too.
  CommittedTimes seal_times();

  void close();

 private:
  struct TimerSource {
    TaskStore* store;
    ProcessorSite* site;
  };

  void open_input(std::size_t source, const std::string& topic, const InputPosition& start,
                  Timestamp watermark);
  void init();
  [[nodiscard]] std::int32_t tier_of(std::size_t node) const {
    return core_.environment.blueprint.time_graph().tier(node);
  }
  [[nodiscard]] const InputQueue& slowest_input() const;
  InputQueue* choose(Timestamp now);
  template <class Work>
  auto trace_input(InputQueue& input, bool is_processed, const Work& work) {
    if (!core_.trace) [[likely]]
      return work();
    const KeyTrace::Scope scope =
        core_.trace->on_input(input.source(), input.front(), input.origin(), is_processed);
    return work();
  }
  void prepare_head(InputQueue& input);
  /// False if the record is left out.
  bool admit(InputQueue& input);
  void refuse_time(const InputQueue& input, const InputRecord& record, Timestamp time);
  bool decode_head(InputQueue& input, Timestamp& time, bool is_time_known);
  void take_head(InputQueue& input);
  void process_head(InputQueue& input);
  void release_earliest();
  [[nodiscard]] Timestamp earliest_due(Clock clock) const;
  [[nodiscard]] bool is_due_on_stream_time() const;
  bool catch_up();
  void raise_to_stream_time(Timestamp time);
  void fire_due(Clock clock, Timestamp now);
  void fire_next(NodeClock& clock);
  bool fire_timer(ProcessorSite& site, TaskStore& store, Timestamp now);
  void fire(const Punctuation& punctuation, Tick tick);
  void run_hooks(std::vector<Hook> hooks, Timestamp time);
  void run_callback(ProcessorSite& site, Timestamp time, const std::function<void()>& callback,
                    NullableBytes key = {});
  template <class Call>
  void run_call(const InputRecord& record, Timestamp time, const Call& call);

  TaskCore core_;
  std::deque<InputQueue> inputs_;
  HeldRecords held_{core_};
  StoreFeeds feeds_{core_.environment.blueprint, core_.id, core_.stores};
  std::size_t largest_change_ = SIZE_MAX;
  std::vector<std::unique_ptr<KeyGuard>> key_guards_;
  std::vector<TimerSource> timers_;
  Dataflow dataflow_;
  bool has_hook_ = static_cast<bool>(core_.environment.config.handlers.around_record);
  Locked<HotKeys>* hot_keys_ = nullptr;
  std::size_t output_limit_ = SIZE_MAX;
  Timestamp input_wait_ = Timestamp::max();
  std::vector<std::pair<std::int64_t, std::int32_t>> sealed_positions_;
  std::vector<Timestamp> sealed_watermarks_;
  /// Whether timers may have been set since the watermarks were last taken to the end.
  bool may_have_later_timers_ = true;
  std::int32_t ended_tiers_ = 0;
  std::int32_t sealed_ended_tiers_ = 0;
  bool has_sealed_pending_work_ = false;
  /// The watermark of an input that closes a cycle is never behind stream time.
  bool closes_cycle_ = false;
  bool waits_for_upstream_ = false;
  std::uint64_t fired_ = 0;
  Timestamp quiet_since_;
  Timestamp stream_time_when_quiet_;
  bool has_unsealed_work_ = false;
  bool has_followed_time_ = false;
  bool is_stopping_ = false;
  Throttle time_warning_;
};

}  // namespace weir::detail
