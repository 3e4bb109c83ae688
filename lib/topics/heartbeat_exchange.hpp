#pragma once

#include "time/progress_review.hpp"
#include "topics/coordination.hpp"

namespace weir::detail {

/// Tells the other processes how far this one's tasks have come in time, and hears it of theirs.
/// The few that read all heartbeats use those. One of them passes a digest on to the rest.
class HeartbeatExchange {
 public:
  /// An unchanged heartbeat or digest is repeated this often.
  static constexpr Duration repeat_interval{1000};

  /// What is known before a survey.
  struct Hearsay {
    /// Whether the survey can leave the task out.
    [[nodiscard]] bool covers(TaskId task) const {
      return !own.contains(task) && (is_of_all || covered.contains(task));
    }

    /// A hash of the topology and of its inputs.
    std::uint64_t inputs = 0;
    cluster::TaskSet own = {};
    std::vector<cluster::SentHeartbeat> heartbeats = {};
    cluster::TaskSet covered = {};
    bool is_of_all = false;
    bool must_publish = false;
  };

  explicit HeartbeatExchange(Coordination& coordination) : coordination_{coordination} {}

  Hearsay listen(std::uint64_t inputs, const cluster::TaskSet& own, std::size_t all_tasks);
  /// Call it once the review has taken the survey that followed.
  void tell(const Hearsay& hearsay, const ProgressReview& review);

 private:
  [[nodiscard]] const cluster::LogView::HeardDigest* first_digest(std::uint64_t inputs,
                                                                  Duration life) const;

  Coordination& coordination_;
  Heartbeat last_heartbeat_;
  Instant heartbeat_sent_;
  cluster::Digest last_digest_;
  Instant digest_sent_;
};

}  // namespace weir::detail
