#include "kafka/clients.hpp"

#include <algorithm>

#include "kafka/producer.hpp"

namespace weir::detail::kafka {
namespace {

std::size_t queue_bytes(std::size_t budget, std::size_t partitions) {
  // librdkafka limits a queue's payload and its own bookkeeping apart, so each gets a half.
  return std::clamp<std::size_t>(budget / 2 / std::max<std::size_t>(partitions, 1), 256U << 10U,
                                 1U << 30U);
}

}  // namespace

KafkaClients::KafkaClients(const Config& config)
    : config_{config},
      member_name_{fmt::format("{}-{:016x}", config.client_id, random_id())},
      diagnostics_{config.log},
      group_{
          properties(config.clients.main_consumer, "",
                     {{"session.timeout.ms", std::to_string(config.session_timeout.count())},
                      {"heartbeat.interval.ms", std::to_string(config.heartbeat_interval.count())},
                      // Also how long a rebalance waits for a member that has stopped answering.
                      {"max.poll.interval.ms", std::to_string(std::max<std::int64_t>(
                                                   config.session_timeout.count(), 60'000))}}),
          config.application_id, diagnostics_},
      coordination_{
          properties(config.clients.restore_consumer, "coordination-reader",
                     {{"isolation.level", "read_committed"}, {"fetch.wait.max.ms", "250"}}),
          1U << 20U, diagnostics_},
      admin_{properties(
                 config.clients.admin, "admin",
                 {{"isolation.level", "read_uncommitted"}, {"allow.auto.create.topics", "false"}}),
             diagnostics_} {}

Properties KafkaClients::properties(Properties given, std::string_view role,
                                    Properties defaults) const {
  given["bootstrap.servers"] = config_.bootstrap_servers;
  given["client.id"] = role.empty() ? member_name_ : fmt::format("{}-{}", member_name_, role);
  given.merge(defaults);
  given.merge(Properties{{"socket.nagle.disable", "true"},
                         {"socket.keepalive.enable", "true"},
                         {"reconnect.backoff.ms", "50"},
                         {"reconnect.backoff.max.ms", "1000"},
                         {"enable.metrics.push", "false"}});
  return given;
}

void KafkaClients::open_consumers(std::size_t input_partitions, std::size_t changelog_partitions) {
  inputs_ = std::make_unique<ConsumerClient>(
      properties(
          config_.clients.main_consumer, "input",
          {{"isolation.level", config_.read_committed ? "read_committed" : "read_uncommitted"},
           // These fetches never stop, so they are much of what an idle process costs.
           {"fetch.wait.max.ms", "100"}}),
      queue_bytes(config_.input_bytes, input_partitions), diagnostics_);
  if (changelog_partitions == 0) return;
  logs_ = std::make_unique<ConsumerClient>(properties(config_.clients.restore_consumer, "restore",
                                                      {{"isolation.level", "read_committed"}}),
                                           queue_bytes(config_.input_bytes, changelog_partitions),
                                           diagnostics_);
}

std::unique_ptr<Producer> KafkaClients::make_producer(ProducerOptions options) {
  options.defaults.try_emplace("allow.auto.create.topics", "false");
  options.fixed.merge(properties(config_.clients.producer, options.role, options.defaults));
  return std::make_unique<ProducerClient>(options.fixed, diagnostics_, options.transactional_id);
}

}  // namespace weir::detail::kafka
