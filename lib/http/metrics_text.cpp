#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "http/routes.hpp"

namespace weir::detail::http {

std::string metrics_text(const Application& application) {
  std::vector<prometheus::MetricFamily> families;
  for (const Metric& metric : application.metrics()) {
    if (families.empty() || families.back().name != metric.name) {
      const bool is_counter = metric.kind == Metric::Kind::counter;
      families.push_back(
          {metric.name, metric.help,
           is_counter ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge});
    }
    prometheus::ClientMetric& series = families.back().metric.emplace_back();
    for (const auto& [name, value] : metric.labels) series.label.push_back({name, value});
    series.counter.value = series.gauge.value = metric.value;
  }
  return prometheus::TextSerializer{}.Serialize(families);
}

}  // namespace weir::detail::http
