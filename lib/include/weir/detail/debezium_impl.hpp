#pragma once

#include "weir/debezium.hpp"

namespace weir {

namespace detail::debezium {

/// Plain JSON, with dates and times as text and decimals as numbers where the event tells how.
struct Plain {
  template <class T>
  void read(T& value) const {
    json::read(json::Document{text}.root(), value, rules);
  }

  std::string text;
  json::Rules rules;
};

/// How an event of Weir's own starts. None of Debezium's does.
inline constexpr std::string_view own_start = R"({"op":"r","after":)";

/// A delete gives none.
std::optional<Plain> row_in(std::string_view event, const DebeziumOptions& options,
                            const SerdeContext& context);
Plain key_in(std::string_view key, bool is_one_column, const DebeziumOptions& options,
             const SerdeContext& context);

template <class Row>
struct RowSerde {
  using Value = Row;
  using IsConverting = void;

  static void encode(const Row& row, std::string& out) {
    json::write(row, out += own_start);
    out += '}';
  }
  void decode_row(std::string_view bytes, std::optional<Row>& row,
                  const SerdeContext& context) const {
    const auto plain = row_in(bytes, options, context);
    plain ? plain->read(row ? *row : row.emplace()) : row.reset();
  }
  void decode(std::string_view bytes, Row& row, const SerdeContext& context) const {
    const auto plain = row_in(bytes, options, context);
    if (!plain)
      throw SerdeError{"the event is a delete; read it as a table, or with serde::nullable"};
    plain->read(row);
  }
  static Structure structure() { return {"change event", json::JsonSerde<Row>::structure()}; }

  DebeziumOptions options;
};

template <class Key>
struct KeySerde {
  using Value = Key;
  using IsConverting = void;

  static void encode(const Key& key, std::string& out) { json::write(key, out); }
  void decode(std::string_view bytes, Key& key, const SerdeContext& context) const {
    key_in(bytes, !HasFields<Key>, options, context).read(key);
  }
  static Structure structure() { return json::JsonSerde<Key>::structure(); }

  DebeziumOptions options;
};

}  // namespace detail::debezium

namespace serde {

template <class Row>
auto debezium(DebeziumOptions options) {
  return detail::debezium::RowSerde<Row>{std::move(options)};
}

template <class Key>
auto debezium_key(DebeziumOptions options) {
  return detail::debezium::KeySerde<Key>{std::move(options)};
}

}  // namespace serde
}  // namespace weir
