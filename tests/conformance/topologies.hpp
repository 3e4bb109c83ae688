#pragma once

#include <optional>
#include <string>

#include "weir/fluent.hpp"

// The topologies of subprojects/streams-reference, by the same names. Each reads "left", some also
// "right", and writes text to "out".

namespace weir::conformance {

using Text = std::optional<std::string>;
using TextStream = Stream<Text, Text>;
inline constexpr auto text_serde = serde::nullable(serde::string);

struct Case {
  std::string family;
  std::string kind;
  Duration size{};
  Duration step{};
  Duration grace{};
};

void add_stateless(Topology& topology, const Case& given);
void add_punctuation(Topology& topology, const Case& given);
void add_aggregate(Topology& topology, const Case& given);
void add_cogroup(Topology& topology, const Case& given);
void add_table(Topology& topology, const Case& given);
void add_join(Topology& topology, const Case& given);
void add_windowed(Topology& topology, const Case& given);

inline TextStream left(Topology& topology) {
  return stream(topology, "left", text_serde, text_serde);
}
inline TextStream right(Topology& topology) {
  return stream(topology, "right", text_serde, text_serde);
}
inline auto rows(Topology& topology, const std::string& topic) {
  return table(topology, topic + "-rows", topic, serde::string, serde::string);
}

inline auto versions(Topology& topology, const std::string& topic, Duration history) {
  return versioned_table(topology, topic + "-rows", topic, serde::string, serde::string, history);
}

inline std::string show(const std::string& text) { return text; }
inline std::string show(std::int64_t number) { return std::to_string(number); }
inline std::string show(Timestamp time) { return show(time.time_since_epoch().count()); }
inline std::string show(const Windowed<std::string>& key) {
  return key.key + "@" + show(key.window.start) + "/" + show(key.window.end);
}
inline std::string show(const std::string* text) { return text != nullptr ? *text : "null"; }
template <class T>
std::string show(const std::optional<T>& value) {
  return value ? show(*value) : "null";
}

template <class Key, class Value>
void write(const Stream<Key, Value>& results) {
  results.map([](const Key& key, const Value& value) { return std::pair{show(key), show(value)}; })
      .to("out", serde::string, serde::string);
}
template <class Key, class Value>
void write(const Table<Key, Value>& results) {
  write(results.to_stream());
}

inline bool is_low(const Text& text) { return text && text->front() < 'c'; }
inline Text head(const Text& text) { return text ? Text{text->substr(0, 1)} : std::nullopt; }

inline constexpr auto head_of_value = [](const auto&, const auto& value) { return head(value); };
inline constexpr auto foreign_key = [](const auto&, const std::string& value) {
  return value.starts_with('d') ? std::nullopt : head(value);
};
inline constexpr auto both = [](const auto& a, const auto& b) { return show(a) + "+" + show(b); };
inline constexpr auto append = [](std::string& total, const std::string& value) {
  total += "+" + value;
};

/// Its totals spell out how they came about.
template <class Value>
Aggregator<std::string, Value, std::string> history() {
  return {
      .initial = "0",
      .add = [](auto& total, const auto&, const Value& value) { total += "+" + show(value); },
      .subtract = [](auto& total, const auto&, const Value& value) { total += "-" + show(value); },
      .merge = [](auto& total, const auto& other) { total += "|" + other; }};
}

}  // namespace weir::conformance
