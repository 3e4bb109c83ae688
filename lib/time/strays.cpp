#include "time/strays.hpp"

namespace weir::detail {

Credit LeapJudge::judge(Timestamp time, Timestamp reached, const std::deque<Timestamp>& next,
                        std::optional<Timestamp> wall) {
  std::size_t agreeing = 0;
  std::size_t against = 0;
  bool is_outvoted = false;
  // Records that are late in any case do not show this one to be wrong.
  bool would_cost = false;
  for (const Timestamp other : next) {
    if (other == no_time) continue;
    const bool agrees = time - other <= margin_;
    ++(agrees ? agreeing : against);
    // A single record that is a little behind is more likely a straggler.
    const bool is_evidence = against > 1 || time - other >= std::chrono::minutes{45};
    is_outvoted = is_outvoted || (against > agreeing && is_evidence);
    would_cost = would_cost || (!agrees && other >= reached - margin_);
  }
  if (is_outvoted) return would_cost && against >= 4 * agreeing ? Credit::stray : Credit::doubted;

  if (!wall || time - *wall <= margin_ || reached - *wall > margin_) {
    ahead_in_a_row_ = 0;
    return Credit::believed;
  }
  if (ahead_in_a_row_++ == 0) ahead_since_ = *wall;
  // It takes more to show that a partition's clock has gone wrong than that it always was.
  const std::size_t in_a_row = ahead_in_a_row_ + agreeing;
  const bool is_lasting =
      reached == no_time || in_a_row >= witnesses || *wall - ahead_since_ >= 6 * clock_leeway;
  return in_a_row >= 3 && is_lasting ? Credit::believed : Credit::stray;
}

void StraySpan::add(const CommittedTimes& times) {
  for (const char* name : {"first", "last"}) {
    if (const Timestamp time = times.get(CommittedTimes::Kind::stray, name); time != no_time)
      add(time);
  }
}

void StraySpan::write_to(CommittedTimes& times) const {
  times.set(CommittedTimes::Kind::stray, "first", first);
  times.set(CommittedTimes::Kind::stray, "last", last);
}

}  // namespace weir::detail
