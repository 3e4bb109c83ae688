// Times in JSON, in all the forms that Java's writers give them.

#include <absl/numeric/int128.h>
#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <array>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "serde/dates.hpp"
#include "serde/decimals.hpp"
#include "weir/json.hpp"

namespace weir::detail::json {
namespace {

using Nanos = absl::int128;

constexpr TimeUnit one_milli = Duration{1};
constexpr TimeUnit one_second = std::chrono::seconds{1};
constexpr TimeUnit one_day = std::chrono::days{1};

Nanos nanos_of(FineTime time) {
  return (Nanos{millis(time.time)} * one_milli.count()) + time.rest.count();
}

/// Rounded down.
std::int64_t count_of(Nanos nanos, TimeUnit unit) {
  const Nanos count = (nanos / unit.count()) - (nanos % unit.count() < 0 ? 1 : 0);
  if (count < INT64_MIN || count > INT64_MAX) throw_out_of_range();
  return static_cast<std::int64_t>(count);
}

/// Jackson writes an Instant as seconds with nine places, which no double holds.
Nanos read_count(const Token& json, TimeUnit unit) {
  if (json.kind == Kind::integer) return Nanos{read_int64(json)} * unit.count();
  const std::string text = plain_decimal(json.text());
  const std::size_t point = std::min(text.find('.'), text.size());
  const auto whole = parse_number<std::int64_t>(text.substr(0, point));
  if (!whole) throw_out_of_range();
  std::string places = text.substr(std::min(point + 1, text.size()));
  places.resize(18, '0');
  const Nanos part =
      Nanos{parse_number<std::int64_t>(places).value()} * unit.count() / 1'000'000'000'000'000'000;
  return (Nanos{*whole} * unit.count()) + (text.starts_with('-') ? -part : part);
}

Nanos from_parts(const CivilTime& parts, Duration utc_offset) {
  if (const auto time = to_time(parts, utc_offset)) return nanos_of(*time);
  throw SerdeError{"the calendar has no such date and time"};
}

/// Jackson's LocalDate and LocalDateTime.
Nanos read_array(const Token& json, Duration utc_offset) {
  std::array<std::int64_t, 7> parts{};
  std::size_t count = 0;
  for_each_element(json, [&](const Token& part) {
    if (count == parts.size()) throw_mismatch("a date", json);
    parts.at(count++) = read_int64(part);
  });
  if (count != 3 && count < 5) throw_mismatch("a date", json);
  const auto [year, month, day, hour, minute, second, nanosecond] = parts;
  return from_parts({year, month, day, hour, minute, second, nanosecond}, utc_offset);
}

/// What Gson, and Jackson without its module for times, make of an object's members.
Nanos read_object(const Token& json, Duration utc_offset) {
  const auto part = [](const Token* object, std::string_view name, bool is_required) {
    const Token* number = object != nullptr ? find(*object, name) : nullptr;
    if (number == nullptr && is_required) throw SerdeError{fmt::format("the date lacks {}", name)};
    return number != nullptr ? read_int64(*number) : 0;
  };
  for (const auto& [whole, rest] : {std::pair{"seconds", "nanos"}, {"epochSecond", "nano"}}) {
    if (find(json, whole) != nullptr)
      return (Nanos{part(&json, whole, true)} * one_second.count()) + part(&json, rest, false);
  }
  const bool has_time = find(json, "date") != nullptr;
  const Token* date = has_time ? find(json, "date") : &json;
  const Token* time = find(json, "time");
  if (!has_time && json.tokens != 7) throw_mismatch("a date", json);
  return from_parts({part(date, "year", true), part(date, "month", true), part(date, "day", true),
                     part(time, "hour", has_time), part(time, "minute", has_time),
                     part(time, "second", false), part(time, "nano", false)},
                    utc_offset);
}

bool is_count(const Token& json, TimeUnit unit) {
  return json.kind == Kind::integer || json.kind == Kind::fraction ||
         (json.kind == Kind::string && unit != TimeUnit{0} && json.size > 0 &&
          json.text().find_first_not_of("0123456789.", 1) == std::string_view::npos);
}

/// Debezium counts in days, milliseconds, microseconds or nanoseconds. The ranges here lie so far
/// apart that a number from 1843 to 1966, or from 1973 to 2096, fits just one of them.
bool tells_its_unit(const Token& json, TimeUnit own) {
  const double size = std::abs(read_double(json));
  if (own == one_day) return size < 3e6;
  const double as_millis = size * static_cast<double>(own.count()) / 1e6;
  return size == 0 || (own <= one_milli && as_millis >= 1e11 && as_millis < 4e12);
}

[[noreturn]] void refuse_bare_number(const Token& json, std::string_view cure) {
  throw SerdeError{fmt::format(
      "the event gives the number {} no unit; state it with weir::{}, or send events with schemas",
      concealed(json.text()), cure)};
}

/// PostgreSQL's infinities are the ends of every type of time.
std::int64_t count_of(FineTime time, TimeUnit own) {
  const bool is_infinite = time.time == Timestamp::max() || time.time == Timestamp::min();
  return own == one_milli || is_infinite ? millis(time.time) : count_of(nanos_of(time), own);
}

absl::Time to_absl(Nanos nanos) {
  const std::int64_t whole = count_of(nanos, one_second);
  const auto rest = static_cast<std::int64_t>(nanos - (Nanos{whole} * one_second.count()));
  return absl::FromUnixSeconds(whole) + absl::Nanoseconds(rest);
}

/// False unless the unit holds it exactly.
bool write_count(Nanos nanos, TimeUnit unit, std::string& out) {
  if (unit == TimeUnit{0} || nanos % unit.count() != 0) return false;
  const Nanos number = nanos / unit.count();
  if (number < INT64_MIN || number > INT64_MAX) return false;
  write_number(static_cast<std::int64_t>(number), out);
  return true;
}

/// False unless it comes back the same.
bool write_formatted(Nanos nanos, const char* format, Duration utc_offset, std::string& out) {
  const auto zone = absl::FixedTimeZone(static_cast<int>(utc_offset / one_second));
  const std::string text = absl::FormatTime(format, to_absl(nanos), zone);
  const auto again = read_formatted_date(format, text, utc_offset);
  if (!again || nanos_of(*again) != nanos) return false;
  write_string(text, out);
  return true;
}

}  // namespace

std::int64_t read_time(const Token& json, const Rules& rules, TimeUnit own) {
  // A day is the same everywhere.
  const Duration utc_offset = own >= one_day ? Duration{0} : rules.utc_offset;
  std::string scratch;
  if (rules.form.format != nullptr && (json.kind == Kind::string || json.kind == Kind::integer)) {
    read_string(json, scratch);
    if (const auto time = read_formatted_date(rules.form.format, scratch, utc_offset))
      return count_of(*time, own);
    if (rules.form.unit == TimeUnit{0} && parse_number<std::int64_t>(scratch))
      throw_mismatch(fmt::format("a date in the format {}", rules.form.format), json);
  }
  TimeUnit unit = rules.form.unit;
  if (unit == TimeUnit{0} && json.kind != Kind::string && own != one_milli) unit = own;
  if (is_count(json, unit)) {
    if (rules.is_from_database && rules.form.unit == TimeUnit{0} && !tells_its_unit(json, own))
      refuse_bare_number(json, "since_epoch");
    if (unit != TimeUnit{0}) return count_of(read_count(json, unit), own);
    // Seconds with a fraction get the same advice as whole ones.
    if (json.kind == Kind::fraction) from_epoch_millis(count_of(read_count(json, own), own));
    return millis(from_epoch_millis(read_int64(json)));
  }
  if (json.kind == Kind::array) return count_of(read_array(json, utc_offset), own);
  if (json.kind == Kind::object) return count_of(read_object(json, utc_offset), own);
  if (json.kind != Kind::string) throw_mismatch("a date", json);
  return count_of(parse_fine_date(read_text(json, scratch), utc_offset), own);
}

std::int64_t read_duration(const Token& json, const Rules& rules, TimeUnit own) {
  const TimeUnit stated = rules.form.unit;
  if (stated != TimeUnit{0} && is_count(json, stated))
    return count_of(read_count(json, stated), own);
  if (json.kind != Kind::fraction && is_count(json, own)) {
    if (rules.is_from_database && read_int64(json) != 0) refuse_bare_number(json, "counted_in");
    return read_int64(json);
  }
  const std::string_view text = json.kind == Kind::string ? json.text() : "";
  if (absl::Duration span;
      text.starts_with("PT") && text.size() < 100 &&
      absl::ParseDuration(absl::AsciiStrToLower(std::string{text.substr(2)}), &span)) {
    return span / absl::FromChrono(own);
  }
  const auto time = read_time_of_day(text);
  if (!time) throw_mismatch("a whole count of the member's unit, or a time of day", json);
  return *time / own;
}

void write_duration(std::int64_t count, TimeUnit own, TimeUnit stated, std::string& out) {
  if (stated == TimeUnit{0}) return write_number(count, out);
  const Nanos nanos = Nanos{count} * own.count();
  if (write_count(nanos, stated, out)) return;
  write_time_of_day(TimeUnit{count_of(nanos, TimeUnit{1})}, out);
}

void write_time_of_day(TimeUnit time, std::string& out) {
  if (time == TimeUnit::min()) throw_out_of_range();
  const std::chrono::hh_mm_ss clock{time};
  out += fmt::format(R"("{}{:02}:{:02}:{:02}.{:09}")", clock.is_negative() ? "-" : "",
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count());
}

void write_time(std::int64_t count, TimeUnit own, const Rules& rules, std::string& out) {
  const Nanos nanos = Nanos{count} * own.count();
  if (write_count(nanos, rules.form.unit, out)) return;
  if (own > one_milli && (count == INT64_MIN || count == INT64_MAX))
    return write_string(count < 0 ? "-infinity" : "infinity", out);
  const Duration utc_offset = own >= one_day ? Duration{0} : rules.utc_offset;
  if (rules.form.format != nullptr && write_formatted(nanos, rules.form.format, utc_offset, out))
    return;
  out += '"';
  if (own == one_milli && has_four_digit_year(timestamp(count))) {
    append_time(timestamp(count), out);
  } else {
    const absl::Time time = to_absl(nanos);
    if (absl::ToCivilYear(time, absl::UTCTimeZone()).year() > 9999) out += '+';
    out += absl::FormatTime(own >= one_day ? "%E4Y-%m-%d" : "%E4Y-%m-%dT%H:%M:%E*SZ", time,
                            absl::UTCTimeZone());
  }
  out += '"';
}

}  // namespace weir::detail::json
