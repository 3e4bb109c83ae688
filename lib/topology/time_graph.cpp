#include "topology/time_graph.hpp"

#include <algorithm>
#include <numeric>

#include "topology/blueprint.hpp"

namespace weir::detail {
namespace {

void extend(std::vector<std::vector<bool>>& reach, std::size_t from, std::size_t to) {
  reach[from][to] = true;
  for (std::size_t node = 0; node < reach.size(); ++node) {
    if (reach[to][node]) reach[from][node] = true;
  }
}

bool is_timed(const Blueprint& blueprint, const NodeSpec& node) {
  return node.goes_by_watermark || std::ranges::any_of(node.stores, [&](std::size_t index) {
           const StoreSpec& store = blueprint.stores()[index];
           return store.expires() || store.timer_clock == Clock::watermark;
         });
}

/// The times of such a source have nothing to do with those that were written.
bool has_own_clock(const NodeSpec& source) {
  return source.time == TimeOf::processing || source.time == TimeOf::ingestion;
}

}  // namespace

TimeGraph::TimeGraph(const Blueprint& blueprint)
    : sources_(blueprint.nodes().size()),
      within_task_(sources_.size(), std::vector<bool>(sources_.size())),
      feeds_timed_step_(sources_.size()),
      tiers_(sources_.size()) {
  std::vector<std::pair<std::size_t, std::size_t>> edges;
  for (const EdgeSpec& edge : blueprint.edges()) {
    if (!edge.leads_back) edges.emplace_back(edge.from.node, edge.to);
  }
  std::ranges::sort(edges, std::greater{},
                    [&](const auto& edge) { return blueprint.depth(edge.first); });
  for (const auto& [from, to] : edges) extend(within_task_, from, to);
  for (const Subtopology& part : blueprint.subtopologies()) {
    order_.insert(order_.end(), part.sources.begin(), part.sources.end());
    needs_surveys_ = needs_surveys_ || part.sources.size() > 1 || !part.upstream.empty();
  }
  needs_surveys_ = needs_surveys_ || blueprint.has_patterns();
  overall_ = link_topics(blueprint);
  std::ranges::stable_sort(order_, std::greater{}, [&](std::size_t node) {
    return std::ranges::count(overall_[node], true);
  });
  find_tiers();
  for (const std::size_t source : order_) {
    if (has_own_clock(blueprint.nodes()[source])) sources_[source] = {};
    sources_[source].feeds_broadcast = std::ranges::any_of(order_, [&](std::size_t later) {
      return overall_[source][later] && blueprint.nodes()[later].is_broadcast;
    });
  }
  find_timed_steps(blueprint);
  find_waits(blueprint);
  find_components(blueprint);
}

/// Links each sink to its source, unless that would close a cycle. Repartitions go first, so a
/// cycle is cut at a user's topic if it has one.
TimeGraph::Reach TimeGraph::link_topics(const Blueprint& blueprint) {
  const std::vector<NodeSpec>& nodes = blueprint.nodes();
  Reach overall = within_task_;
  std::ranges::stable_partition(order_,
                                [&](std::size_t node) { return nodes[node].is_repartition; });
  for (const std::size_t source : order_) {
    Source& facts = sources_[source];
    for (std::size_t sink = 0; sink < nodes.size(); ++sink) {
      if (nodes[sink].kind != NodeKind::sink || nodes[sink].pick_topic ||
          blueprint.topic(sink) != blueprint.topic(source)) {
        continue;
      }
      facts.closes_cycle = true;
      if (overall[source][sink]) continue;
      facts.writers.push_back(sink);
      for (std::size_t node = 0; node < nodes.size(); ++node) {
        if (node == sink || overall[node][sink]) extend(overall, node, source);
      }
    }
    if (!facts.writers.empty()) facts.closes_cycle = false;
  }
  return overall;
}

void TimeGraph::find_timed_steps(const Blueprint& blueprint) {
  for (std::size_t step = 0; step < sources_.size(); ++step) {
    if (!is_timed(blueprint, blueprint.nodes()[step])) continue;
    has_timed_steps_ = needs_surveys_ = true;
    for (std::size_t node = 0; node < sources_.size(); ++node) {
      if (overall_[node][step]) feeds_timed_step_[node] = true;
    }
  }
}

bool TimeGraph::feeds_timed_task(std::size_t source) const {
  return std::ranges::any_of(order_, [&](std::size_t later) {
    return overall_[source][later] && feeds_timed_step_[later] && !sources_[later].writers.empty();
  });
}

void TimeGraph::find_tiers() {
  for (const std::size_t source : order_) {
    for (const std::size_t sink : sources_[source].writers)
      tiers_[source] = std::max(tiers_[source], tiers_[sink] + 1);
    for (std::size_t node = 0; node < tiers_.size(); ++node) {
      if (within_task_[source][node]) tiers_[node] = std::max(tiers_[node], tiers_[source]);
    }
  }
}

void TimeGraph::find_waits(const Blueprint& blueprint) {
  const std::vector<Subtopology>& parts = blueprint.subtopologies();
  for (std::size_t index = 0; index < parts.size(); ++index) {
    // A task that an input's writers depend on would be waiting for itself.
    const auto depends_on_reader = [&](std::size_t sink) {
      return std::ranges::any_of(parts, [&](const Subtopology& writer) {
        return writer.upstream.contains(index) && std::ranges::count(writer.nodes, sink) > 0;
      });
    };
    bool waits = false;
    for (const std::size_t source : parts[index].sources) {
      Source& facts = sources_[source];
      facts.is_waited_for = parts[index].sources.size() > 1 && !facts.writers.empty() &&
                            std::ranges::none_of(facts.writers, depends_on_reader);
      waits = waits || facts.is_waited_for;
      for (const std::size_t earlier : order_) {
        if (facts.is_waited_for && overall_[earlier][source])
          sources_[earlier].feeds_waiting_task = true;
      }
    }
    for (const std::size_t source : parts[index].sources) {
      Source& facts = sources_[source];
      facts.limits_lead = !waits && facts.is_foreign() && feeds_timed_task(source);
    }
  }
}

void TimeGraph::find_components(const Blueprint& blueprint) {
  const std::vector<Subtopology>& parts = blueprint.subtopologies();
  std::vector<std::size_t> lowest(parts.size());
  std::iota(lowest.begin(), lowest.end(), 0);
  for (std::size_t reader = 0; reader < parts.size(); ++reader) {
    for (const std::size_t writer : parts[reader].upstream) {
      const auto [kept, merged] = std::minmax({lowest[reader], lowest[writer]});
      std::ranges::replace(lowest, merged, kept);
    }
  }
  for (std::size_t index = 0; index < parts.size(); ++index) {
    for (const std::size_t source : parts[index].sources)
      sources_[source].component = lowest[index];
  }
}

}  // namespace weir::detail
