#include "base/meter.hpp"

#include <limits>

namespace weir::detail {

Meter::Series& Meter::find(const MetricName& metric, const Labels& labels, Metric::Kind kind) {
  Series& series = series_[{std::string{metric.name}, labels}];
  series.kind = kind;
  series.help = metric.help;
  return series;
}

void Meter::add(const MetricName& counter, const Labels& labels, double amount) {
  const std::scoped_lock lock{mutex_};
  find(counter, labels, Metric::Kind::counter).value += amount;
}

void Meter::add(const MetricName& histogram, const Labels& labels, Histogram& values) {
  const std::scoped_lock lock{mutex_};
  Series& series = find(histogram, labels, Metric::Kind::histogram);
  series.value += std::exchange(values.sum, 0);
  series.buckets.resize(values.counts.size(), {std::numeric_limits<double>::infinity()});
  std::int64_t count = 0;
  for (std::size_t index = 0; index < values.counts.size(); ++index) {
    if (index < values.bounds.size()) series.buckets[index].bound = values.bounds[index];
    series.buckets[index].count += count += std::exchange(values.counts[index], 0);
  }
}

void Meter::set(const MetricName& gauge, const Labels& labels, double value, const void* owner) {
  const std::scoped_lock lock{mutex_};
  Series& series = find(gauge, labels, Metric::Kind::gauge);
  series.value = value;
  if (std::exchange(series.owner, owner) != owner) gauges_[owner].emplace_back(gauge.name, labels);
}

void Meter::forget(const void* owner) {
  const std::scoped_lock lock{mutex_};
  const auto owned = gauges_.extract(owner);
  if (!owned) return;
  for (const Key& key : owned.mapped()) {
    const auto series = series_.find(key);
    if (series != series_.end() && series->second.owner == owner) series_.erase(series);
  }
}

std::vector<Metric> Meter::read() const {
  const std::scoped_lock lock{mutex_};
  std::vector<Metric> metrics;
  metrics.reserve(series_.size());
  for (const auto& [key, each] : series_) {
    metrics.push_back(
        {key.first, key.second, each.value, each.kind, std::string{each.help}, each.buckets});
  }
  return metrics;
}

}  // namespace weir::detail
