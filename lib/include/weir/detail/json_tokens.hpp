#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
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

/// What a value's surroundings say about it.
struct Rules {
  Duration utc_offset{0};
  TimeForm form = {};
  /// The writer picks a unit for each column, whatever the member's type is.
  bool is_from_database = false;
  /// A null in place of an array may mean that the array has not changed.
  bool may_omit_arrays = false;
};

[[noreturn]] void throw_omitted_array();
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
std::int64_t read_time(const Token& json, const Rules& rules, TimeUnit own);
std::int64_t read_duration(const Token& json, const Rules& rules, TimeUnit own);

bool is_escaped_text(const Token& json, std::string_view text);
inline bool is_text(const Token& json, std::string_view text) {
  return json.has_escapes ? is_escaped_text(json, text) : json.text() == text;
}

/// The last field of that name, as in Jackson, or null.
inline const Token* find(const Token& object, std::string_view name) {
  if (object.kind != Kind::object) throw_mismatch("an object", object);
  const Token* found = nullptr;
  for (const Token* key = object.begin(); key != object.end(); key = key[1].end()) {
    if (is_text(*key, name)) found = key + 1;
  }
  return found;
}

/// A field that a struct wants.
struct Wanted {
  std::string_view name;
  const Token* found = nullptr;
};

/// As `find` for each, in one pass. Of two with the same name it may serve only one. It refuses
/// Kafka Connect's envelope around a row, in which it would find nothing.
void find_all(const Token& object, std::span<Wanted> wanted);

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
/// In the member's form if that holds it exactly, and otherwise as ISO 8601.
void write_time(std::int64_t count, TimeUnit own, const Rules& rules, std::string& out);
void write_time_of_day(TimeUnit time, std::string& out);
/// As a number if the `stated` unit holds it exactly, and otherwise as hours, minutes and seconds.
void write_duration(std::int64_t count, TimeUnit own, TimeUnit stated, std::string& out);

/// Each item leaves a comma behind it; the last one's becomes the bracket.
inline void close(char bracket, std::string& out) {
  if (out.back() == ',') out.pop_back();
  out += bracket;
}

}  // namespace weir::detail::json
