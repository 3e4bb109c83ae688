#pragma once

#include <algorithm>

#include "base/pace.hpp"
#include "broker/async_calls.hpp"
#include "broker/clients.hpp"
#include "cluster/records.hpp"
#include "topology/blueprint.hpp"

namespace weir::detail {

/// Keeps the last process of a version until it has emptied the repartitions that only it reads.
class LastReader {
 public:
  LastReader(const Blueprint& blueprint, broker::Clients& clients)
      : blueprint_{blueprint}, clients_{clients} {}

  /// Call it once the tasks that write them have moved on.
  bool has_emptied(const cluster::TaskSet& tasks, const broker::AsyncCalls& calls) {
    std::vector<TopicPartition> places;
    for (const TaskId task : tasks) {
      for (const std::size_t source : blueprint_.subtopology(task.subtopology).sources) {
        if (blueprint_.nodes()[source].is_repartition)
          places.push_back({blueprint_.topic(source), task.partition});
      }
    }
    if (places.empty() || places == emptied_) return true;
    if (!pace_.try_begin(steady_now())) return false;
    calls.run([&clients = clients_, places] { return are_empty(clients, places); },
              [this, places](std::optional<bool> answer) {
                pace_.rest_until(steady_now() + Duration{50});
                if (answer.value_or(false)) emptied_ = places;
              });
    return false;
  }

 private:
  static bool are_empty(broker::Clients& clients, const std::vector<TopicPartition>& places) {
    // Offsets first: whatever they led to is then within the ends.
    const auto committed = clients.group().committed(places, broker::call_timeout);
    return std::ranges::all_of(
        clients.admin().list_offsets(places, broker::Edge::end, broker::call_timeout),
        [&](const auto& end) {
          return end.second <= (committed.contains(end.first) ? committed.at(end.first).offset : 0);
        });
  }

  const Blueprint& blueprint_;
  broker::Clients& clients_;
  Pace pace_;
  std::vector<TopicPartition> emptied_;
};

}  // namespace weir::detail
