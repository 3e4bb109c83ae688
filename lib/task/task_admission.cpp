// How a Task decodes an input's next record, and finds its time.

#include "base/clock.hpp"
#include "base/text.hpp"
#include "task/task.hpp"

namespace weir::detail {

void Task::prepare_head(InputQueue& input) {
  core_.marker.set(input.node());
  while (!input.empty() && !input.awaits_witnesses() &&
         !trace_input(input, false, [&] { return admit(input); })) {
    if (!input.source().is_repartition) ++core_.totals.read;
    has_unsealed_work_ = true;
    input.pop();
  }
}

/// False if the error policy leaves it out. It finds `time`, unless that is known.
bool Task::decode_head(InputQueue& input, Timestamp& time, bool is_time_known) {
  try {
    try {
      input.decode();
      if (!is_time_known) time = input.extract_time(core_.environment.wall_clock);
      return true;
    } catch (...) {
      blame(Stage::decoding, input.source().name, input.origin());
    }
  } catch (const RecordError& error) {
    const InputRecord& record = input.front();
    core_.leave_out(about(record, record.time, error.failure()), record.headers);
  }
  return false;
}

bool Task::admit(InputQueue& input) {
  Timestamp time;
  if (!decode_head(input, time, false)) return false;
  const TaskEnvironment& environment = core_.environment;
  const std::optional<Duration>& most_ahead = environment.config.max_timestamp_ahead;
  if (time < Timestamp{} ||
      (most_ahead && time > stream_time() && time > environment.wall_clock() + *most_ahead)) {
    refuse_time(input, input.front(), time);
    return false;
  }
  const auto time_of_day = [&] {
    return environment.knows_time_of_day ? std::optional{environment.wall_clock()} : std::nullopt;
  };
  if (const auto credit = input.judge(time, time_of_day)) input.accept(time, *credit);
  return true;
}

void Task::refuse_time(const InputQueue& input, const InputRecord& record, Timestamp time) {
  const Config& config = core_.environment.config;
  const bool is_ahead = time >= Timestamp{};
  const Failure failure{
      Stage::decoding,
      input.source().name,
      input.topic(),
      core_.id.partition,
      input.origin().offset,
      {},
      {},
      is_ahead ? fmt::format("its time {} is past max.timestamp.ahead.ms", format_time(time))
               : fmt::format("its time {} is negative", millis(time)),
      {}};
  const Timestamp now = core_.environment.wall_clock();
  core_.drop(input.source().name, is_ahead ? "future time" : "negative time");
  const LogScope scope{failure};
  if (time_warning_.allows(now)) config.log.warning("dropped: {}", RecordError{failure}.what());
  if (is_ahead) {
    core_.errors.dead_letter(about(record, record.time, failure), record.headers, now,
                             core_.dead_letters);
  }
}

}  // namespace weir::detail
