#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/guarantee.hpp"
#include "base/task_id.hpp"
#include "weir/time.hpp"

namespace weir::simulation {

inline constexpr const char* application_id = "app";
inline constexpr const char* coordination_topic = "app-coordination";
inline constexpr const char* heartbeat_topic = "app-heartbeats";
inline constexpr const char* debits_topic = "app-debits-repartition";
/// A row of that topic that the error policy must leave out.
inline constexpr std::string_view bad_debit = "bad";
inline std::string changelog_of(const std::string& store) { return "app-" + store + "-changelog"; }

/// All that a reader of committed records could ever have seen.
struct History {
  struct Entry {
    std::string key;
    std::optional<std::string> value;
    Timestamp time;
    /// How many reshards had ended. Each may move a key to another partition.
    std::int64_t era = 0;
  };

  /// By offset.
  std::map<detail::TopicPartition, std::map<std::int64_t, Entry>> records;
};

/// The first way in which the outputs break the guarantee's promise, by a plain model of
/// payments.cpp. Payments from `first_calm` on were made after the last fault, so none may be lost.
std::optional<std::string> find_broken_promise(const History& history, detail::Guarantee guarantee,
                                               std::int64_t first_calm, bool makes_calls);
/// How many payments are committed as waiting for their call.
std::int64_t waiting_calls(const History& history);

/// For recreation.cpp: the first record that is counted twice, or that has met a wrong count.
std::optional<std::string> find_wrong_count(const History& history, detail::Guarantee guarantee);
std::set<std::int64_t> ids_in(const History& history, std::string_view topic);

}  // namespace weir::simulation
