#include "base/text.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <simdjson.h>

#include <array>
#include <atomic>

namespace weir::detail {

namespace {

/// A serde has no settings to ask.
std::atomic<int> revelations = 0;

}  // namespace

bool is_utf8(std::string_view bytes) {
  // The library takes longer to begin than a short word takes to read.
  constexpr std::size_t short_word = 24;
  return (bytes.size() <= short_word && std::ranges::all_of(bytes, absl::ascii_isascii)) ||
         simdjson::validate_utf8(bytes.data(), bytes.size());
}

std::string printable(std::string_view bytes) {
  if (std::ranges::all_of(bytes, absl::ascii_isprint)) return std::string{bytes};
  const bool keep_high_bytes = is_utf8(bytes);
  std::string text;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '\n') {
      text += "\\n";
    } else if (c == '\t') {
      text += "\\t";
    } else if (byte < 0x20 || byte == 0x7f || (byte > 0x7f && !keep_high_bytes)) {
      text += fmt::format("\\x{:02x}", byte);
    } else {
      text += c;
    }
  }
  return text;
}

std::string in_quotes(std::string_view bytes) {
  constexpr std::size_t longest = 120;
  if (bytes.size() <= longest) return "'" + printable(bytes) + "'";
  std::size_t cut = longest;
  while (cut > longest - 3 && (static_cast<unsigned char>(bytes[cut]) & 0xc0U) == 0x80) --cut;
  return fmt::format("'{}...' ({} bytes)", printable(bytes.substr(0, cut)), bytes.size());
}

std::string concealed(std::string_view bytes) {
  return revelations > 0 ? in_quotes(bytes) : fmt::format("<{} bytes>", bytes.size());
}

std::shared_ptr<void> reveal_records() {
  ++revelations;
  return {nullptr, [](void*) { --revelations; }};
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n\f";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string format_duration(Duration duration) {
  constexpr std::array<std::pair<std::int64_t, std::string_view>, 5> units{
      {{86'400'000, "d"}, {3'600'000, "h"}, {60'000, "m"}, {1000, "s"}, {1, "ms"}}};
  std::int64_t rest = duration.count();
  if (rest <= 0) return fmt::format("{}ms", rest);
  std::string text;
  for (const auto& [length, name] : units) {
    if (rest < length) continue;
    text += fmt::format("{}{}{}", text.empty() ? "" : " ", rest / length, name);
    rest %= length;
  }
  return text;
}

bool has_four_digit_year(Timestamp time) {
  using namespace std::chrono;
  return time >= sys_days{year{0} / 1 / 1} && time < sys_days{year{10'000} / 1 / 1};
}

void append_time(Timestamp time, std::string& out) {
  using namespace std::chrono;
  if (!has_four_digit_year(time)) {
    out += std::to_string(time.time_since_epoch().count());
    return;
  }
  const auto midnight = floor<days>(time);
  const year_month_day date{midnight};
  const auto millis = static_cast<unsigned>((time - midnight).count());
  // By hand, since each time in a JSON record comes through here.
  auto text = std::to_array("0000-00-00T00:00:00.000Z");
  const auto put = [&](std::size_t place, unsigned two_digits) {
    text[place] = static_cast<char>('0' + (two_digits / 10));
    text[place + 1] = static_cast<char>('0' + (two_digits % 10));
  };
  put(0, static_cast<unsigned>(int{date.year()}) / 100);
  put(2, static_cast<unsigned>(int{date.year()}) % 100);
  put(5, unsigned{date.month()});
  put(8, unsigned{date.day()});
  put(11, millis / 3'600'000);
  put(14, millis / 60'000 % 60);
  put(17, millis / 1000 % 60);
  put(20, millis / 10 % 100);
  put(21, millis % 100);
  if (millis % 1000 == 0) text[19] = 'Z';
  out.append(text.data(), millis % 1000 == 0 ? 20 : 24);
}

std::string format_time(Timestamp time) {
  std::string text;
  append_time(time, text);
  return text;
}

std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

}  // namespace weir::detail
