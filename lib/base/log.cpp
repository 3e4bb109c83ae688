#include "base/log.hpp"

#include <array>
#include <cstdio>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "weir/detail/json_tokens.hpp"

namespace weir::detail {
namespace {

void write_to_standard_error(const std::string& line) {
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
}

}  // namespace

std::string log_line(LogLevel level, const LogLine& line, LogFormat format) {
  constexpr std::array names{"debug", "info", "warning", "error"};
  const std::string time = format_time(system_now());
  const char* name = names.at(static_cast<std::size_t>(level));
  if (format == LogFormat::text)
    return fmt::format("{} {}: {}\n", time, name, std::string_view{line});
  std::string out = fmt::format(R"({{"time":"{}","level":"{}")", time, name);
  for (const auto& [field, text] : {std::pair{"message", std::string_view{line}},
                                    {"task", line.task},
                                    {"node", line.node},
                                    {"topic", line.topic}}) {
    if (text.empty()) continue;
    json::write_name(field, out += ',');
    json::write_string(text, out);
  }
  if (line.partition >= 0) out += fmt::format(R"(,"partition":{})", line.partition);
  if (line.offset >= 0) out += fmt::format(R"(,"offset":{})", line.offset);
  return out + "}\n";
}

const LogScope*& LogScope::innermost() {
  thread_local const LogScope* scope = nullptr;
  return scope;
}

void Log::warn_once(const std::string& text) const {
  if (said_->lock()->insert(text).second) warning("{}", text);
}

void Log::write(LogLevel level, fmt::string_view format, fmt::format_args args) const {
  if (level < threshold_) return;
  const std::string text = printable(fmt::vformat(format, args));
  const LogScope* scope = LogScope::innermost();
  const std::string task = scope != nullptr && scope->task_ ? scope->task_->name() : "";
  LogLine line = scope != nullptr ? scope->fields_ : LogLine{};
  static_cast<std::string_view&>(line) = text;
  line.task = task;
  if (!sink_) return write_to_standard_error(log_line(level, line, format_));
  try {
    sink_(level, line);
  } catch (...) {
    constexpr const char* notice = "the log handler threw; the lines that it refuses come here";
    if (said_->lock()->insert(notice).second) {
      const std::string why =
          fmt::format("{}: {}", notice, printable(message_of(std::current_exception())));
      write_to_standard_error(log_line(LogLevel::error, {why}, format_));
    }
    write_to_standard_error(log_line(level, line, format_));
  }
}

void warn(const std::function<void(std::string_view)>& listener, std::string_view text) {
  Log::Sink sink;
  if (listener) sink = [&](LogLevel /*level*/, std::string_view line) { listener(line); };
  Log{LogLevel::warning, sink}.warning("{}", text);
}

}  // namespace weir::detail
