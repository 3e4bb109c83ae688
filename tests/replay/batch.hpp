#pragma once

#include <algorithm>
#include <optional>

#include "pipeline.hpp"

// What each step gives for the whole of its input, by the definitions in the manual.

namespace weir::replay::batch {

/// Keeps the numbers small, and lets each depend on all that went into it.
inline std::int64_t mix(std::int64_t left, std::int64_t right) { return (left + (3 * right)) % 97; }

inline std::map<std::string, Events> by_key_and_time(Events events) {
  std::ranges::stable_sort(events, {}, &Event::time);
  std::map<std::string, Events> groups;
  for (const Event& event : events) groups[event.key].push_back(event);
  return groups;
}

/// Adds the sum of the events from `first` to `last`, dated with the latest, if there are any.
inline void add_sum(const Events& group, std::int64_t first, std::int64_t last, Events& results) {
  std::optional<Event> sum;
  for (const auto& [key, value, time] : group) {
    if (time >= first && time <= last) sum = Event{key, (sum ? sum->value : 0) + value, time};
  }
  if (sum) results.push_back({sum->key, sum->value % 97, sum->time});
}

inline Events hopping(const Events& events, std::int64_t size, std::int64_t advance,
                      std::int64_t offset) {
  Events results;
  for (const auto& [key, group] : by_key_and_time(events)) {
    for (std::int64_t start = offset; start <= group.back().time; start += advance)
      add_sum(group, start, start + size - 1, results);
  }
  return results;
}

inline Events sliding(const Events& events, std::int64_t size) {
  Events results;
  for (const auto& [key, group] : by_key_and_time(events)) {
    std::set<std::int64_t> starts;
    for (const Event& event : group) starts.insert({event.time - size, event.time + 1});
    for (const std::int64_t start : starts) add_sum(group, start, start + size, results);
  }
  return results;
}

/// The sum of each run of a key's events, dated with the deadline that has ended it.
inline Events deadlines(const Events& events, std::int64_t patience) {
  Events results;
  for (const auto& [key, group] : by_key_and_time(events)) {
    for (std::int64_t deadline = 0; const Event& event : group) {
      if (event.time >= deadline) results.push_back({key});
      deadline = event.time + patience;
      results.back() = {key, (results.back().value + event.value) % 97, deadline};
    }
  }
  return results;
}

/// For each of a key's times, the sum of its events within that span from then.
inline Events rolling(const Events& events, std::int64_t span) {
  Events results;
  for (const auto& [key, group] : by_key_and_time(events)) {
    for (std::int64_t last = -1; const Event& event : group) {
      if (std::exchange(last, event.time) == event.time) continue;
      add_sum(group, event.time, event.time + span - 1, results);
      results.back().time = event.time + span;
    }
  }
  return results;
}

inline Events sessions(const Events& events, std::int64_t gap) {
  Events results;
  for (const auto& [key, group] : by_key_and_time(events)) {
    std::int64_t start = 0;
    for (std::size_t i = 0; i < group.size(); ++i) {
      if (i + 1 < group.size() && group[i + 1].time - group[i].time <= gap) continue;
      add_sum(group, start, group[i].time, results);
      start = group[i].time + 1;
    }
  }
  return results;
}

inline Events join(const Events& lefts, const Events& rights, std::int64_t reach, bool is_left) {
  Events results;
  for (const Event& left : lefts) {
    const std::size_t before = results.size();
    for (const Event& right : rights) {
      if (left.key == right.key && std::abs(left.time - right.time) <= reach)
        results.push_back(
            {left.key, mix(left.value, right.value), std::max(left.time, right.time)});
    }
    if (is_left && results.size() == before) results.push_back(left);
  }
  return results;
}

inline std::optional<std::int64_t> row_at(const Events& rows, const std::string& key,
                                          std::int64_t time) {
  const Event* found = nullptr;
  for (const Event& row : rows) {
    if (row.key == key && row.time <= time && (found == nullptr || row.time >= found->time))
      found = &row;
  }
  return found == nullptr ? std::nullopt : std::optional{found->value};
}

inline Events gaps(const Events& events) {
  Events results;
  for (const auto& [key, group] : by_key_and_time(events)) {
    std::int64_t last = 0;
    for (const Event& event : group)
      results.push_back({key, (event.time - std::exchange(last, event.time)) % 97, event.time});
  }
  return results;
}

inline std::map<std::string, std::int64_t> counts(const Events& events) {
  std::map<std::string, std::int64_t> counts;
  for (const Event& event : events) ++counts[event.key];
  return counts;
}

}  // namespace weir::replay::batch
