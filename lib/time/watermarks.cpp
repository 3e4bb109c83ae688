#include "time/watermarks.hpp"

#include <algorithm>
#include <ranges>

namespace weir::detail {
namespace {

using Kind = CommittedTimes::Kind;

Timestamp lowest(const std::vector<const Timestamp*>& times) {
  Timestamp lowest = Timestamp::max();
  for (const Timestamp* time : times) lowest = std::min(lowest, *time);
  return lowest;
}

}  // namespace

Timestamp NodeClock::next_due() const {
  Timestamp due = schedules.earliest();
  for (const TaskStore* store : timers) due = std::min(due, store->earliest_timer());
  return due;
}

Timestamp NodeClock::ceiling() const {
  return std::min(std::max(lowest(inputs), end), lowest(bounds));
}

void Watermarks::add_held(std::size_t source, const Timestamp& earliest) {
  held_.emplace_back(source, &earliest);
}

void Watermarks::add_input(std::size_t source, const Timestamp& watermark) {
  inputs_.emplace_back(source, &watermark);
  for (const auto& each : clocks_) connect(*each);
}

void Watermarks::add_store(std::size_t index, TaskStore& store) {
  on_read();
  ExpiringStore added{&store, {}};
  for (std::size_t node = 0; node < blueprint_.nodes().size(); ++node) {
    if (std::ranges::count(blueprint_.nodes()[node].stores, index) > 0)
      added.watermarks.push_back(&clock(node).watermark);
  }
  store.clock().set_watermark(no_time);
  stores_.push_back(std::move(added));
}

void Watermarks::start() {
  recompute();
  has_started_ = true;
}

NodeClock& Watermarks::clock(std::size_t node) {
  auto place = std::ranges::find(clocks_, node, [](const auto& each) { return each->node; });
  if (place == clocks_.end()) {
    const auto depth = [&](const auto& each) { return blueprint_.depth(each->node); };
    place = clocks_.insert(std::ranges::upper_bound(clocks_, blueprint_.depth(node), {}, depth),
                           std::make_unique<NodeClock>(NodeClock{node}));
    for (const auto& each : clocks_) connect(*each);
    (*place)->bound = (*place)->output = (*place)->watermark = (*place)->ceiling();
  }
  if (!has_started_) recompute();
  return **place;
}

void Watermarks::connect(NodeClock& clock) const {
  clock.inputs.clear();
  clock.bounds.clear();
  for (const auto& [source, watermark] : inputs_) {
    if (blueprint_.sources_of(clock.node).contains(source)) clock.inputs.push_back(watermark);
  }
  for (const auto& [source, earliest] : held_) {
    if (blueprint_.sources_of(clock.node).contains(source)) clock.bounds.push_back(earliest);
  }
  // Its topics have fewer partitions than others of the task.
  if (clock.inputs.empty()) clock.inputs.push_back(&stream_time_);
  for (const auto& other : clocks_) {
    if (blueprint_.time_graph().feeds_within_task(other->node, clock.node))
      clock.bounds.push_back(&other->bound);
  }
}

/// Until all processors have set their holds, a watermark may be too high, and is not kept.
void Watermarks::recompute() {
  for (const auto& clock : clocks_) {
    clock->watermark = clock->ceiling();
    clock->output = std::max(committed_.get(Kind::output, blueprint_.nodes()[clock->node].name),
                             std::min(clock->watermark, clock->lowest_hold()));
    clock->bound = clock->output;
  }
}

NodeClock* Watermarks::update() {
  NodeClock* first = nullptr;
  Timestamp earliest = Timestamp::max();
  for (const auto& clock : clocks_) {
    clock->watermark = std::max(clock->watermark, clock->ceiling());
    const Timestamp due = clock->next_due();
    clock->output = std::max(clock->output, std::min({clock->watermark, due, clock->hold}));
    clock->bound = clock->is_finished ? Timestamp::max() : clock->output;
    if (due > std::min(clock->watermark, earliest) || due == Timestamp::max()) continue;
    earliest = due;
    first = clock.get();
  }
  return first;
}

void Watermarks::end_input(std::int32_t tier) {
  const auto is_ending = [&](const auto& clock) {
    return !clock->is_finished && blueprint_.time_graph().tier(clock->node) == tier;
  };
  for (const auto& clock : clocks_)
    clock->is_finished = clock->is_finished || blueprint_.time_graph().tier(clock->node) < tier;
  Timestamp end = no_time;
  for (const auto& clock : clocks_ | std::views::filter(is_ending)) {
    for (TaskStore* store : clock->timers) {
      if (!store->time_to_live()) end = std::max({end, stream_time_, store->latest_timer()});
    }
  }
  for (const auto& clock : clocks_ | std::views::filter(is_ending))
    clock->end = std::max(clock->end, end);
}

const NodeClock* Watermarks::finish_next(std::size_t depth) {
  for (const auto& clock : clocks_) {
    if (clock->is_finished || clock->end == no_time || blueprint_.depth(clock->node) >= depth)
      continue;
    clock->is_finished = true;
    return clock.get();
  }
  return nullptr;
}

void Watermarks::resume_input() {
  for (const auto& clock : clocks_) {
    clock->end = no_time;
    clock->is_finished = false;
  }
}

bool Watermarks::is_any_due() const {
  return std::ranges::any_of(clocks_, [](const auto& clock) { return clock->is_due(); });
}

void Watermarks::expire_stores() {
  for (const auto& [store, watermarks] : stores_) {
    store->clock().set_watermark(lowest(watermarks));
    store->clock().raise_expiry();
  }
}

Timestamp Watermarks::hold_ahead_of(std::size_t sink) const {
  Timestamp hold = Timestamp::max();
  for (const auto& clock : clocks_) {
    if (blueprint_.time_graph().feeds_within_task(clock->node, sink))
      hold = std::min(hold, std::max(clock->lowest_hold(), no_time));
  }
  return hold;
}

void Watermarks::write_to(CommittedTimes& times) const {
  const auto feeds_expiring_store = [&](const NodeClock& clock) {
    return std::ranges::any_of(clocks_, [&](const auto& later) {
      return std::ranges::count(later->bounds, &clock.bound) > 0 &&
             std::ranges::any_of(stores_, [&](const ExpiringStore& each) {
               return std::ranges::count(each.watermarks, &later->watermark) > 0;
             });
    });
  };
  for (const auto& clock : clocks_) {
    // A processor may start with a lower hold than it has now. A store behind it keeps its expiry,
    // and would drop what its own processor had yet to emit.
    const Timestamp implied = feeds_expiring_store(*clock) ? no_time : clock->lowest_hold();
    if (clock->output > std::max(implied, no_time))
      times.set(Kind::output, blueprint_.nodes()[clock->node].name, clock->output);
  }
  for (const ExpiringStore& each : stores_) {
    times.set(Kind::expiry, each.store->spec().name, each.store->clock().expiry());
    times.set(Kind::floor, each.store->spec().name, each.store->floor());
  }
}

}  // namespace weir::detail
