#pragma once

#include "base/meter.hpp"
#include "base/pace.hpp"
#include "broker/async_calls.hpp"
#include "config/config.hpp"
#include "replica/purge_list.hpp"

namespace weir::detail {

/// The part of the coordinator that has the broker delete what is on the purge list.
class Purger {
 public:
  Purger(const Config& config, broker::Admin& admin, PurgeList& list, Meter& meter)
      : config_{config}, admin_{admin}, list_{list}, meter_{meter} {}

  void step(const broker::AsyncCalls& calls) {
    if (list_.empty() || !pace_.try_begin(steady_now())) return;
    calls.run([&admin = admin_, &list = list_] { return purge(admin, list.take()); },
              [this](const std::optional<Failures>& failures) { report(failures.value()); });
  }

 private:
  using Failures = std::map<TopicPartition, broker::KafkaError>;

  static Failures purge(broker::Admin& admin, const broker::Offsets& offsets) try {
    return admin.delete_records(offsets, std::chrono::seconds{5});
  } catch (const broker::KafkaError& error) {
    Failures failures;
    for (const auto& [place, offset] : offsets) failures.emplace(place, error);
    return failures;
  }

  /// Only space is at stake, so a failure stops nothing.
  void report(const Failures& failures) {
    pace_.rest_until(steady_now() + config_.purge_interval);
    for (const auto& [place, error] : failures) {
      list_.put_back(place);
      meter_.add(metric::purge_failures, {{"topic", place.topic}}, 1);
      if (!warning_.allows(system_now())) continue;
      config_.log.warning("{} grows until it can be trimmed: {}", place.topic, error.what());
    }
  }

  const Config& config_;
  broker::Admin& admin_;
  PurgeList& list_;
  Meter& meter_;
  Pace pace_;
  Throttle warning_{std::chrono::minutes{10}};
};

}  // namespace weir::detail
