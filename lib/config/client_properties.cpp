#include "config/client_properties.hpp"

#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <array>
#include <memory>
#include <ranges>

#include "base/text.hpp"

namespace weir::detail::librdkafka {
namespace {

using Conf = std::unique_ptr<rd_kafka_conf_t, decltype(&rd_kafka_conf_destroy)>;
using Text = std::array<char, 512>;

Conf make_conf() { return {rd_kafka_conf_new(), rd_kafka_conf_destroy}; }

rd_kafka_conf_res_t try_setting(const std::string& name, const std::string& value, Text& problem) {
  return rd_kafka_conf_set(make_conf().get(), name.c_str(), value.c_str(), problem.data(),
                           problem.size());
}

}  // namespace

std::vector<std::string> property_names() {
  // A dump has only those with a default.
  std::vector<std::string> names{"acks",
                                 "compression.type",
                                 "delivery.timeout.ms",
                                 "linger.ms",
                                 "max.partition.fetch.bytes",
                                 "sasl.mechanism",
                                 "sasl.oauthbearer.client.id",
                                 "sasl.oauthbearer.client.secret",
                                 "sasl.oauthbearer.token.endpoint.url",
                                 "sasl.password",
                                 "sasl.username",
                                 "ssl.ca.location",
                                 "ssl.certificate.location",
                                 "ssl.key.location",
                                 "ssl.key.password",
                                 "ssl.keystore.location",
                                 "ssl.keystore.password",
                                 "ssl.truststore.location",
                                 "ssl.truststore.password"};
  const auto add = [&](auto dump, auto* conf) {
    std::size_t count = 0;
    const char** pairs = dump(conf, &count);
    for (std::size_t at = 0; at < count; at += 2) names.emplace_back(pairs[at]);
    rd_kafka_conf_dump_free(pairs, count);
  };
  add(rd_kafka_conf_dump, make_conf().get());
  rd_kafka_topic_conf_t* of_topics = rd_kafka_topic_conf_new();
  add(rd_kafka_topic_conf_dump, of_topics);
  rd_kafka_topic_conf_destroy(of_topics);
  return names;
}

bool is_property(const std::string& name) {
  // librdkafka would take this prefix off, and find a client's setting.
  if (name.starts_with("topic.") && !name.starts_with("topic.metadata.")) return false;
  Text problem{};
  return try_setting(name, "", problem) != RD_KAFKA_CONF_UNKNOWN;
}

std::int64_t nearest_in_range(const std::string& name, std::int64_t number) {
  // No call gives the range, so this searches from a value that each such property takes.
  const std::int64_t taken = name == "compression.level" ? 0 : 1000;
  const std::int64_t distance = std::clamp<std::int64_t>(number, INT32_MIN, INT32_MAX) - taken;
  const auto value_at = [&](std::int64_t step) { return taken + (distance < 0 ? -step : step); };
  const auto steps = std::views::iota(std::int64_t{0}, std::abs(distance) + 1);
  const auto refused = std::ranges::partition_point(steps, [&](std::int64_t step) {
    return !check_property(name, std::to_string(value_at(step)));
  });
  return value_at(*refused - 1);
}

bool is_secret(std::string_view name) {
  for (const std::string_view part : {"password", "secret", "passphrase", ".key", ".config"}) {
    if (name.find(part) != std::string_view::npos) return true;
  }
  return false;
}

std::optional<std::string> check_property(const std::string& name, const std::string& value) {
  Text problem{};
  if (try_setting(name, value, problem) == RD_KAFKA_CONF_OK) return std::nullopt;
  return is_secret(name) ? "librdkafka refuses its value" : std::string{trim(problem.data())};
}

}  // namespace weir::detail::librdkafka
