#pragma once

#include <atomic>
#include <set>

#include "base/locked.hpp"
#include "config/config.hpp"
#include "topology/partitioning.hpp"

namespace weir::detail {

/// By source: the topics that its pattern matches.
using Matches = std::map<std::size_t, PartitionCounts>;

/// Picks them from all of a cluster's topics. Throws Error if those that meet in a store differ in
/// their partition counts.
Matches find_matches(const Blueprint& blueprint, const Config& config, const PartitionCounts& all);
/// Under the name of each pattern that has any, the highest count among its topics.
PartitionCounts counts_of_patterns(const Blueprint& blueprint, const Matches& matches);

/// What the patterns are known to match. Safe to use from any thread.
class TopicMatches {
 public:
  [[nodiscard]] PartitionCounts of(std::size_t source) const;
  [[nodiscard]] bool contains(const std::string& topic) const;
  /// Whether it has been created, or has changed its partitions, while this process ran.
  [[nodiscard]] bool is_new(const std::string& topic) const { return new_topics_->contains(topic); }

  /// Gives the sources whose topics have changed.
  std::set<std::size_t> replace(Matches matches, const Blueprint& blueprint, const Log& log);

  /// Asks for an early look, since a call has failed as it would for a deleted topic.
  void doubt() { is_doubted_ = true; }
  bool take_doubt() { return is_doubted_.exchange(false); }

 private:
  Locked<Matches> matches_;
  Locked<std::set<std::string>> new_topics_;
  std::atomic<bool> is_doubted_ = false;
};

}  // namespace weir::detail
