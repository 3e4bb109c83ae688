#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "weir/avro.hpp"

namespace weir::detail::avro {

inline constexpr int deepest_nesting = 128;
inline constexpr std::int64_t most_values = 1'000'000;

enum class Kind {
  null,
  boolean,
  int32,
  int64,
  float32,
  float64,
  bytes,
  string,
  record,
  enumeration,
  fixed,
  array,
  map,
  choice,
};
/// Those that a Value has a type for.
enum class Logical { none, millis, micros, date, decimal, uuid };

struct Type;

struct Field {
  std::string name;
  std::vector<std::string> aliases;
  const Type* type = nullptr;
  std::optional<Value> fallback = {};
};

struct Type {
  [[nodiscard]] bool is_named() const { return kind >= Kind::record && kind <= Kind::fixed; }
  /// Its full name, or that of its kind.
  [[nodiscard]] std::string label() const;
  /// Whether a reader of this named type takes one of that name.
  [[nodiscard]] bool answers_to(std::string_view full_name) const;

  Kind kind = Kind::null;
  Logical logical = Logical::none;
  std::string name = {};
  std::vector<std::string> aliases = {};
  std::vector<Field> fields = {};
  std::vector<std::string> symbols = {};
  std::optional<std::string> fallback_symbol = {};
  /// A union's branches, or the one type of an array's items or a map's values.
  std::vector<const Type*> parts = {};
  std::size_t size = 0;
  std::size_t precision = 0;
  std::size_t scale = 0;
  Meaning meaning = Meaning::none;
  /// Of an instant or a span.
  TimeUnit unit{0};
};

/// Of the reader's field that takes a written one of that name, or else the number of its fields.
std::size_t place_of(const std::string& name, const Type& reader, std::size_t likeliest);

bool has_null_before(const Type& choice, std::size_t branch);
/// `value`, as read from that branch of a union.
Value in_branch(Value value, const Type& choice, std::size_t branch);

/// Whose schema it is. Java does not check another's defaults, nor limit its decimals.
enum class Author { own, other };

struct Types {
  /// What one call of `add` was given.
  struct Part {
    std::string text;
    std::string subject;
    /// Of its outermost type.
    std::string name = {};
    /// The earlier parts whose types it names.
    std::set<std::size_t> uses = {};
  };
  struct Named {
    const Type* type;
    std::size_t part;
  };

  /// Named types of earlier calls may be referred to. The last call gives the root. Throws
  /// SerdeError.
  void add(std::string_view schema, Author author, std::string subject = {});

  const Type* root = nullptr;
  std::vector<Part> parts;
  std::deque<Type> all;
  std::map<std::string, Named> by_name;
};

/// How a datum is resolved from its writer's schema.
struct Resolution {
  /// Where the reader has none, the writer's logical types count.
  bool keeps_logical_types = false;
  bool refuses_unknown_fields = false;
  /// See Units::is_stored.
  bool is_stored = false;
};

/// Throws SerdeError.
Value decode(std::string_view bytes, const Type& writer, const Type& reader, Resolution how = {});

/// Reads JSON in the form of a default. Throws SerdeError.
Value from_json(JsonView json, const Type& type, int depth = 0);

/// A decimal's unscaled value in two's complement. Throws SerdeError.
std::string decimal_bytes(std::string_view text, const Type& type);

/// As Java's BigDecimal is written under `big-decimal`: unscaled bytes, and a scale.
std::string big_decimal_bytes(std::string_view text);

/// Sets what a `logicalType`, or the name that Kafka Connect gives a type, says of times.
void find_time_type(std::string_view name, Type& type);

/// What a value of the type beneath a logical one stands for.
Value with_meaning(Value raw, const Type& type);

}  // namespace weir::detail::avro
