#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "weir/calls.hpp"
#include "weir/detail/codec.hpp"

namespace weir::detail {

/// Which pending records may be called now. Records are known by numbers that rise one by one.
class CallSchedule {
 public:
  using Number = std::uint64_t;

  explicit CallSchedule(const CallOptions& options) : options_{options} {}

  void add(Number number, NullableBytes key);
  /// The record to call next, which then counts as in flight.
  std::optional<Number> start_next(Timestamp now);
  /// A call in flight that has had no reply in time. It is named only once.
  std::optional<Number> take_timed_out(Timestamp now);

  // One of these two ends each call.

  void on_answered(Number number);
  /// False if the record is not to be tried again.
  bool on_failed(Number number, Duration retry_after, Timestamp now);

  /// Its result has been forwarded, or the error policy has left it out.
  void remove(Number number);
  /// When time alone next gives something to do.
  [[nodiscard]] Timestamp next_due() const;

 private:
  using Deadlines = std::set<std::pair<Timestamp, Number>>;

  struct Entry {
    std::optional<std::string> key;
    std::optional<Number> next_of_key = {};
    Timestamp timeout = {};
    std::optional<Timestamp> first_failure = {};
    Duration backoff = {};
  };

  void end_call(Number number);
  [[nodiscard]] bool has_first_try() const;
  [[nodiscard]] bool seems_down() const;

  CallOptions options_;
  std::map<Number, Entry> entries_;
  std::unordered_map<std::string, Number> last_of_key_;
  std::set<Number> first_tries_;
  Deadlines retries_;
  Deadlines timeouts_;
  std::size_t in_flight_ = 0;
  /// Since the last answer. Retries do not count, so a few bad records never look like an outage.
  int failed_first_tries_ = 0;
  Timestamp next_first_try_;
};

}  // namespace weir::detail
