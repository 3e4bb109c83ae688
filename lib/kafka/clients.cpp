#include "kafka/clients.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "config/key_stores.hpp"
#include "kafka/native.hpp"
#include "kafka/producer.hpp"

namespace weir::detail::kafka {
namespace {

std::size_t queue_bytes(std::size_t budget, std::size_t partitions) {
  // librdkafka limits a queue's payload and its own bookkeeping apart, so each gets a half.
  return std::clamp<std::size_t>(budget / 2 / std::max<std::size_t>(partitions, 1), 256U << 10U,
                                 1U << 30U);
}

void drop_missing_files(Properties& properties, const Log& log) {
  std::erase_if(properties, [&](const auto& each) {
    const auto& [name, path] = each;
    if (!name.starts_with("ssl.") || !name.ends_with(".location") || path.empty() ||
        path == "probe" || access(path.c_str(), F_OK) == 0)
      return false;
    log.warn_once(fmt::format("{} names {}, which a start will need", name, in_quotes(path)));
    return true;
  });
}

}  // namespace

void check_clients(Config config) {
  auto& [producer, main_consumer, restore_consumer, admin] = config.clients;
  for (Properties* client : {&producer, &main_consumer, &restore_consumer, &admin}) {
    drop_missing_files(*client, config.log);
    client->erase("metadata.broker.list");
    // Either would log in as soon as the client is made.
    (*client)["sasl.kerberos.min.time.before.relogin"] = "0";
    const auto url = client->find("sasl.oauthbearer.token.endpoint.url");
    if (url != client->end()) url->second = "file:///dev/null";
  }
  config.bootstrap_servers.clear();
  config.handlers.on_token_needed = {};
  config.log = Log{LogLevel::error};
  KafkaClients clients{config};
  clients.open_consumers(1, 1);
  clients.admin().open();
  clients.make_producer({"check", {}});
  clients.make_producer({"check", {}, "check"});
}

KafkaClients::KafkaClients(const Config& config)
    : config_{config},
      member_name_{fmt::format("{}-{:016x}", config.client_id, random_id())},
      services_{Diagnostics{config.log},
                config.handlers.on_token_needed
                    ? std::make_shared<Tokens>(config.handlers.on_token_needed)
                    : nullptr},
      given_{open_key_stores(config.clients, config.log)},
      group_{
          properties(given_.main_consumer, "",
                     {{"session.timeout.ms", std::to_string(config.session_timeout.count())},
                      {"heartbeat.interval.ms", std::to_string(config.heartbeat_interval.count())},
                      // Also how long a rebalance waits for a member that has stopped answering.
                      {"max.poll.interval.ms", std::to_string(std::max<std::int64_t>(
                                                   config.session_timeout.count(), 60'000))}}),
          config.application_id, services_},
      coordination_{
          properties(given_.restore_consumer, "coordination-reader",
                     {{"isolation.level", "read_committed"}, {"fetch.wait.max.ms", "250"}}),
          1U << 20U, services_},
      admin_{properties(
                 given_.admin, "admin",
                 {{"isolation.level", "read_uncommitted"}, {"allow.auto.create.topics", "false"}}),
             services_} {}

Properties KafkaClients::properties(Properties given, std::string_view role,
                                    Properties defaults) const {
  given["bootstrap.servers"] = config_.bootstrap_servers;
  given["client.id"] = role.empty() ? member_name_ : fmt::format("{}-{}", member_name_, role);
  given.merge(defaults);
  // Java allows less. A broker sends at least one batch either way.
  if (const auto fetch = given.find("fetch.max.bytes"); fetch != given.end()) {
    const std::string largest = given.try_emplace("message.max.bytes", "1000000").first->second;
    if (parse_number<std::int64_t>(fetch->second) < parse_number<std::int64_t>(largest))
      fetch->second = largest;
  }
  given.merge(Properties{{"socket.nagle.disable", "true"},
                         {"socket.keepalive.enable", "true"},
                         // A new client waits half of this before its second connection.
                         {"reconnect.backoff.ms", "20"},
                         {"reconnect.backoff.max.ms", "1000"},
                         {"enable.metrics.push", "false"}});
  return given;
}

void KafkaClients::open_consumers(std::size_t input_partitions, std::size_t changelog_partitions) {
  inputs_ = std::make_unique<ConsumerClient>(
      properties(
          given_.main_consumer, "input",
          {{"isolation.level", config_.read_committed ? "read_committed" : "read_uncommitted"},
           // These fetches never stop and name every partition, so they are much of what an idle
           // process costs. A record ends the wait, but a reader that starts must sit it out.
           {"fetch.wait.max.ms",
            std::to_string(std::clamp<std::size_t>(input_partitions / 2, 100, 500))}}),
      queue_bytes(config_.input_bytes, input_partitions), services_);
  if (changelog_partitions == 0) return;
  logs_ = std::make_unique<ConsumerClient>(
      properties(given_.restore_consumer, "restore", {{"isolation.level", "read_committed"}}),
      queue_bytes(config_.input_bytes, changelog_partitions), services_);
}

std::unique_ptr<Consumer> KafkaClients::make_sampler(Reads reads) {
  Properties chosen =
      properties(reads == Reads::inputs ? given_.main_consumer : given_.restore_consumer, "sampler",
                 {{"isolation.level", "read_committed"}});
  // Each reader that starts waits for the fetch in flight.
  chosen["fetch.wait.max.ms"] = "5";
  return std::make_unique<ConsumerClient>(std::move(chosen), 128U << 10U, services_);
}

std::unique_ptr<Producer> KafkaClients::make_producer(ProducerOptions options) {
  options.defaults.try_emplace("allow.auto.create.topics", "false");
  options.fixed.merge(properties(given_.producer, options.role, options.defaults));
  return std::make_unique<ProducerClient>(options.fixed, services_, options.transactional_id);
}

}  // namespace weir::detail::kafka
