#pragma once

#include <array>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "events.hpp"

namespace nexmark {

struct Paths {
  /// The rows that q13 looks up.
  std::filesystem::path side_input;
  /// Where q10 writes.
  std::filesystem::path folder;
};

using Queries = std::map<std::string, std::function<void(Topology&)>>;

Queries stateless_queries();
Queries file_queries(const Paths& paths);
Queries window_queries();
Queries join_queries();
Queries total_queries();

/// For results that only grow.
template <class Key, class Row>
void append(const Stream<Key, Row>& rows) {
  rows.select_key([](const Key&, const Row&) { return Unit{}; })
      .to("out", serde::unit, serde::json<Row>());
}
template <class Row>
void append(const Stream<Unit, Row>& rows) {
  rows.to("out", serde::unit, serde::json<Row>());
}

/// For results whose rows replace the last of their key: a Table, or a Stream.
template <template <class, class> class Rows, class Key, class Row>
void upsert(const Rows<Key, Row>& rows) {
  rows.to("out", serde::json<Key>(), serde::json<Row>());
}

inline constexpr auto auction_of = [](Unit, const auto& bid) { return bid.auction; };

inline std::string day_of(Timestamp time) {
  const std::chrono::year_month_day date{std::chrono::floor<std::chrono::days>(time)};
  std::array<char, 16> text{};
  const int size = std::snprintf(text.data(), text.size(), "%04d-%02u-%02u", int{date.year()},
                                 unsigned{date.month()}, unsigned{date.day()});
  return {text.data(), static_cast<std::size_t>(size)};
}

inline auto clock_of(Timestamp time) {
  return std::chrono::hh_mm_ss{time - std::chrono::floor<std::chrono::days>(time)};
}

inline std::string minute_of(Timestamp time) {
  const auto two_digits = [](auto part) { return std::to_string(100 + part.count()).substr(1); };
  return two_digits(clock_of(time).hours()) + ":" + two_digits(clock_of(time).minutes());
}

}  // namespace nexmark
