#pragma once

#include <fmt/core.h>

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/locked.hpp"
#include "base/task_id.hpp"
#include "weir/handlers.hpp"
#include "weir/time.hpp"

namespace weir::detail {

enum class LogFormat { text, json };

/// With the time and the level, as it goes to standard error.
std::string log_line(LogLevel level, const LogLine& line, LogFormat format = LogFormat::text);

/// While it lasts, the lines that this thread logs say what they are about. It keeps its arguments
/// by reference.
class LogScope {
 public:
  explicit LogScope(TaskId task, std::string_view node = {}) : task_{task}, fields_{{}, {}, node} {}
  /// Within the scope of a task, if there is one.
  explicit LogScope(const Failure& failure)
      : fields_{{}, {}, failure.node, failure.topic, failure.partition, failure.offset} {
    if (outer_ != nullptr) task_ = outer_->task_;
  }
  LogScope(const LogScope&) = delete;
  LogScope& operator=(const LogScope&) = delete;
  ~LogScope() { innermost() = outer_; }

 private:
  friend class Log;
  static const LogScope*& innermost();

  std::optional<TaskId> task_;
  LogLine fields_;
  const LogScope* outer_ = std::exchange(innermost(), this);
};

/// Safe to use from any thread. Every line is escaped, so users' text cannot forge another.
class Log {
 public:
  using Sink = std::function<void(LogLevel, const LogLine&)>;

  /// With no sink, lines go to standard error.
  explicit Log(LogLevel threshold = LogLevel::info, Sink sink = {},
               LogFormat format = LogFormat::text)
      : threshold_{threshold}, sink_{std::move(sink)}, format_{format} {}

  template <class... Args>
  void debug(fmt::format_string<Args...> format, Args&&... args) const {
    write(LogLevel::debug, format, fmt::make_format_args(args...));
  }
  template <class... Args>
  void info(fmt::format_string<Args...> format, Args&&... args) const {
    write(LogLevel::info, format, fmt::make_format_args(args...));
  }
  template <class... Args>
  void warning(fmt::format_string<Args...> format, Args&&... args) const {
    write(LogLevel::warning, format, fmt::make_format_args(args...));
  }
  template <class... Args>
  void error(fmt::format_string<Args...> format, Args&&... args) const {
    write(LogLevel::error, format, fmt::make_format_args(args...));
  }
  /// For what each task would say again.
  void warn_once(const std::string& text) const;

 private:
  using Said = Locked<std::set<std::string>>;

  void write(LogLevel level, fmt::string_view format, fmt::format_args args) const;

  LogLevel threshold_;
  Sink sink_;
  LogFormat format_;
  std::shared_ptr<Said> said_ = std::make_shared<Said>();
};

/// Gives one escaped line to `listener`, or with none to standard error. It does not throw.
void warn(const std::function<void(std::string_view)>& listener, std::string_view text);

/// Lets a repeating warning through at once, and then only once a period.
class Throttle {
 public:
  explicit Throttle(Duration period = std::chrono::seconds{30}) : period_{period} {}

  bool allows(Timestamp now) {
    if (now < next_) return false;
    next_ = now + period_;
    return true;
  }

 private:
  Duration period_;
  Timestamp next_ = Timestamp::min();
};

}  // namespace weir::detail
