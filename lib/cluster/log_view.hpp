#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "base/clock.hpp"
#include "cluster/records.hpp"

namespace weir::detail::cluster {

/// What the coordination log and the heartbeats say, as far as it has been read.
class LogView {
 public:
  enum class Verdict { wins, loses, is_of_another_log };

  /// Of the plans with one epoch the first counts, and the highest epoch is in force.
  Verdict add(const SharedPlan& plan, std::int64_t offset);
  /// Whether it is news to a leader.
  bool add(const SharedStatus& status, Instant now);
  void add(const SentHeartbeat& sent, Instant now);
  void add(const Digest& digest, Instant now);
  /// Whether it is news to a leader.
  bool add(const Pulse& pulse, Instant now);
  /// Forgets processes that no plan names and that have long been silent.
  void forget_silent(Instant since);
  /// Forgets all but `former_incarnations`, so that the log can be read from its start.
  void start_again();

  /// Null if there is none.
  [[nodiscard]] const SharedPlan& plan() const { return plan_; }
  [[nodiscard]] Epoch epoch() const { return plan_ ? plan_->epoch : Epoch::none; }
  [[nodiscard]] std::int64_t plan_offset() const { return plan_offset_; }

  /// Rises with each plan, and with each status that says something new.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }

  /// The latest from a state directory, whichever incarnation wrote it. Null if none has been read.
  [[nodiscard]] const Status* latest(std::int64_t state_directory) const;
  /// Null if the incarnation has been replaced, or its statuses were trimmed away.
  [[nodiscard]] const Status* status_of(Incarnation incarnation, const Process& process) const;

  /// Those that were named by the last plan before `start_again`, or by that of an earlier log.
  [[nodiscard]] const std::set<Incarnation>& former_incarnations() const { return former_; }

  struct Heard {
    SharedStatus status;
    Instant time;
  };
  /// By state directory.
  [[nodiscard]] const std::map<std::int64_t, Heard>& statuses() const { return statuses_; }

  struct HeardHeartbeat {
    Heartbeat heartbeat;
    Instant time;
  };
  /// The latest of each that the plan in force names.
  [[nodiscard]] const std::map<Incarnation, HeardHeartbeat>& heartbeats() const {
    return heartbeats_;
  }
  struct HeardDigest {
    Digest digest;
    Instant time;
  };
  /// Likewise.
  [[nodiscard]] const std::map<Incarnation, HeardDigest>& digests() const { return digests_; }
  /// When a heartbeat or a digest last said something new.
  [[nodiscard]] Instant last_news() const { return last_news_; }

 private:
  SharedPlan plan_;
  std::int64_t plan_offset_ = 0;
  std::uint64_t revision_ = 0;
  std::map<std::int64_t, Heard> statuses_;
  std::map<Incarnation, HeardHeartbeat> heartbeats_;
  std::map<Incarnation, HeardDigest> digests_;
  Instant last_news_;
  std::set<Incarnation> former_;
};

}  // namespace weir::detail::cluster
