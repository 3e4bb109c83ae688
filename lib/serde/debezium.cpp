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

struct Message {
  explicit Message(const Token& root) : payload{&root} {
    const Token* wrapped = field_of(&root, "payload");
    const Token* given = field_of(&root, "schema");
    // A key's own columns could have those names, but not an object under the first.
    if (wrapped == nullptr || given == nullptr ||
        (given->kind != Kind::object && given->kind != Kind::null))
      return;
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
    if (value.kind == Kind::string)
      return write_text(value, type == "Decimal" ? schema : nullptr, column);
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

  void write_text(const Token& text, const Token* decimal_schema, std::string_view column) {
    if (std::ranges::count(placeholder_texts, text.text()) > 0) throw_left_out();
    if (const Token* scale = field_of(field_of(decimal_schema, "parameters"), "scale")) {
      const auto places = parse_number<std::int32_t>(scale->text());
      if (!places) json::throw_mismatch("a scale", *scale);
      return write_decimal(text, *places);
    }
    const auto stated = options_.decimal_scales.find(column);
    if (stated != options_.decimal_scales.end()) return write_decimal(text, stated->second);
    out_.append(text.start - 1, text.size + 2);
  }

  void write_struct(const Token& value, const Token* schema) {
    const Token* scale = field_of(&value, "scale");
    const Token* unscaled = field_of(&value, "value");
    const bool may_be_decimal =
        schema == nullptr || logical_type_of(schema) == "VariableScaleDecimal";
    if (may_be_decimal && value.tokens == 5 && scale != nullptr && unscaled != nullptr)
      return write_decimal(*unscaled, json::read_int64(*scale));
    FieldSchemas schemas{schema};
    out_ += '{';
    json::for_each_field(value, [&](std::string_view name, const Token& field) {
      json::write_name(name, out_);
      write(field, schemas.of(name), name);
      out_ += ',';
    });
    json::close('}', out_);
  }

  void write_decimal(const Token& unscaled, std::int64_t scale) {
    json::Bytes bytes;
    json::read_bytes(unscaled, bytes);
    out_ += decimal_text({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, scale);
  }

  void write_time(std::int64_t count, const TimeType& type) {
    if (type.is_since_epoch) return json::write_time(count, type.unit, {}, out_);
    std::int64_t nanos = 0;
    if (__builtin_mul_overflow(count, type.unit.count(), &nanos) || nanos == INT64_MIN)
      throw_out_of_range();
    const std::chrono::hh_mm_ss clock{TimeUnit{nanos}};
    out_ += fmt::format(R"("{}{:02}:{:02}:{:02}.{:09}")", clock.is_negative() ? "-" : "",
                        clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                        clock.subseconds().count());
  }

  const DebeziumOptions& options_;
  std::string out_;
};

}  // namespace

const DebeziumOptions& options_for(const SerdeContext& context, const DebeziumOptions& given) {
  static const DebeziumOptions none;
  return is_internal_topic(context) ? none : given;
}

std::optional<std::string> row_in(std::string_view event, const DebeziumOptions& options) {
  const json::Document document{event};
  const Message message{document.root()};
  if (message.payload->kind == Kind::null) return std::nullopt;
  const Token* operation = field_of(message.payload, "op");
  if (operation == nullptr) {
    throw SerdeError{concealed(event) +
                     " is no Debezium event; rows that a transform has unwrapped need serde::json"};
  }
  if (operation->text() == "d") return std::nullopt;
  if (operation->text() == "t")
    throw SerdeError{"the table was truncated, and the event does not say which rows it had"};
  const Token* row = field_of(message.payload, "after");
  if (row == nullptr || row->kind != Kind::object)
    json::throw_mismatch("an event with a row", *message.payload);
  return Simplifier{options}.simplify(*row, FieldSchemas{message.schema}.of("after"));
}

std::string key_in(std::string_view key, bool is_one_column, const DebeziumOptions& options) {
  const json::Document document{key};
  const auto [payload, schema] = Message{document.root()};
  if (!is_one_column || payload->kind != Kind::object)
    return Simplifier{options}.simplify(*payload, schema);
  const Token* name = payload->begin();
  if (name == payload->end() || name[1].end() != payload->end())
    json::throw_mismatch("a key of one column, since its type is no struct,", *payload);
  return Simplifier{options}.simplify(name[1], FieldSchemas{schema}.of(name->text()), name->text());
}

}  // namespace weir::detail::debezium
