#include "base/log.hpp"

#include <array>
#include <cstdio>

#include "base/clock.hpp"
#include "base/text.hpp"

namespace weir::detail {

std::string log_line(LogLevel level, std::string_view text) {
  constexpr std::array names{"debug", "info", "warning", "error"};
  return fmt::format("{} {}: {}\n", format_time(system_now()),
                     names.at(static_cast<std::size_t>(level)), text);
}

void Log::write(LogLevel level, fmt::string_view format, fmt::format_args args) const {
  if (level < threshold_) return;
  const std::string text = printable(fmt::vformat(format, args));
  if (sink_) return sink_(level, text);
  const std::string line = log_line(level, text);
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
}

void warn(const std::function<void(std::string_view)>& listener, std::string_view text) {
  listener ? listener(printable(text)) : Log{}.warning("{}", text);
}

}  // namespace weir::detail
