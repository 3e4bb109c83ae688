#pragma once

#include "base/meter.hpp"
#include "base/pace.hpp"
#include "broker/async_calls.hpp"
#include "replica/purge_list.hpp"
#include "topics/connection.hpp"

namespace weir::detail {

/// The part of the coordinator that has the broker delete what is on the purge list.
class Purger {
 public:
  Purger(Connection& kafka, PurgeList& list, Meter& meter)
      : kafka_{kafka}, list_{list}, meter_{meter} {}

  void step(const broker::AsyncCalls& calls) {
    if (!chosen_at_) {
      if (list_.empty() || !pace_.try_begin(steady_now())) return;
      list_.choose();
      chosen_at_ = steady_now();
    }
    // With no fence, those commits may have been a zombie's, and the new owner still needs what
    // they cover. A later status that has come back shows that no plan had taken the tasks.
    const Config& config = kafka_.config;
    if (!config.exactly_once() && kafka_.lease_end.load() <= *chosen_at_ + config.session_timeout)
      return;
    chosen_at_.reset();
    calls.run([&kafka = kafka_, &list = list_] { return purge(kafka, list.take()); },
              [this](const std::optional<Failures>& failures) { report(failures.value()); });
  }

 private:
  using Failures = std::map<TopicPartition, broker::KafkaError>;

  static Failures purge(Connection& kafka, const broker::Offsets& offsets) try {
    return kafka.clients->admin().delete_records(offsets, std::chrono::seconds{5});
  } catch (const broker::KafkaError& error) {
    Failures failures;
    for (const auto& [place, offset] : offsets) failures.emplace(place, error);
    return failures;
  }

  /// Only space is at stake, so a failure stops nothing.
  void report(const Failures& failures) {
    pace_.rest_until(steady_now() + kafka_.config.purge_interval);
    for (const auto& [place, error] : failures) {
      list_.put_back(place);
      meter_.add(metric::purge_failures, {{"topic", place.topic}}, 1);
      if (!warning_.allows(system_now())) continue;
      kafka_.config.log.warning("{} grows until it can be trimmed: {}", place.topic, error.what());
    }
  }

  Connection& kafka_;
  PurgeList& list_;
  Meter& meter_;
  Pace pace_;
  std::optional<Instant> chosen_at_;
  Throttle warning_{std::chrono::minutes{10}};
};

}  // namespace weir::detail
