#include "cli/progress_bar.hpp"

#include <fmt/format.h>

#include <cstdio>

#include "base/log.hpp"
#include "base/meter.hpp"

namespace weir::detail {
namespace {

void write(const std::string& text) { static_cast<void>(std::fputs(text.c_str(), stderr)); }

double sum(const std::vector<Metric>& metrics, const MetricName& wanted) {
  double sum = 0;
  for (const Metric& each : metrics) {
    const auto kind = each.labels.find("kind");
    if (each.name == wanted.name && (kind == each.labels.end() || kind->second == "source")) {
      sum += each.value;
    }
  }
  return sum;
}

std::string draw(std::string_view work, double done, double left) {
  constexpr std::size_t width = 30;
  const double share = done / (done + left);
  return fmt::format("{} [{:-<{}}] {:3.0f}%, {:.0f} records left", work,
                     std::string(static_cast<std::size_t>(share * width), '#'), width, 100 * share,
                     left);
}

}  // namespace

std::jthread ProgressBar::follow(const Application& application) {
  return std::jthread{[this, &application](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(Duration{200}))
      update(application.metrics());
    show("");
  }};
}

void ProgressBar::update(const std::vector<Metric>& metrics) {
  constexpr double least_backlog = 10'000;
  const double read = sum(metrics, metric::records);
  const double lag = sum(metrics, metric::lag);
  if (const double left = sum(metrics, metric::to_restore); left > 0) {
    show(draw("restoring", sum(metrics, metric::restored), left));
  } else if (lag >= least_backlog) {
    show(draw("catching up", read - read_before_, lag));
  } else {
    read_before_ = read;
    show("");
  }
}

void ProgressBar::log(LogLevel level, std::string_view text) {
  const std::scoped_lock lock{mutex_};
  write((bar_.empty() ? "" : "\r\x1b[K") + log_line(level, {text}) + bar_);
}

void ProgressBar::show(const std::string& bar) {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(bar_, bar) != bar) write("\r\x1b[K" + bar);
}

}  // namespace weir::detail
