#include "config/client_settings.hpp"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "config/client_properties.hpp"
#include "config/java_keys.hpp"
#include "config/java_login.hpp"
#include "config/key_stores.hpp"

namespace weir::detail {
namespace {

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

std::string nearest_key(std::string_view name) {
  std::vector<std::string> known = own_keys();
  for (std::string& key : librdkafka::property_names()) known.push_back(std::move(key));
  for (const std::string& key : topic_keys()) known.push_back("topic." + key);
  return std::ranges::min(
      known, {}, [&](const std::string& key) { return edit_distance(name.substr(0, 200), key); });
}

/// Whether an unknown key is more likely the program's own than a slip. One about security never
/// is.
bool is_programs_own(const std::string& key) {
  std::string plain = absl::AsciiStrToLower(key);
  std::ranges::replace_if(plain, [](char c) { return c == '_' || c == '-'; }, '.');
  for (const char* start : {"ssl.", "sasl.", "security."}) {
    if (plain.starts_with(start)) return false;
  }
  const std::string nearest = nearest_key(plain);
  const std::size_t distance = edit_distance(plain.substr(0, 200), nearest);
  // A unit is easily left off the end.
  return distance > std::min<std::size_t>(3, nearest.size() / 4) && nearest != plain + ".bytes";
}

[[noreturn]] void refuse_unknown(std::string_view prefix, std::string_view name) {
  const std::string nearest = nearest_key(name);
  const std::string given = in_quotes(fmt::format("{}{}", prefix, name));
  // The application's own keys take no client's prefix.
  if (!librdkafka::is_property(nearest)) prefix = "";
  throw UsageError{fmt::format("unknown setting {}; did you mean '{}{}'? If not, remove it", given,
                               prefix, nearest)};
}

/// One of Java's settings under librdkafka's names.
GivenSettings translate(std::string_view prefix, const GivenSetting& given, const Config& config) {
  GivenSettings settings{{given.key.substr(prefix.size()), given}};
  translate_login(settings, static_cast<bool>(config.handlers.on_token_needed));
  rename(settings, "max.request.size", "message.max.bytes");
  rename(settings, "fetch.max.wait.ms", "fetch.wait.max.ms");
  const auto check = settings.find("ssl.endpoint.identification.algorithm");
  if (check != settings.end() && trim(given.value).empty()) check->second.value = "none";
  return settings;
}

/// Java has a level for each codec.
void choose_compression_level(GivenSettings& settings) {
  const auto codec = settings.find("compression.type");
  for (const std::string name : {"gzip", "lz4", "zstd"}) {
    auto level = take(settings, fmt::format("compression.{}.level", name));
    if (level && codec != settings.end() && trim(codec->second.value) == name)
      settings.try_emplace("compression.level", std::move(*level));
  }
}

/// librdkafka puts the two in its request as they are.
void urlencode_credentials(GivenSettings& settings) {
  const auto wanted = take(settings, "sasl.oauthbearer.header.urlencode");
  if (!wanted || absl::AsciiStrToLower(std::string{trim(wanted->value)}) != "true") return;
  for (auto& [name, given] : settings) {
    if (name != "sasl.oauthbearer.client.id" && name != "sasl.oauthbearer.client.secret") continue;
    std::string encoded;
    for (const char c : trim(given.value)) {
      const bool is_plain =
          absl::ascii_isalnum(c) || std::string_view{"-_.*"}.find(c) != std::string_view::npos;
      encoded += is_plain ? std::string{c} : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
    given.value = encoded;
  }
}

std::string checked_value(const std::string& name, const GivenSetting& given, const Log& log) {
  // Blanks at the end of a line are easy to miss, and only a password can mean them.
  const bool keeps_blanks = librdkafka::is_secret(name) && !name.ends_with(".location");
  std::string value = keeps_blanks ? given.value : std::string{trim(given.value)};
  if (is_key_store_setting(name)) return value;
  if (!librdkafka::is_property(name))
    refuse_unknown(given.key.substr(0, given.key.size() - name.size()), name);
  if (const auto number = parse_number<std::int64_t>(value); number && has_wider_range(name)) {
    value = std::to_string(librdkafka::nearest_in_range(name, *number));
    if (value != std::to_string(*number))
      log.warn_once(
          fmt::format("{} counts as {}, the nearest that librdkafka takes", given.key, value));
  }
  if (const auto problem = librdkafka::check_property(name, value))
    throw UsageError{fmt::format("{} is wrong: {}", given.key, *problem)};
  return value;
}

/// Whether someone who sets this counts on TLS or on a login. Java's files often list its defaults.
bool implies_security(const std::string& name, std::string_view value) {
  if (value.empty()) return false;
  if (name == "sasl.mechanism" || name == "sasl.mechanisms") return value != "GSSAPI";
  if (!name.starts_with("sasl.") && !name.starts_with("ssl.")) return false;
  constexpr std::array endings{".location",  ".pem",      ".certificates", ".chain",
                               ".key",       ".username", ".password",     ".keytab",
                               ".principal", ".secret",   ".endpoint.url", ".config"};
  return std::ranges::any_of(endings,
                             [&](std::string_view ending) { return name.ends_with(ending); });
}

void check_protocol(const GivenSettings& settings) {
  if (settings.contains("security.protocol")) return;
  for (const auto& [name, given] : settings) {
    if (!implies_security(name, trim(given.value))) continue;
    throw UsageError{fmt::format(
        "{} is set, but security.protocol is not, so records would travel in the clear and with no "
        "login. Set it to SSL or SASL_SSL, or to PLAINTEXT or SASL_PLAINTEXT if that is meant",
        given.key)};
  }
}

Properties for_client(GivenSettings settings, const Config& config) {
  choose_compression_level(settings);
  urlencode_credentials(settings);
  Properties properties;
  for (const auto& [name, given] : settings) {
    if (const auto cure = cure_for(name, trim(given.value)))
      throw UsageError{fmt::format("{} cannot be set so: {}", given.key, *cure)};
    if (const auto reason = why_ignored(name)) {
      config.log.warn_once(fmt::format("the setting {} is ignored: {}", given.key, *reason));
    } else if (changes_nothing(name, trim(given.value))) {
      continue;
    } else if (given.key == name && !librdkafka::is_property(name) && is_programs_own(name)) {
      config.log.warn_once(
          fmt::format("the setting {} is not Weir's, and is left to the program", in_quotes(name)));
    } else {
      properties[name] = checked_value(name, given, config.log);
    }
  }
  check_protocol(settings);
  return properties;
}

}  // namespace

void apply_client_settings(const Properties& given, Config& config) {
  std::array<GivenSettings, 4> clients;
  auto& [writer, main_consumer, restore_consumer, admin] = clients;
  // From the widest to the narrowest, which wins.
  const std::vector<std::pair<std::string_view, std::vector<GivenSettings*>>> scopes{
      {"", {&writer, &main_consumer, &restore_consumer, &admin}},
      {"consumer.", {&main_consumer, &restore_consumer}},
      {"main.consumer.", {&main_consumer}},
      {"global.consumer.", {&restore_consumer}},
      {"restore.consumer.", {&restore_consumer}},
      {"producer.", {&writer}},
      {"admin.", {&admin}}};
  const auto prefix_of = [&](const std::string& key) {
    std::string_view longest;
    for (const auto& scope : scopes) {
      if (key.starts_with(scope.first)) longest = scope.first;
    }
    return longest;
  };
  constexpr std::string_view topic_prefix = "topic.";
  for (const auto& [prefix, targets] : scopes) {
    for (const auto& [key, value] : given) {
      if (prefix_of(key) != prefix) continue;
      if (key.starts_with(topic_prefix) && !librdkafka::is_property(key)) {
        // Brokers differ in the topic settings that they know, so the broker checks these.
        config.topic_settings[key.substr(topic_prefix.size())] = trim(value);
        continue;
      }
      for (const auto& [name, setting] : translate(prefix, {key, value}, config)) {
        for (GivenSettings* client : targets) (*client)[name] = setting;
      }
    }
  }
  config.clients = {for_client(writer, config), for_client(main_consumer, config),
                    for_client(restore_consumer, config), for_client(admin, config)};
  const Properties& producer = config.clients.producer;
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
