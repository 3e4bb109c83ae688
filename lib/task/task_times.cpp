// What a Task hears and says of the watermarks outside it.

#include <algorithm>

#include "task/task.hpp"

namespace weir::detail {
namespace {

Timestamp watermark_of(const InputQueue& input) { return input.watermark().time(); }

}  // namespace

void Task::on_news(const WatermarkNews& news) {
  for (InputQueue& input : inputs_) {
    const auto own = news.inputs.find(input.topic());
    if (own != news.inputs.end()) input.watermark().on_news(own->second);
    input.take_up_news();
  }
}

void Task::ignore_watermarks(bool is_ignored) {
  ignores_watermarks_ = is_ignored;
  core_.watermarks.ignore_holds(is_ignored);
  has_stream_time_inputs_ = is_ignored || std::ranges::any_of(inputs_, [](const InputQueue& input) {
                              return input.watermark().source().closes_cycle;
                            });
  raise_to_stream_time(stream_time());
}

void Task::raise_to_stream_time(Timestamp time) {
  for (InputQueue& input : inputs_) {
    if (ignores_watermarks_ || input.watermark().source().closes_cycle)
      input.watermark().raise(time);
  }
}

const InputQueue& Task::slowest_input() const {
  return *std::ranges::min_element(inputs_, {}, watermark_of);
}

bool Task::awaits_news() const {
  const bool is_needed =
      uses_watermarks() || core_.environment.blueprint.time_graph().has_timed_steps();
  return waits_for_upstream_ || (is_needed && watermark() < stream_time());
}

Timestamp Task::hold_ahead_of(std::size_t sink) const {
  const Timestamp hold = core_.watermarks.hold_ahead_of(sink);
  // A memory limit has left timers due.
  return is_due_on_stream_time() ? std::min(hold, earliest_due(Clock::stream)) : hold;
}

bool Task::has_new_times() const {
  return ended_stages_ != sealed_ended_stages_ ||
         !std::ranges::equal(inputs_, sealed_watermarks_, {}, watermark_of);
}

void Task::seal_times(InputPositions& positions) {
  const Blueprint& blueprint = core_.environment.blueprint;
  CommittedTimes times{stream_time()};
  sealed_watermarks_.clear();
  std::map<std::string_view, Timestamp> lowest;
  for (const InputQueue& input : inputs_) {
    Timestamp& time =
        lowest.try_emplace(blueprint.watermark_name(input.node()), Timestamp::max()).first->second;
    time = std::min(time, sealed_watermarks_.emplace_back(watermark_of(input)));
  }
  for (const auto& [name, time] : lowest) times.set(CommittedTimes::Kind::watermark, name, time);
  for (const std::size_t reader : blueprint.time_graph().sources_in_order()) {
    Timestamp hold = Timestamp::max();
    for (const std::size_t sink : blueprint.time_graph().source(reader).writers) {
      if (std::ranges::count(blueprint.subtopology(core_.id.subtopology).nodes, sink) > 0)
        hold = std::min(hold, hold_ahead_of(sink));
    }
    times.set(CommittedTimes::Kind::hold, blueprint.topic(reader), hold);
  }
  core_.watermarks.write_to(times);
  times.set(CommittedTimes::Count::pending, has_pending_work() ? 1 : 0);
  times.set(CommittedTimes::Count::ended_stages, sealed_ended_stages_ = ended_stages_);
  times.write_to(positions);
}

void Task::mark_claims(InputPositions& positions) const {
  CommittedTimes times{positions};
  const bool are_processed = std::ranges::equal(
      inputs_, sealed_positions_, {},
      [&](const InputQueue& input) { return positions.at(input.topic()).offset; });
  times.set(CommittedTimes::Count::claims, are_processed ? 0 : 1);
  times.write_to(positions);
}

}  // namespace weir::detail
