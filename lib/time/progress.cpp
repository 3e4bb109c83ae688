#include "time/progress.hpp"

#include <algorithm>

namespace weir::detail {

void Progress::Bound::include(const Bound& other) {
  unread = std::min(unread, other.unread);
  hold = std::min(hold, other.hold);
  highest = std::max(highest, other.highest);
  is_behind = is_behind || other.is_behind;
}

Progress::Progress(const Blueprint& blueprint)
    : blueprint_{blueprint},
      own_(blueprint.nodes().size()),
      upstream_(own_.size()),
      components_(blueprint.subtopologies().size()) {}

void Progress::clear() {
  for (auto* bounds : {&own_, &upstream_, &components_}) std::ranges::fill(*bounds, Bound{});
}

Timestamp Progress::promise(std::size_t source, const Input& input) const {
  if (input.is_drained) return std::max(input.watermark, watermark(source, input));
  // Its next record may have that very time, and a broadcast comes before all others of its time.
  const bool is_strict = blueprint_.time_graph().source(source).feeds_broadcast;
  return input.watermark - Duration{is_strict && input.watermark != no_time ? 1 : 0};
}

void Progress::add(std::size_t source, const Input& input) {
  const TimeGraph::Source& facts = blueprint_.time_graph().source(source);
  Bound bound{.highest = input.stream_time};
  if (facts.is_foreign() && !input.is_drained)
    bound.unread = std::max(input.watermark, input.reached);
  components_[facts.component].include(bound);
  if (!facts.closes_cycle && !input.is_drained) {
    bound.unread = promise(source, input);
    bound.is_behind = input.is_behind;
  }
  own_[source].include(bound);
}

void Progress::add(std::size_t source, const Heartbeat::Source& others) {
  const TimeGraph::Source& facts = blueprint_.time_graph().source(source);
  components_[facts.component].include(
      {.unread = facts.is_foreign() ? others.unread : Timestamp::max(), .highest = others.highest});
  // Its idle partitions may have had records since, so they vouch only for the time it then knew.
  if (!facts.closes_cycle)
    own_[source].include(
        {.unread = others.promised, .is_behind = others.behind != Timestamp::max()});
  for (const std::size_t sink : facts.writers) add_hold(sink, others.hold);
}

void Progress::add_hold(std::size_t sink, Timestamp hold) { own_[sink].include({.hold = hold}); }

void Progress::compute() {
  const TimeGraph& graph = blueprint_.time_graph();
  for (const std::size_t source : graph.sources_in_order()) {
    Bound& bound = upstream_[source];
    for (const std::size_t sink : graph.source(source).writers) {
      bound.include(own_[sink]);
      for (const std::size_t feeder : blueprint_.sources_of(sink)) {
        bound.include(own_[feeder]);
        bound.include(upstream_[feeder]);
      }
    }
  }
}

/// Where idle inputs may go: as far as the slowest that is not idle, or else as far as any has
/// been.
Timestamp Progress::frontier(std::size_t source) const {
  const Bound& all = components_[blueprint_.time_graph().source(source).component];
  return all.unread != Timestamp::max() ? all.unread : all.highest;
}

Timestamp Progress::watermark(std::size_t source, const Input& input) const {
  const TimeGraph::Source& facts = blueprint_.time_graph().source(source);
  if (facts.writers.empty()) {
    if (!input.is_drained && !facts.closes_cycle) return no_time;
    const bool is_needed = blueprint_.time_graph().feeds_timed_step(source);
    return std::max(input.stream_time, is_needed ? frontier(source) : no_time);
  }
  const Bound& bound = upstream_[source];
  if (bound.unread != Timestamp::max()) return std::min(bound.hold, bound.unread);
  return std::min(bound.hold, std::max({frontier(source), bound.highest, own_[source].highest}));
}

}  // namespace weir::detail
