#include "actors/clients.hpp"

#include <algorithm>

#include "base/random_id.hpp"

namespace weir::detail {
namespace {

std::size_t queue_bytes(std::size_t budget, std::size_t partitions) {
  // librdkafka limits a queue's payload and its own bookkeeping apart, so each gets a half.
  return std::clamp<std::size_t>(budget / 2 / std::max<std::size_t>(partitions, 1), 256U << 10U,
                                 1U << 30U);
}

}  // namespace

Clients::Clients(const Config& config)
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
          1U << 20U, diagnostics_} {}

kafka::Properties Clients::properties(kafka::Properties given, std::string_view role,
                                      kafka::Properties defaults) const {
  given["bootstrap.servers"] = config_.bootstrap_servers;
  given["client.id"] = role.empty() ? member_name_ : fmt::format("{}-{}", member_name_, role);
  given.merge(defaults);
  given.merge(kafka::Properties{{"socket.nagle.disable", "true"},
                                {"socket.keepalive.enable", "true"},
                                {"reconnect.backoff.ms", "50"},
                                {"reconnect.backoff.max.ms", "1000"},
                                {"enable.metrics.push", "false"}});
  return given;
}

void Clients::open_consumers(std::size_t input_partitions, std::size_t changelog_partitions) {
  inputs_ = std::make_unique<kafka::Consumer>(
      properties(
          config_.clients.main_consumer, "input",
          {{"isolation.level", config_.read_committed ? "read_committed" : "read_uncommitted"},
           // These fetches never stop, so they are much of what an idle process costs.
           {"fetch.wait.max.ms", "100"}}),
      queue_bytes(config_.input_bytes, input_partitions), diagnostics_);
  if (changelog_partitions == 0) return;
  logs_ = std::make_unique<kafka::Consumer>(properties(config_.clients.restore_consumer, "restore",
                                                       {{"isolation.level", "read_committed"}}),
                                            queue_bytes(config_.input_bytes, changelog_partitions),
                                            diagnostics_);
}

std::shared_ptr<kafka::Handle> Clients::admin() {
  const std::scoped_lock lock{admin_mutex_};
  if (!admin_) {
    admin_ = std::make_shared<kafka::Handle>(kafka::Handle::Kind::consumer,
                                             properties(config_.clients.admin, "admin",
                                                        {{"isolation.level", "read_uncommitted"},
                                                         {"allow.auto.create.topics", "false"}}),
                                             diagnostics_);
  }
  return admin_;
}

kafka::GroupDescription Clients::describe_group() {
  const auto handle = admin();
  try {
    // Each failure leaves a new handle, which must be given the time for its handshakes.
    const std::chrono::seconds timeout{1 << std::min(describe_failures_.load(), 3)};
    auto description = kafka::describe_group(*handle, config_.application_id, timeout);
    describe_failures_ = 0;
    return description;
  } catch (const kafka::KafkaError&) {
    ++describe_failures_;
    // librdkafka can cling to a coordinator that has moved; a new handle does not.
    const std::scoped_lock lock{admin_mutex_};
    if (admin_ == handle) admin_.reset();
    throw;
  }
}

std::unique_ptr<kafka::Producer> Clients::make_producer(
    std::string_view role, kafka::Properties defaults,
    const std::optional<std::string>& transactional_id, const kafka::Properties& fixed) {
  defaults.try_emplace("allow.auto.create.topics", "false");
  kafka::Properties given = properties(config_.clients.producer, role, std::move(defaults));
  for (const auto& [name, value] : fixed) given[name] = value;
  return std::make_unique<kafka::Producer>(std::move(given), diagnostics_, transactional_id);
}

}  // namespace weir::detail
