#include "base/log.hpp"

#include <array>
#include <cstdio>

#include "base/clock.hpp"
#include "base/text.hpp"

namespace weir::detail {

void Log::write(LogLevel level, fmt::string_view format, fmt::format_args args) const {
  if (level < threshold_) return;
  const std::string text = printable(fmt::vformat(format, args));
  if (sink_) return sink_(level, text);
  constexpr std::array names{"debug", "info", "warning", "error"};
  const std::string line = fmt::format("{} {}: {}\n", format_time(system_now()),
                                       names.at(static_cast<std::size_t>(level)), text);
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
}

}  // namespace weir::detail
