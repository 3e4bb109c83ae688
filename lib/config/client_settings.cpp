#include "config/client_settings.hpp"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "config/client_properties.hpp"

namespace weir::detail {
namespace {

constexpr std::string_view java_only =
    "buffered.records.per.partition built.in.metrics.version config.providers "
    "default.api.timeout.ms default.client.supplier default.dsl.store default.key.serde "
    "default.list.key.serde.inner default.list.key.serde.type default.list.value.serde.inner "
    "default.list.value.serde.type default.timestamp.extractor default.value.serde "
    "dsl.store.format dsl.store.suppliers.class enable.metrics.push "
    "ensure.explicit.internal.resource.naming group.protocol interceptor.classes key.deserializer "
    "key.serializer log.summary.interval.ms max.block.ms max.poll.interval.ms max.poll.records "
    "metadata.recovery.rebootstrap.trigger.ms metadata.recovery.strategy metric.reporters "
    "metrics.num.samples metrics.recording.level partitioner.class "
    "poll.ms probing.rebalance.interval.ms processing.exception.handler.global.enabled "
    "processor.wrapper.class rack.aware.assignment.non_overlap_cost rack.aware.assignment.strategy "
    "rack.aware.assignment.traffic_cost receive.buffer.bytes retries "
    "rocksdb.config.setter schema.registry.url send.buffer.bytes ssl.enabled.protocols "
    "ssl.protocol "
    "state.cleanup.dir.max.age.ms task.assignor.class upgrade.from "
    "value.deserializer value.serializer window.size.ms windowed.inner.class.serde "
    "windowstore.changelog.additional.retention.ms";

/// The guarantees rest on these.
constexpr std::string_view reserved =
    "enable.auto.commit enable.auto.offset.store enable.idempotence enable.partition.eof "
    "delivery.report.only.error group.id group.instance.id partition.assignment.strategy "
    "partitioner transactional.id";

constexpr std::string_view topic_keys =
    "cleanup.policy compression.type delete.retention.ms file.delete.delay.ms flush.messages "
    "flush.ms index.interval.bytes local.retention.bytes local.retention.ms max.compaction.lag.ms "
    "max.message.bytes message.timestamp.after.max.ms message.timestamp.before.max.ms "
    "message.timestamp.type min.cleanable.dirty.ratio min.compaction.lag.ms min.insync.replicas "
    "retention.bytes retention.ms segment.bytes segment.index.bytes segment.jitter.ms segment.ms "
    "unclean.leader.election.enable";

std::vector<std::string> words(std::string_view list) {
  return absl::StrSplit(std::string{list}, ' ');
}

bool has_word(std::string_view list, std::string_view word) {
  return std::ranges::count(words(list), word) > 0;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (c == to[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

[[noreturn]] void refuse_unknown(std::string_view prefix, std::string_view name) {
  std::vector<std::string> known = own_keys();
  for (std::string& key : librdkafka::property_names()) known.push_back(std::move(key));
  for (const std::string& key : words(topic_keys)) known.push_back("topic." + key);
  const std::string nearest = std::ranges::min(
      known, {}, [&](const std::string& key) { return edit_distance(name.substr(0, 200), key); });
  throw UsageError{fmt::format("unknown setting {}; did you mean '{}{}'?",
                               in_quotes(fmt::format("{}{}", prefix, name)), prefix, nearest)};
}

std::string jaas_option(const std::string& jaas, std::string_view name) {
  std::size_t at = jaas.find(name);
  if (at != std::string::npos) at = jaas.find_first_not_of(" \t=", at + name.size());
  if (at != std::string::npos && (jaas[at] == '"' || jaas[at] == '\'')) {
    std::string value;
    for (std::size_t i = at + 1; i < jaas.size(); ++i) {
      if (jaas[i] == jaas[at]) return value;
      if (jaas[i] == '\\' && i + 1 < jaas.size()) ++i;
      value += jaas[i];
    }
  }
  throw UsageError{fmt::format(
      "sasl.jaas.config has no quoted {}; use librdkafka's sasl.* settings instead", name)};
}

/// Java's client settings under librdkafka's names.
Properties translate(const std::string& name, const std::string& value) {
  if (name == "sasl.jaas.config") {
    return {{"sasl.username", jaas_option(value, "username")},
            {"sasl.password", jaas_option(value, "password")}};
  }
  if (name == "max.request.size") return {{"message.max.bytes", value}};
  if (name == "fetch.max.wait.ms") return {{"fetch.wait.max.ms", value}};
  if (name == "ssl.endpoint.identification.algorithm" && value.empty()) return {{name, "none"}};
  if (name.starts_with("ssl.truststore.")) {
    throw UsageError{name + " is for Java; export the certificates as PEM and set ssl.ca.location"};
  }
  // Blanks at the end of a line are easy to miss, and only a secret can mean them.
  return {{name, librdkafka::is_secret(name) ? value : std::string{trim(value)}}};
}

void pass_through(const std::string& key, const std::string& value, std::string_view prefix,
                  const std::vector<Properties*>& clients, const Log& log) {
  const std::string name = key.substr(prefix.size());
  if (has_word(java_only, name) || name.starts_with("client.tag.") || name == "auto.offset.reset" ||
      name == "isolation.level" ||
      (name == "client.dns.lookup" && !librdkafka::is_property(name))) {
    return log.warning("the setting {} is ignored: it means something only to Java", key);
  }
  if ((name == "enable.idempotence" && trim(value) == "true") ||
      (name == "enable.auto.commit" && trim(value) == "false"))
    return;
  if (has_word(reserved, name) || (name == "acks" && value != "all" && value != "-1")) {
    throw UsageError{key + " cannot be changed: Weir's guarantees rest on it"};
  }
  for (const auto& [property, text] : translate(name, value)) {
    if (!librdkafka::is_property(property)) refuse_unknown(prefix, property);
    if (const auto problem = librdkafka::check_property(property, text)) {
      throw UsageError{fmt::format("{} is wrong: {}", key, *problem)};
    }
    for (Properties* client : clients) (*client)[property] = text;
  }
}

}  // namespace

void apply_client_settings(const Properties& given, Config& config) {
  auto& [producer, main_consumer, restore_consumer, admin] = config.clients;
  // From the widest to the narrowest, which wins.
  const std::vector<std::pair<std::string_view, std::vector<Properties*>>> scopes{
      {"", {&producer, &main_consumer, &restore_consumer, &admin}},
      {"consumer.", {&main_consumer, &restore_consumer}},
      {"main.consumer.", {&main_consumer}},
      {"global.consumer.", {&restore_consumer}},
      {"restore.consumer.", {&restore_consumer}},
      {"producer.", {&producer}},
      {"admin.", {&admin}}};
  const auto prefix_of = [&](const std::string& key) {
    std::string_view longest;
    for (const auto& scope : scopes) {
      if (key.starts_with(scope.first)) longest = scope.first;
    }
    return longest;
  };
  constexpr std::string_view topic_prefix = "topic.";
  for (const auto& [prefix, clients] : scopes) {
    for (const auto& [key, value] : given) {
      if (prefix_of(key) != prefix) continue;
      if (key.starts_with(topic_prefix) && !librdkafka::is_property(key)) {
        // Brokers differ in the topic settings that they know, so the broker checks these.
        config.topic_settings[key.substr(topic_prefix.size())] = trim(value);
      } else {
        pass_through(key, value, prefix, clients, config.log);
      }
    }
  }
  if (const auto timeout = producer.find("transaction.timeout.ms"); timeout != producer.end()) {
    config.transaction_timeout = Duration{parse_number<std::int64_t>(timeout->second).value_or(0)};
  }
  config.compresses = std::ranges::any_of(producer, [](const auto& property) {
    return (property.first == "compression.type" || property.first == "compression.codec") &&
           property.second != "none";
  });
  if (const auto limit = producer.find("message.max.bytes"); limit != producer.end()) {
    config.max_record_bytes =
        parse_number<std::size_t>(limit->second).value_or(config.max_record_bytes);
  }
}

}  // namespace weir::detail
