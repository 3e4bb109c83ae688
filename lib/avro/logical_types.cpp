#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "avro/types.hpp"
#include "base/clock.hpp"
#include "base/text.hpp"
#include "serde/decimals.hpp"

namespace weir::detail::avro {
namespace {

using namespace std::chrono_literals;

struct TimeType {
  std::string_view name;
  Kind kind;
  Meaning meaning;
  TimeUnit unit;
  Logical logical = Logical::none;
};

constexpr auto time_types = std::to_array<TimeType>({
    {"date", Kind::int32, Meaning::instant, 24h, Logical::date},
    {"timestamp-millis", Kind::int64, Meaning::instant, 1ms, Logical::millis},
    {"timestamp-micros", Kind::int64, Meaning::instant, 1us, Logical::micros},
    {"timestamp-nanos", Kind::int64, Meaning::instant, 1ns},
    {"local-timestamp-millis", Kind::int64, Meaning::instant, 1ms},
    {"local-timestamp-micros", Kind::int64, Meaning::instant, 1us},
    {"local-timestamp-nanos", Kind::int64, Meaning::instant, 1ns},
    {"time-millis", Kind::int32, Meaning::span, 1ms},
    {"time-micros", Kind::int64, Meaning::span, 1us},
    {"org.apache.kafka.connect.data.Date", Kind::int32, Meaning::instant, 24h},
    {"org.apache.kafka.connect.data.Timestamp", Kind::int64, Meaning::instant, 1ms},
    {"org.apache.kafka.connect.data.Time", Kind::int32, Meaning::span, 1ms},
    {"io.debezium.time.Date", Kind::int32, Meaning::instant, 24h},
    {"io.debezium.time.Timestamp", Kind::int64, Meaning::instant, 1ms},
    {"io.debezium.time.MicroTimestamp", Kind::int64, Meaning::instant, 1us},
    {"io.debezium.time.NanoTimestamp", Kind::int64, Meaning::instant, 1ns},
    {"io.debezium.time.Time", Kind::int32, Meaning::span, 1ms},
    {"io.debezium.time.MicroTime", Kind::int64, Meaning::span, 1us},
    {"io.debezium.time.NanoTime", Kind::int64, Meaning::span, 1ns},
    {"io.debezium.time.MicroDuration", Kind::int64, Meaning::span, 1us},
});

const weir::avro::Schema& big_decimal_schema() {
  static const weir::avro::Schema schema{R"({"type":"record","name":"BigDecimal","fields":[
      {"name":"unscaled","type":"bytes"},{"name":"scale","type":"int"}]})"};
  return schema;
}

/// The unit of a number that should be of that meaning. Zero if nobody has said.
TimeUnit unit_of(const Value& number, Units units, Meaning wanted) {
  const Meaning meaning = number.hints.meaning;
  const bool goes_by_member =
      units.is_stored && (wanted == Meaning::span || units.stated != TimeUnit{0});
  if (meaning == Meaning::none || goes_by_member) return units.stated;
  if (meaning == wanted) return number.hints.unit;
  throw SerdeError{meaning == Meaning::span ? "an Avro time of day needs a std::chrono::duration"
                                            : "an Avro timestamp needs a std::chrono::sys_time"};
}

std::string_view view_of(const weir::avro::Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Decimal decimal_of(std::string_view bytes, const Type& type) {
  if (bytes.size() > std::max(type.size, type.precision + 16)) {
    throw SerdeError{fmt::format("{} bytes are too many for a decimal of {} digits", bytes.size(),
                                 type.precision)};
  }
  return {decimal_text(bytes, static_cast<std::int64_t>(type.scale))};
}

}  // namespace

void find_time_type(std::string_view name, Type& type) {
  const auto* found = std::ranges::find(time_types, name, &TimeType::name);
  if (found == time_types.end() || found->kind != type.kind) return;
  type.logical = found->logical;
  type.meaning = found->meaning;
  type.unit = found->unit;
}

std::string big_decimal_bytes(std::string_view text) {
  const std::string plain = plain_decimal(text);
  const std::size_t scale = plain.size() - std::min(plain.find('.'), plain.size() - 1) - 1;
  const std::string unscaled =
      unscaled_bytes(unscaled_digits(plain, scale), plain.starts_with('-'), 0);
  std::string bytes;
  big_decimal_schema().encode(
      {Value::Fields{{"unscaled", {Serde{serde::bytes}.from_bytes(unscaled)}},
                     {"scale", {static_cast<std::int64_t>(scale)}}}},
      bytes);
  return bytes;
}

Decimal decimal_in(const Value& from) {
  if (from.hints.meaning != Meaning::big_decimal) return expect<Decimal>(from);
  const Value parts = big_decimal_schema().decode(view_of(expect<weir::avro::Bytes>(from)));
  return {decimal_text(view_of(expect<weir::avro::Bytes>(*parts.find("unscaled"))),
                       expect<std::int64_t>(*parts.find("scale")))};
}

std::string decimal_bytes(std::string_view text, const Type& type) {
  const std::string digits = unscaled_digits(text, type.scale);
  std::string bytes = unscaled_bytes(digits, text.starts_with('-'), type.size);
  if (digits.size() <= type.precision && (type.kind != Kind::fixed || bytes.size() == type.size))
    return bytes;
  throw SerdeError{fmt::format("{} is not a decimal of {} digits with {} after the point",
                               concealed(text), type.precision, type.scale)};
}

std::int64_t convert_time(std::int64_t count, TimeUnit from, TimeUnit to) {
  if (from == to) return count;
  if (from < to) return (count / (to / from)) - (count % (to / from) < 0 ? 1 : 0);
  if (__builtin_mul_overflow(count, from / to, &count)) throw_out_of_range();
  return count;
}

Value number_for(std::int64_t count, TimeUnit own, Units units, Meaning meaning) {
  Value number{units.stated != TimeUnit{0} ? convert_time(count, own, units.stated) : count};
  if (units.is_stored && meaning == Meaning::span) return number;
  number.hints = {
      .count = count, .unit = own, .meaning = units.is_stored ? Meaning::none : meaning};
  return number;
}

std::int64_t duration_in(const Value& from, Units units, TimeUnit own) {
  if (from.hints.meaning == Meaning::calendar_duration)
    throw SerdeError{
        "an Avro duration counts months and days, which differ in length; read its bytes"};
  const std::int64_t count = expect<std::int64_t>(from);
  const TimeUnit unit = unit_of(from, units, Meaning::span);
  return unit != TimeUnit{0} ? convert_time(count, unit, own) : count;
}

std::int64_t time_in(const Value& from, Units units, TimeUnit own) {
  return std::visit(
      [&]<class T>(const T& held) -> std::int64_t {
        if constexpr (SysTime<T>) {
          return convert_time(held.time_since_epoch().count(), typename T::duration{1}, own);
        } else if constexpr (std::same_as<T, std::int64_t>) {
          const TimeUnit unit = unit_of(from, units, Meaning::instant);
          if (unit != TimeUnit{0}) return convert_time(held, unit, own);
          throw SerdeError{"the schema gives this time no unit; state it with weir::since_epoch"};
        } else {
          throw_unfit(from);
        }
      },
      from.data);
}

std::int64_t integer_in(const Value& from) {
  return std::visit(
      [&]<class T>(const T& held) -> std::int64_t {
        if constexpr (SysTime<T>) {
          return held.time_since_epoch().count();
        } else {
          return expect<std::int64_t>(from);
        }
      },
      from.data);
}

std::string text_in(const Value& from) {
  if (const auto* uuid = std::get_if<Uuid>(&from.data)) return Serde{serde::uuid}.to_text(*uuid);
  const auto* decimal = std::get_if<Decimal>(&from.data);
  return decimal != nullptr ? decimal->text : expect<std::string>(from);
}

Value with_meaning(Value raw, const Type& type) {
  const auto number = [&] { return expect<std::int64_t>(raw); };
  switch (type.logical) {
    case Logical::none:
      if (type.meaning != Meaning::none) raw.hints = {.unit = type.unit, .meaning = type.meaning};
      return raw;
    case Logical::millis: return {timestamp(number())};
    case Logical::micros: return {weir::avro::MicroTime{std::chrono::microseconds{number()}}};
    case Logical::date: return {std::chrono::sys_days{std::chrono::days{number()}}};
    case Logical::decimal: return {decimal_of(view_of(expect<weir::avro::Bytes>(raw)), type)};
    case Logical::uuid: break;
  }
  Uuid uuid;
  if (const auto* text = std::get_if<std::string>(&raw.data)) {
    serde::uuid.decode(*text, uuid);
  } else {
    view_of(expect<weir::avro::Bytes>(raw))
        .copy(reinterpret_cast<char*>(uuid.bytes.data()), uuid.bytes.size());
  }
  return {uuid};
}

}  // namespace weir::detail::avro
