#include "config/config.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>
#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "base/text.hpp"
#include "base/topic_name.hpp"
#include "config/client_settings.hpp"
#include "config/memory.hpp"
#include "config/providers.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

/// Throws Error, saying what it expected.
using Setter = std::function<void(Config&, std::string_view)>;

std::int64_t integer_in(std::string_view text, std::int64_t lowest, std::int64_t highest) {
  const auto number = parse_number<std::int64_t>(text);
  if (number && *number >= lowest && *number <= highest) return *number;
  throw Error{fmt::format("a whole number from {} to {}", lowest, highest)};
}

template <class T>
Setter number(T Config::* member, std::int64_t lowest, std::int64_t highest = INT32_MAX) {
  return [=](Config& config, std::string_view text) {
    config.*member = static_cast<T>(integer_in(text, lowest, highest));
  };
}

/// Long enough to mean "never", and short enough to add to any clock.
constexpr std::int64_t century = 100 * 365LL * 86'400'000;

template <class T>
Setter duration(T Config::* member, std::int64_t lowest) {
  return [=](Config& config, std::string_view text) {
    config.*member = Duration{std::min(century, integer_in(text, lowest, INT64_MAX))};
  };
}

template <class T>
Setter text(T Config::* member) {
  return [=](Config& config, std::string_view value) { config.*member = value; };
}

Setter topic_name(std::string Config::* member) {
  return [=](Config& config, std::string_view value) {
    if (!value.empty() && !is_topic_name(value)) throw Error{std::string{topic_name_rule}};
    config.*member = value;
  };
}

Setter endpoint(std::string Config::* member) {
  return [=](Config& config, std::string_view value) {
    if (value.empty()) return;
    const std::size_t colon = value.rfind(':');
    const std::string_view host = value.substr(0, colon == std::string_view::npos ? 0 : colon);
    const auto port = parse_number<std::uint16_t>(value.substr(colon + 1));
    if (port.value_or(0) == 0 || host.find_first_of("/ ") != std::string_view::npos) {
      throw Error{"HOST:PORT, or a port alone for loopback"};
    }
    config.*member = fmt::format("{}:{}", host.empty() ? "127.0.0.1" : host, *port);
  };
}

template <class T>
using Choices = std::vector<std::pair<std::string_view, T>>;

template <class T>
T choose(std::string_view value, const Choices<T>& choices) {
  std::vector<std::string_view> names;
  for (const auto& [name, choice] : choices) {
    if (name == absl::AsciiStrToLower(std::string{value})) return choice;
    names.push_back(name);
  }
  throw Error{fmt::format("one of {}", fmt::join(names, ", "))};
}

template <class T>
Setter choice(T Config::* member, std::type_identity_t<Choices<T>> choices) {
  return [member, choices = std::move(choices)](Config& config, std::string_view value) {
    config.*member = choose(value, choices);
  };
}

Setter error_action(Stage stage) {
  return [=](Config& config, std::string_view value) {
    constexpr std::string_view java = "org.apache.kafka.streams.errors.";
    if (value.starts_with(java)) value.remove_prefix(java.size());
    if (value.starts_with("LogAndContinue") || value == "continue") value = "skip";
    if (value.starts_with("LogAndFail") || value == "DefaultProductionExceptionHandler") {
      value = "fail";
    }
    if (value.find('.') != std::string_view::npos)
      throw Error{
          "fail, skip or dead_letter; Handlers::on_record_error stands for a class of yours"};
    config.error_actions.at(static_cast<std::size_t>(stage)) =
        choose<ErrorAction>(value, {{"fail", ErrorAction::fail},
                                    {"skip", ErrorAction::skip},
                                    {"dead_letter", ErrorAction::dead_letter}});
  };
}

/// Kafka Streams' other optimizations have no counterpart.
void set_optimizations(Config& config, std::string_view list) {
  for (const std::string& name :
       std::vector<std::string>(absl::StrSplit(std::string{list}, absl::ByAnyChar(", ")))) {
    if (name == "all" || name == "reuse.ktable.source.topics") config.reuses_source_topics = true;
  }
}

/// As Java writes one, such as P1DT12H.
std::optional<Duration> iso_duration(std::string_view given) {
  const std::string text = absl::AsciiStrToLower(std::string{given});
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits('t', 1));
  const auto& [date, time] = parts;
  const bool has_days = date.starts_with('p') && date.ends_with('d');
  const int days = has_days      ? parse_number<int>(date.substr(1, date.size() - 2)).value_or(-1)
                   : date == "p" ? 0
                                 : -1;
  absl::Duration rest;
  const bool is_valid = time.empty() ? date != "p" : absl::ParseDuration(time, &rest);
  if (days < 0 || !is_valid || rest < absl::ZeroDuration()) return std::nullopt;
  return Duration{std::min(century, absl::ToInt64Milliseconds(absl::Hours(24) * days + rest))};
}

void set_offset_reset(Config& config, std::string_view value) {
  constexpr std::string_view by_duration = "by_duration:";
  if (const auto age = value.starts_with(by_duration)
                           ? iso_duration(value.substr(by_duration.size()))
                           : std::nullopt) {
    config.offset_reset = *age;
    return;
  }
  try {
    using enum OffsetReset;
    config.offset_reset =
        choose<OffsetReset>(value, {{"earliest", earliest}, {"latest", latest}, {"none", none}});
  } catch (const Error& expected) {
    throw Error{fmt::format("{}, or such as by_duration:PT12H", expected.what())};
  }
}

void name_retired(Config& config, std::string_view list) {
  config.retired_names =
      absl::StrSplit(std::string{list}, absl::ByAnyChar(", "), absl::SkipEmpty());
}

void include_messages(Config& config, std::string_view value) {
  if (choose<bool>(value, {{"true", true}, {"false", false}})) config.revelation = reveal_records();
}

void name_tags(Config& config, std::string_view list) {
  for (const std::string& name : std::vector<std::string>(
           absl::StrSplit(std::string{list}, absl::ByAnyChar(", "), absl::SkipEmpty()))) {
    config.tags[name];
  }
}

/// Takes every `client.tag.*` out of `given`. If none is named, the rack is the one tag.
void find_tags(Properties& given, Config& config) {
  for (auto& [name, value] : config.tags) {
    const auto tag = given.find("client.tag." + name);
    if (tag == given.end())
      throw UsageError{
          fmt::format("rack.aware.assignment.tags needs client.tag.{}", printable(name))};
    value = trim(tag->second);
  }
  std::erase_if(given, [](const auto& each) { return each.first.starts_with("client.tag."); });
  if (config.tags.empty() && given.contains("client.rack"))
    config.tags["rack"] = trim(given.at("client.rack"));
}

/// Applied in this order, so a deprecated key comes before the one that wins over it.
std::vector<std::pair<std::string_view, Setter>> setters() {
  using enum Guarantee;
  using enum TaskFailureAction;
  return {
      {"application.id", topic_name(&Config::application_id)},
      {"bootstrap.servers", text(&Config::bootstrap_servers)},
      {"client.id", text(&Config::client_id)},
      {"application.server", endpoint(&Config::endpoint)},
      {"application.server.listener", endpoint(&Config::listener)},
      {"application.server.token", text(&Config::server_token)},
      {"metrics.sample.window.ms", duration(&Config::metrics_interval, 1)},
      {"processing.guarantee", choice(&Config::guarantee, {{"at_least_once", at_least_once},
                                                           {"exactly_once_v2", exactly_once},
                                                           {"exactly_once", exactly_once},
                                                           {"at_most_once", at_most_once}})},
      {"commit.interval.ms",
       [](Config& config, std::string_view text) {
         duration(&Config::commit_interval, 0)(config, text);
         config.backlog_commit_interval = config.commit_interval;
       }},
      {"num.stream.threads", number(&Config::threads, 1, 1024)},
      {"state.dir", text(&Config::state_dir)},
      {"memory.max.bytes", number(&Config::memory_bytes, least_memory, INT64_MAX / 2)},
      {"cache.max.bytes.buffering", number(&Config::cache_bytes, 0, INT64_MAX)},
      {"statestore.cache.max.bytes", number(&Config::cache_bytes, 0, INT64_MAX)},
      {"input.buffer.max.bytes", number(&Config::input_bytes, 1, INT64_MAX)},
      {"buffer.memory", number(&Config::output_bytes, 1, std::int64_t{INT32_MAX} * 128)},
      {"max.task.idle.ms", duration(&Config::max_task_idle, -1)},
      {"auto.offset.reset", set_offset_reset},
      {"isolation.level",
       choice(&Config::read_committed, {{"read_committed", true}, {"read_uncommitted", false}})},
      {"replication.factor", number(&Config::replication_factor, -1, INT16_MAX)},
      {"num.standby.replicas", number(&Config::standby_replicas, 0)},
      {"rack.aware.assignment.tags", name_tags},
      {"acceptable.recovery.lag", number(&Config::acceptable_lag, 0, INT64_MAX)},
      {"max.warmup.replicas", number(&Config::warmup_replicas, 1)},
      {"state.cleanup.delay.ms", duration(&Config::cleanup_delay, 0)},
      {"repartition.purge.interval.ms", duration(&Config::purge_interval, 0)},
      {"session.timeout.ms", number(&Config::session_timeout, 1, 3'600'000)},
      {"heartbeat.interval.ms", number(&Config::heartbeat_interval, 1, 3'600'000)},
      {"metadata.max.age.ms", duration(&Config::metadata_age, 1)},
      {"task.timeout.ms", duration(&Config::task_timeout, 1)},
      {"default.deserialization.exception.handler", error_action(Stage::decoding)},
      {"deserialization.exception.handler", error_action(Stage::decoding)},
      {"processing.exception.handler", error_action(Stage::processing)},
      {"default.production.exception.handler", error_action(Stage::producing)},
      {"production.exception.handler", error_action(Stage::producing)},
      {"errors.dead.letter.queue.topic.name", topic_name(&Config::dead_letter_topic)},
      {"errors.log.include.messages", include_messages},
      {"trace.key", text(&Config::traced_key)},
      {"late.record.action", choice(&Config::late_action, {{"keep", LateAction::keep},
                                                           {"drop", LateAction::drop},
                                                           {"dead_letter", LateAction::dead_letter},
                                                           {"dead-letter", LateAction::dead_letter},
                                                           {"fail", LateAction::fail}})},
      {"log.level", choice(&Config::log_level, {{"debug", LogLevel::debug},
                                                {"info", LogLevel::info},
                                                {"warning", LogLevel::warning},
                                                {"error", LogLevel::error}})},
      {"log.format",
       choice(&Config::log_format, {{"text", LogFormat::text}, {"json", LogFormat::json}})},
      {"startup.timeout.ms", number(&Config::startup_timeout, 1)},
      {"handover.timeout.ms", number(&Config::handover_timeout, 0)},
      {"max.timestamp.ahead.ms", duration(&Config::max_timestamp_ahead, 0)},
      {"idle.advance.ms", duration(&Config::idle_advance, 1)},
      {"idle.after.ms", duration(&Config::idle_after, 0)},
      {"lost.input.action", choice(&Config::skip_lost_input, {{"fail", false}, {"skip", true}})},
      {"lost.state.action", choice(&Config::lost_state, {{"fail", LostStateAction::fail},
                                                         {"skip", LostStateAction::skip},
                                                         {"rewrite", LostStateAction::rewrite}})},
      {"lost.output.action", choice(&Config::skip_lost_output, {{"fail", false}, {"skip", true}})},
      {"retired.names", name_retired},
      {"topology.optimization", set_optimizations},
      {"task.failure.action", choice(&Config::task_failure, {{"stop_process", stop_process},
                                                             {"stop_application", stop_application},
                                                             {"restart_task", restart_task}})},
  };
}

std::int32_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::filesystem::path default_state_dir() {
  const auto variable = [](const char* name) {
    const char* value = secure_getenv(name);
    return std::filesystem::path{value == nullptr ? "" : value};
  };
  if (const auto state = variable("XDG_STATE_HOME"); !state.empty()) return state / "weir";
  if (const auto home = variable("HOME"); !home.empty()) return home / ".local/state/weir";
  return "weir-state";
}

/// Takes the keys that Weir reads itself out of `given`.
void apply_own_settings(Properties& given, Config& config) {
  for (const auto& [key, set] : setters()) {
    const bool is_for_consumer = key == "auto.offset.reset" || key == "isolation.level" ||
                                 key == "session.timeout.ms" || key == "heartbeat.interval.ms";
    for (const std::string_view prefix : {"", "consumer.", "main.consumer.", "producer."}) {
      if (!prefix.empty() && !(prefix == "producer." ? key == "buffer.memory" : is_for_consumer)) {
        continue;
      }
      const auto setting = given.extract(fmt::format("{}{}", prefix, key));
      if (!setting) continue;
      try {
        set(config, trim(setting.mapped()));
      } catch (const Error& expected) {
        throw UsageError{fmt::format("{} is {}; it must be {}", setting.key(),
                                     in_quotes(setting.mapped()), expected.what())};
      }
    }
  }
}

/// These reach the other processes as Protobuf strings, and one bad byte would void the record.
void check_published_text(const Config& config) {
  const auto check = [](std::string_view what, std::string_view text) {
    if (!is_utf8(text))
      throw UsageError{fmt::format("{} is {}; it must be UTF-8", what, in_quotes(text))};
  };
  check("client.id", config.client_id);
  check("application.server", config.endpoint);
  for (const auto& [name, value] : config.tags) {
    check("a name in rack.aware.assignment.tags", name);
    check(name == "rack" ? "client.rack or client.tag.rack" : "client.tag." + name, value);
  }
}

void check_together(Config& config) {
  if (config.application_id.empty()) throw UsageError{"application.id is required"};
  if (!std::ranges::all_of(config.server_token, absl::ascii_isgraph))
    throw UsageError{"application.server.token must be ASCII, with no blanks"};
  if (config.replication_factor == 0) throw UsageError{"replication.factor cannot be 0"};
  if (config.heartbeat_interval >= config.session_timeout) {
    throw UsageError{fmt::format("heartbeat.interval.ms ({}) must be below session.timeout.ms ({})",
                                 config.heartbeat_interval.count(),
                                 config.session_timeout.count())};
  }
  if (config.late_action == LateAction::dead_letter && config.dead_letter_topic.empty()) {
    throw UsageError{"late.record.action=dead_letter needs errors.dead.letter.queue.topic.name"};
  }
  for (ErrorAction& action : config.error_actions) {
    if (action == ErrorAction::dead_letter && config.dead_letter_topic.empty()) {
      throw UsageError{"dead_letter needs errors.dead.letter.queue.topic.name"};
    }
    if (action == ErrorAction::skip && !config.dead_letter_topic.empty()) {
      action = ErrorAction::dead_letter;
    }
  }
}

}  // namespace

std::vector<std::string> own_keys() {
  std::vector<std::string> keys;
  for (const auto& setter : setters()) keys.emplace_back(setter.first);
  return keys;
}

Config make_config(const Settings& settings, Handlers handlers) {
  Config config;
  config.threads = usable_cores();
  Properties given{Access::inner(settings).begin(), Access::inner(settings).end()};
  apply_providers(given);
  apply_own_settings(given, config);
  find_tags(given, config);
  config.log = Log{config.log_level, handlers.on_log, config.log_format};
  config.handlers = std::move(handlers);
  apply_client_settings(given, config);

  if (config.client_id.empty()) config.client_id = config.application_id;
  if (config.listener.empty()) config.listener = config.endpoint;
  if (config.state_dir.empty()) config.state_dir = default_state_dir();
  if (config.guarantee == Guarantee::exactly_once) config.read_committed = true;
  // The other half is for LMDB's files, and for the application's own.
  if (const auto limit = config.memory_bytes ? std::nullopt : container_memory())
    config.memory_bytes = std::max(*limit / 2, least_memory);
  if (config.memory_bytes) share_memory(*config.memory_bytes, settings, config);
  check_published_text(config);
  check_together(config);
  return config;
}

}  // namespace weir::detail
