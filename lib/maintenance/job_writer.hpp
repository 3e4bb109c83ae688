#pragma once

#include "base/text.hpp"
#include "maintenance/deployment.hpp"
#include "topics/fencing.hpp"
#include "topics/kafka_transactions.hpp"

namespace weir::detail::maintenance {

/// The transactions of a reshard, a restore or an import. A second one fences the first.
class JobWriter {
 public:
  static std::string id(const Config& config) { return config.application_id + "-reshard"; }
  /// How long a transaction may stay open, well within its timeout.
  static Duration interval(const Config& config) { return config.transaction_timeout / 8; }

  JobWriter(Deployment& deployment, Tally& tally)
      : config_{deployment.config},
        channel_{config_,
                 deployment.blueprint,
                 *deployment.clients,
                 deployment.topics,
                 tally,
                 id(config_),
                 [this](bool) { check_may_wait(); }},
        transactions_{config_, deployment.clients->admin(), channel_, {}} {
    open_transactions(config_, channel_.producer(), broker::connect_timeout,
                      deployment.stop.has_stopped);
  }

  [[nodiscard]] KafkaTransactions& transactions() { return transactions_; }
  void commit_if_due() {
    if (open_for() > interval(config_)) transactions_.commit({});
  }

 private:
  [[nodiscard]] Instant::duration open_for() const {
    return steady_now() - transactions_.opened_at().value_or(Instant::max());
  }

  void check_may_wait() const {
    if (open_for() > config_.task_timeout)
      throw Error{"Kafka took no writes for " + format_duration(config_.task_timeout)};
  }

  const Config& config_;
  OutputChannel channel_;
  KafkaTransactions transactions_;
};

}  // namespace weir::detail::maintenance
