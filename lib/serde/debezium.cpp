#include "weir/debezium.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "serde/decimals.hpp"
#include "serde/json_problem.hpp"

namespace weir::detail::debezium {
namespace {

using namespace std::chrono_literals;
using json::Kind;
using json::Token;

struct TimeType {
  /// After "io.debezium.time." or "org.apache.kafka.connect.data.".
  std::string_view name;
  TimeUnit unit;
  bool is_since_epoch;
};

constexpr auto time_types = std::to_array<TimeType>({{"Date", 24h, true},
                                                     {"Timestamp", 1ms, true},
                                                     {"MicroTimestamp", 1us, true},
                                                     {"NanoTimestamp", 1ns, true},
                                                     {"Time", 1ms, false},
                                                     {"MicroTime", 1us, false},
                                                     {"NanoTime", 1ns, false},
                                                     {"MicroDuration", 1us, false}});

/// What Debezium and PostgreSQL's JDBC driver make of an infinite timestamp, in any unit.
constexpr std::array infinities{INT64_MAX, INT64_MIN, 9'223'372'036'825'200'000,
                                -9'223'372'036'832'400'000};
/// The same under `time.precision.mode=isostring`.
constexpr auto infinite_dates =
    std::to_array<std::string_view>({"+292278994-08-16T23:00:00Z", "-292275055-05-16T23:00:00Z"});

/// What stands for a large value that has not changed. An array of numbers has its bytes.
constexpr std::string_view placeholder = "__debezium_unavailable_value";
/// As text, in Base64, as a UUID that is made from it, and as an hstore's JSON.
constexpr auto placeholder_texts = std::to_array<std::string_view>(
    {placeholder,
     "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==", "b68a35a7-17ad-35b3-af2a-ae46edb4545a",
     R"({\"__debezium_unavailable_value\":\"__debezium_unavailable_value\"})"});

[[noreturn]] void throw_left_out() {
  throw SerdeError{"an unchanged value was left out; set REPLICA IDENTITY FULL on the table"};
}

/// Null unless `object` is one, and has that field.
const Token* field_of(const Token* object, std::string_view name) {
  return object != nullptr && object->kind == Kind::object ? json::find(*object, name) : nullptr;
}

std::string_view logical_type_of(const Token* schema) {
  const Token* name = field_of(schema, "name");
  const std::string_view full = name != nullptr ? name->text() : "";
  const bool is_known =
      full.starts_with("io.debezium.") || full.starts_with("org.apache.kafka.connect.data.");
  return is_known ? full.substr(full.rfind('.') + 1) : "";
}

/// Walks a struct's schema beside its value, whose fields come in the same order.
class FieldSchemas {
 public:
  explicit FieldSchemas(const Token* schema) : fields_{field_of(schema, "fields")} {}

  const Token* of(std::string_view name) {
    if (fields_ == nullptr || fields_->kind != Kind::array) return nullptr;
    for (const Token* start : {next_ != nullptr ? next_ : fields_->end(), fields_->begin()}) {
      for (const Token* field = start; field != fields_->end(); field = field->end()) {
        const Token* own = field_of(field, "field");
        if (own == nullptr || !json::is_text(*own, name)) continue;
        next_ = field->end();
        return field;
      }
    }
    return nullptr;
  }

 private:
  const Token* fields_;
  const Token* next_ = nullptr;
};

bool is_variable_decimal(const Token& value) {
  return value.tokens == 5 && field_of(&value, "scale") != nullptr &&
         field_of(&value, "value") != nullptr;
}

bool has_text(const Token* object, std::string_view name, std::string_view text) {
  const Token* field = field_of(object, name);
  return field != nullptr && field->text() == text;
}

struct Message {
  Message(const Token& root, const SerdeContext& context) : payload{&root} {
    const Token* wrapped = field_of(&root, "payload");
    const Token* given = field_of(&root, "schema");
    // A key's own columns could have those names, but not an object under the first.
    const bool has_schema =
        given != nullptr && (given->kind == Kind::object || given->kind == Kind::null);
    if (wrapped == nullptr) return;
    const bool is_alone = wrapped->kind == Kind::object && root.tokens == wrapped->tokens + 2 &&
                          !is_internal_topic(context);
    if (!has_schema && (!is_alone || is_variable_decimal(*wrapped))) return;
    payload = wrapped;
    schema = given;
  }

  const Token* payload;
  const Token* schema = nullptr;
};

class Simplifier {
 public:
  explicit Simplifier(const DebeziumOptions& options) : options_{options} {}

  std::string simplify(const Token& value, const Token* schema, std::string_view column = {}) && {
    write(value, schema, column);
    return std::move(out_);
  }

 private:
  /// What cannot be converted is an error only for one who reads it, as an object that says why.
  void write(const Token& value, const Token* schema, std::string_view column) {
    const std::size_t start = out_.size();
    try {
      convert(value, schema, column);
    } catch (const SerdeError& error) {
      out_.resize(start);
      json::write(std::map{std::pair{std::string{json::problem_field}, std::string{error.what()}}},
                  out_);
    }
  }

  void convert(const Token& value, const Token* schema, std::string_view column) {
    const std::string_view type = logical_type_of(schema);
    const auto* time = std::ranges::find(time_types, type, &TimeType::name);
    if (value.kind == Kind::integer && time != time_types.end())
      return write_time(json::read_int64(value), *time);
    if (value.kind == Kind::string) return write_text(value, schema, column);
    if (value.kind == Kind::object) return write_struct(value, schema);
    if (value.kind == Kind::array) return write_array(value, field_of(schema, "items"), column);
    out_ += value.text();
  }

  void write_array(const Token& array, const Token* item_schema, std::string_view column) {
    std::size_t count = 0;
    bool spells_placeholder = true;
    out_ += '[';
    json::for_each_element(array, [&](const Token& item) {
      const std::size_t start = out_.size();
      write(item, item_schema, column);
      // A time is a number only before its conversion, and a decimal only after.
      const std::string_view number =
          item.kind == Kind::integer ? item.text() : std::string_view{out_}.substr(start);
      spells_placeholder = spells_placeholder && count < placeholder.size() &&
                           parse_number<double>(number) == placeholder[count];
      ++count;
      out_ += ',';
    });
    if (spells_placeholder && count == placeholder.size()) throw_left_out();
    json::close(']', out_);
  }

  void write_text(const Token& text, const Token* schema, std::string_view column) {
    if (std::ranges::count(placeholder_texts, text.text()) > 0) throw_left_out();
    if (std::ranges::count(infinite_dates, text.text()) > 0)
      return json::write_string(text.text().starts_with('+') ? "infinity" : "-infinity", out_);
    const Token* decimal_schema = logical_type_of(schema) == "Decimal" ? schema : nullptr;
    if (const Token* scale = field_of(field_of(decimal_schema, "parameters"), "scale")) {
      const auto places = parse_number<std::int32_t>(scale->text());
      if (!places) json::throw_mismatch("a scale", *scale);
      return write_decimal(text, *places);
    }
    const auto stated = options_.decimal_scales.find(column);
    if (stated != options_.decimal_scales.end() && !has_text(schema, "type", "string") &&
        (schema != nullptr || holds_bytes(text.text(), stated->second)))
      return write_decimal(text, stated->second);
    out_.append(text.start - 1, text.size + 2);
  }

  /// Under `decimal.handling.mode=string` it is the number itself. Four digits are also Base64.
  static bool holds_bytes(std::string_view text, int scale) {
    if (text.size() % 4 != 0 || text.find_first_of(".-") != std::string_view::npos) return false;
    if (scale > 0 || text.find_first_not_of("0123456789") != std::string_view::npos) return true;
    throw SerdeError{concealed(text) +
                     " may be a number or Base64; send events with schemas, or take the column out "
                     "of decimal_scales under decimal.handling.mode=string"};
  }

  void write_struct(const Token& value, const Token* schema) {
    const bool may_be_decimal =
        schema == nullptr || logical_type_of(schema) == "VariableScaleDecimal";
    if (may_be_decimal && is_variable_decimal(value)) {
      return write_decimal(*field_of(&value, "value"),
                           json::read_int64(*field_of(&value, "scale")));
    }
    if (value.tokens > 1 && write_extended(*value.begin())) return;
    FieldSchemas schemas{schema};
    out_ += '{';
    json::for_each_field(value, [&](std::string_view name, const Token& field) {
      json::write_name(name, out_);
      write(field, schemas.of(name), name);
      out_ += ',';
    });
    json::close('}', out_);
  }

  /// MongoDB's extended JSON wraps a value in an object that names its type.
  bool write_extended(const Token& name) {
    constexpr std::array plain{"$oid", "$numberInt", "$numberLong", "$numberDouble",
                               "$numberDecimal"};
    const Token& value = *name.end();
    if (name.text() == "$date" && value.kind != Kind::string) {
      const Token* wrapped = field_of(&value, "$numberLong");
      json::write_time(json::read_int64(wrapped != nullptr ? *wrapped : value), 1ms, {}, out_);
    } else if (name.text() == "$binary" && field_of(&value, "base64") != nullptr) {
      write(*field_of(&value, "base64"), nullptr, {});
    } else if (name.text() == "$date" || name.text() == "$binary" ||
               std::ranges::count(plain, name.text()) > 0) {
      write(value, nullptr, {});
    } else {
      return false;
    }
    return true;
  }

  void write_decimal(const Token& unscaled, std::int64_t scale) {
    json::Bytes bytes;
    json::read_bytes(unscaled, bytes);
    out_ += decimal_text({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, scale);
  }

  void write_time(std::int64_t count, const TimeType& type) {
    if (std::ranges::count(infinities, count) > 0 && type.is_since_epoch && type.unit < 1s)
      return json::write_string(count > 0 ? "infinity" : "-infinity", out_);
    if (type.is_since_epoch) return json::write_time(count, type.unit, {}, out_);
    std::int64_t nanos = 0;
    if (__builtin_mul_overflow(count, type.unit.count(), &nanos)) throw_out_of_range();
    json::write_time_of_day(TimeUnit{nanos}, out_);
  }

  const DebeziumOptions& options_;
  std::string out_;
};

/// In what Weir has written, decimals are numbers, and durations count their members' units.
class Reading {
 public:
  Reading(const DebeziumOptions& options, bool is_own)
      : options_{is_own ? none : options}, is_own_{is_own} {}

  [[nodiscard]] Plain of(const Token& value, const Token* schema,
                         std::string_view column = {}) const {
    return {Simplifier{options_}.simplify(value, schema, column), {.is_from_database = !is_own_}};
  }

 private:
  static inline const DebeziumOptions none;
  const DebeziumOptions& options_;
  bool is_own_;
};

/// A plain row may have a column named "op".
bool is_event(const Message& message) {
  const auto has = [&](const char* name) { return field_of(message.payload, name) != nullptr; };
  return has("op") && (message.schema == nullptr || has("after") || has("before"));
}

}  // namespace

std::optional<Plain> row_in(std::string_view event, const DebeziumOptions& options,
                            const SerdeContext& context) {
  const json::Document document{event};
  const Message message{document.root(), context};
  const Reading reading{options, is_internal_topic(context) || event.starts_with(own_start)};
  if (message.payload->kind == Kind::null) return std::nullopt;
  if (!is_event(message)) {
    if (message.payload == &document.root()) {
      throw SerdeError{concealed(event) +
                       " is no Debezium event; plain rows with no schema need serde::json"};
    }
    if (has_text(message.payload, "__deleted", "true")) return std::nullopt;
    return reading.of(*message.payload, message.schema);
  }
  if (has_text(message.payload, "op", "d")) return std::nullopt;
  if (has_text(message.payload, "op", "t"))
    throw SerdeError{"the table was truncated, and the event does not say which rows it had"};
  const Token* row = field_of(message.payload, "after");
  const Token* source = field_of(message.payload, "source");
  if (row != nullptr && row->kind == Kind::string) {
    std::string scratch;
    return reading.of(json::Document{json::read_text(*row, scratch)}.root(), nullptr);
  }
  if (row == nullptr || row->kind != Kind::object) {
    json::throw_mismatch(has_text(source, "connector", "mongodb")
                             ? "a whole document, as capture.mode=change_streams_update_full gives,"
                             : "an event with a row",
                         *message.payload);
  }
  Plain plain = reading.of(*row, FieldSchemas{message.schema}.of("after"));
  // With the whole row before it, Debezium fills in what has not changed.
  const Token* before = field_of(message.payload, "before");
  plain.rules.may_omit_arrays =
      has_text(message.payload, "op", "u") &&
      (source == nullptr || has_text(source, "connector", "postgresql")) &&
      (before == nullptr || before->kind == Kind::null);
  return plain;
}

Plain key_in(std::string_view key, bool is_one_column, const DebeziumOptions& options,
             const SerdeContext& context) {
  const json::Document document{key};
  const auto [payload, schema] = Message{document.root(), context};
  // Debezium's keys are all objects.
  const Reading reading{options, is_internal_topic(context) || payload->kind != Kind::object};
  if (!is_one_column || payload->kind != Kind::object) return reading.of(*payload, schema);
  const Token* name = payload->begin();
  if (name == payload->end() || name[1].end() != payload->end())
    json::throw_mismatch("a key of one column, since its type is no struct,", *payload);
  return reading.of(name[1], FieldSchemas{schema}.of(name->text()), name->text());
}

}  // namespace weir::detail::debezium
