#pragma once

#include <algorithm>

#include "base/pace.hpp"
#include "broker/async_calls.hpp"
#include "topics/connection.hpp"

namespace weir::detail {

/// Keeps the last process of a version until it has emptied the repartitions that only it reads.
class LastReader {
 public:
  explicit LastReader(Connection& kafka) : kafka_{kafka} {}

  /// Call it once the tasks that write them have moved on.
  bool has_emptied(const cluster::TaskSet& tasks, const broker::AsyncCalls& calls) {
    std::vector<TopicPartition> places;
    for (const TaskId task : tasks) {
      for (const std::size_t source : kafka_.blueprint.subtopology(task.subtopology).sources) {
        if (kafka_.blueprint.nodes()[source].is_repartition)
          places.push_back({kafka_.blueprint.topic(source), task.partition});
      }
    }
    if (places.empty() || places == emptied_) return true;
    if (!pace_.try_begin(steady_now())) return false;
    calls.run([&kafka = kafka_, places] { return are_empty(kafka, places); },
              [this, places](std::optional<bool> answer) {
                pace_.rest_until(steady_now() + Duration{50});
                if (answer.value_or(false)) emptied_ = places;
              });
    return false;
  }

 private:
  static bool are_empty(Connection& kafka, const std::vector<TopicPartition>& places) {
    // Offsets first: whatever they led to is then within the ends.
    const auto committed = kafka.clients->group().committed(places, call_timeout);
    return std::ranges::all_of(
        kafka.clients->admin().list_offsets(places, broker::Edge::end, call_timeout),
        [&](const auto& end) {
          return end.second <= (committed.contains(end.first) ? committed.at(end.first).offset : 0);
        });
  }

  Connection& kafka_;
  Pace pace_;
  std::vector<TopicPartition> emptied_;
};

}  // namespace weir::detail
