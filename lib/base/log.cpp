#include "base/log.hpp"

#include <array>
#include <cstdio>

#include "base/clock.hpp"
#include "base/text.hpp"

namespace weir::detail {
namespace {

void write_to_standard_error(LogLevel level, std::string_view text) {
  const std::string line = log_line(level, text);
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
}

}  // namespace

std::string log_line(LogLevel level, std::string_view text) {
  constexpr std::array names{"debug", "info", "warning", "error"};
  return fmt::format("{} {}: {}\n", format_time(system_now()),
                     names.at(static_cast<std::size_t>(level)), text);
}

void Log::warn_once(const std::string& text) const {
  if (said_->lock()->insert(text).second) warning("{}", text);
}

void Log::write(LogLevel level, fmt::string_view format, fmt::format_args args) const {
  if (level < threshold_) return;
  const std::string text = printable(fmt::vformat(format, args));
  if (!sink_) return write_to_standard_error(level, text);
  try {
    sink_(level, text);
  } catch (...) {
    constexpr const char* notice = "the log handler threw; the lines that it refuses come here";
    if (said_->lock()->insert(notice).second) {
      write_to_standard_error(
          LogLevel::error,
          fmt::format("{}: {}", notice, printable(message_of(std::current_exception()))));
    }
    write_to_standard_error(level, text);
  }
}

void warn(const std::function<void(std::string_view)>& listener, std::string_view text) {
  Log::Sink sink;
  if (listener) sink = [&](LogLevel /*level*/, std::string_view line) { listener(line); };
  Log{LogLevel::warning, sink}.warning("{}", text);
}

}  // namespace weir::detail
