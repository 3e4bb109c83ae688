#include <fmt/format.h>

#include <algorithm>

#include "avro/types.hpp"
#include "base/clock.hpp"
#include "base/text.hpp"
#include "serde/decimals.hpp"

namespace weir::detail::avro {
namespace {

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

std::string decimal_bytes(std::string_view text, const Type& type) {
  const std::string digits = unscaled_digits(text, type.scale);
  std::string bytes = unscaled_bytes(digits, text.starts_with('-'), type.size);
  if (digits.size() <= type.precision && (type.kind != Kind::fixed || bytes.size() == type.size))
    return bytes;
  throw SerdeError{fmt::format("{} is not a decimal of {} digits with {} after the point",
                               concealed(text), type.precision, type.scale)};
}

std::int64_t convert_time(std::int64_t count, TimeUnit from, TimeUnit to) {
  if (from < to) return (count / (to / from)) - (count % (to / from) < 0 ? 1 : 0);
  if (__builtin_mul_overflow(count, from / to, &count)) throw_out_of_range();
  return count;
}

std::int64_t time_in(const Value& from, TimeUnit stated, TimeUnit own) {
  return std::visit(
      [&]<class T>(const T& held) -> std::int64_t {
        if constexpr (SysTime<T>) {
          return convert_time(held.time_since_epoch().count(), typename T::duration{1}, own);
        } else if constexpr (std::same_as<T, std::int64_t>) {
          if (stated != TimeUnit{0}) return convert_time(held, stated, own);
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
    case Logical::none: return raw;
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
