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

void Task::raise_to_stream_time(Timestamp time) {
  for (InputQueue& input : inputs_) {
    if (input.watermark().source().closes_cycle) input.watermark().raise(time);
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
  Timestamp hold = core_.watermarks.hold_ahead_of(sink);
  if (std::ranges::any_of(core_.environment.blueprint.sources_of(sink),
                          [&](std::size_t source) { return held_.orders(source); }))
    hold = std::min(hold, held_.hold());
  // A memory limit has left timers due.
  return is_due_on_stream_time() ? std::min(hold, earliest_due(Clock::stream)) : hold;
}

bool Task::has_new_times() const {
  return has_followed_time_ || ended_tiers_ != sealed_ended_tiers_ ||
         has_pending_work() != has_sealed_pending_work_ ||
         !std::ranges::equal(inputs_, sealed_watermarks_, {}, watermark_of);
}

CommittedTimes Task::seal_times() {
  const Blueprint& blueprint = core_.environment.blueprint;
  CommittedTimes times{stream_time()};
  sealed_watermarks_.clear();
  has_followed_time_ = false;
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
  core_.strays.on_reached(watermark());
  core_.strays.write_to(times);
  times.has_pending_work = has_sealed_pending_work_ = has_pending_work();
  times.ended_tiers = sealed_ended_tiers_ = ended_tiers_;
  return times;
}

}  // namespace weir::detail
