#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weir/decimal.hpp"
#include "weir/detail/members.hpp"
#include "weir/serde.hpp"

// The compiled part of reading and writing JSON. Every function throws SerdeError to refuse.

namespace weir::detail::json {

enum class Kind : std::uint8_t { null, boolean, integer, fraction, string, array, object };

/// A value in a document whose syntax has been checked. Nothing is converted until it is read. The
/// tokens of its elements, or of its names and values in turn, follow it in memory.
struct Token {
  [[nodiscard]] std::string_view text() const { return {start, size}; }
  [[nodiscard]] const Token* begin() const { return this + 1; }
  [[nodiscard]] const Token* end() const { return this + tokens; }

  /// A string's text lacks its quotes.
  const char* start;
  std::uint32_t size;
  /// Its own, and all within it.
  std::uint32_t tokens;
  Kind kind;
  bool has_escapes;
};

class Parser;

/// Owns a text's tokens. Documents may nest, since a user's conversion can parse another.
class Document {
 public:
  explicit Document(std::string_view text);
  [[nodiscard]] const Token& root() const { return *root_; }

 private:
  struct PutBack {
    void operator()(Parser* parser) const;
  };

  std::unique_ptr<Parser, PutBack> parser_;
  const Token* root_;
};

/// What a member's surroundings say about its times.
struct TimeRules {
  Duration utc_offset{0};
  TimeUnit unit{0};
};

[[noreturn]] void throw_mismatch(std::string_view expected, const Token& found);
[[noreturn]] void throw_no_alternative(const Token& found, bool is_ambiguous);

/// The result may point into `scratch`.
std::string_view read_text(const Token& json, std::string& scratch);
void read_string(const Token& json, std::string& out);
bool read_bool(const Token& json);
std::int64_t read_int64(const Token& json);
std::uint64_t read_uint64(const Token& json);
double read_double(const Token& json);
void read_decimal(const Token& json, Decimal& decimal);
void read_bytes(const Token& json, std::vector<std::byte>& bytes);
/// These two give a count of `own` units.
std::int64_t read_time(const Token& json, TimeRules rules, TimeUnit own);
std::int64_t read_duration(const Token& json, TimeUnit own);

bool is_escaped_text(const Token& json, std::string_view text);
inline bool is_text(const Token& json, std::string_view text) {
  return json.has_escapes ? is_escaped_text(json, text) : json.text() == text;
}

/// The first field of that name, or null.
inline const Token* find(const Token& object, std::string_view name) {
  if (object.kind != Kind::object) throw_mismatch("an object", object);
  for (const Token* key = object.begin(); key != object.end(); key = key[1].end()) {
    if (is_text(*key, name)) return key + 1;
  }
  return nullptr;
}

void for_each_element(const Token& array, const auto& visit) {
  if (array.kind != Kind::array) throw_mismatch("an array", array);
  for (const Token* item = array.begin(); item != array.end(); item = item->end()) visit(*item);
}

void for_each_field(const Token& object, const auto& visit) {
  if (object.kind != Kind::object) throw_mismatch("an object", object);
  std::string scratch;
  for (const Token* key = object.begin(); key != object.end(); key = key[1].end())
    visit(read_text(*key, scratch), key[1]);
}

void write_string(std::string_view text, std::string& out);
/// With its colon.
void write_name(std::string_view name, std::string& out);
void write_number(std::int64_t number, std::string& out);
void write_number(std::uint64_t number, std::string& out);
void write_number(double number, std::string& out);
void write_number(float number, std::string& out);
void write_decimal(const Decimal& decimal, std::string& out);
void write_bytes(const std::vector<std::byte>& bytes, std::string& out);
/// As a number if a unit is `stated` and holds it exactly, and otherwise as ISO 8601.
void write_time(std::int64_t count, TimeUnit own, TimeUnit stated, std::string& out);

/// Each item leaves a comma behind it; the last one's becomes the bracket.
inline void close(char bracket, std::string& out) {
  if (out.back() == ',') out.pop_back();
  out += bracket;
}

}  // namespace weir::detail::json
