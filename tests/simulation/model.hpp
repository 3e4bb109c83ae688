#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/guarantee.hpp"
#include "base/task_id.hpp"
#include "weir/time.hpp"

namespace weir::simulation {

inline constexpr const char* application_id = "app";
inline constexpr const char* coordination_topic = "app-coordination";
inline constexpr const char* debits_topic = "app-debits-repartition";
inline std::string changelog_of(const std::string& store) { return "app-" + store + "-changelog"; }

/// All that a reader of committed records could ever have seen.
struct History {
  struct Entry {
    std::string key;
    std::optional<std::string> value;
    Timestamp time;
  };

  /// By offset.
  std::map<detail::TopicPartition, std::map<std::int64_t, Entry>> records;
  /// Nothing fences early output. This says that a receipt was under way when its task moved.
  bool has_zombie_output = false;
};

/// The first way in which the outputs break the guarantee's promise, by a plain model of
/// payments.cpp. Payments from `first_calm` on were made after the last fault, so none may be lost.
std::optional<std::string> find_broken_promise(const History& history, detail::Guarantee guarantee,
                                               std::int64_t first_calm);

}  // namespace weir::simulation
