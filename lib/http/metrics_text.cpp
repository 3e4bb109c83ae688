#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <array>

#include "http/routes.hpp"

namespace weir::detail::http {

std::string metrics_text(const Application& application) {
  std::vector<prometheus::MetricFamily> families;
  for (const Metric& metric : application.metrics()) {
    if (families.empty() || families.back().name != metric.name) {
      using enum prometheus::MetricType;
      constexpr std::array types{Counter, Gauge, Histogram};
      families.push_back(
          {metric.name, metric.help, types.at(static_cast<std::size_t>(metric.kind))});
    }
    prometheus::ClientMetric& series = families.back().metric.emplace_back();
    for (const auto& [name, value] : metric.labels) series.label.push_back({name, value});
    series.counter.value = series.gauge.value = series.histogram.sample_sum = metric.value;
    for (const auto& [bound, count] : metric.buckets) {
      series.histogram.sample_count = static_cast<std::uint64_t>(count);
      series.histogram.bucket.push_back({series.histogram.sample_count, bound});
    }
  }
  return prometheus::TextSerializer{}.Serialize(families);
}

}  // namespace weir::detail::http
