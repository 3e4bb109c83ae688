#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/guarantee.hpp"
#include "base/log.hpp"
#include "weir/handlers.hpp"
#include "weir/settings.hpp"
#include "weir/topology_options.hpp"

namespace weir::detail {

using Properties = std::map<std::string, std::string>;

enum class LostStateAction { fail, skip, rewrite };
enum class LateAction { keep, drop, dead_letter, fail };

/// What the user passes through to each kind of librdkafka handle.
struct ClientProperties {
  Properties producer;
  Properties main_consumer;
  Properties restore_consumer;
  Properties admin;
};

/// Settings, checked and typed. docs/settings.md says what each means.
struct Config {
  std::string application_id;
  std::string bootstrap_servers;
  std::string client_id;
  /// `HOST:PORT` as other processes reach this one, and as it listens. Empty without HTTP.
  std::string endpoint;
  std::string listener;
  /// What a query over HTTP must bear. It is a secret.
  std::string server_token;
  Guarantee guarantee = Guarantee::exactly_once;
  std::int32_t threads = 1;
  Duration commit_interval{100};
  Duration backlog_commit_interval{2000};
  std::filesystem::path state_dir;
  std::optional<std::size_t> memory_bytes;
  std::size_t cache_bytes = 256U << 20U;
  /// What is taken off each task's share of the cache.
  std::size_t task_overhead_bytes = 0;
  std::size_t input_bytes = 16U << 20U;
  std::size_t output_bytes = 32U << 20U;
  std::size_t max_record_bytes = 1'000'000;
  Duration max_task_idle{0};
  std::variant<OffsetReset, Duration> offset_reset = OffsetReset::earliest;
  bool read_committed = true;
  bool compresses = false;
  std::int32_t replication_factor = -1;
  std::int32_t standby_replicas = 0;
  /// Such as its rack. A task's standbys go where these differ from those of its other copies.
  Properties tags;
  std::int64_t acceptable_lag = 10'000;
  std::int32_t warmup_replicas = 2;
  Duration cleanup_delay{600'000};
  Duration purge_interval{30'000};
  Duration session_timeout{10'000};
  Duration heartbeat_interval{500};
  Duration task_timeout{300'000};
  Duration transaction_timeout{10'000};
  Duration startup_timeout{5000};
  Duration handover_timeout{10'000};
  Duration metadata_age{30'000};
  Duration metrics_interval{30'000};
  std::array<ErrorAction, 3> error_actions{};  ///< By Stage.
  LateAction late_action = LateAction::keep;
  std::string dead_letter_topic;
  std::optional<Duration> max_timestamp_ahead;
  std::optional<Duration> idle_advance;
  std::optional<Duration> idle_after;
  bool skip_lost_input = false;
  bool skip_lost_output = false;
  std::set<std::string> retired_names;
  LostStateAction lost_state = LostStateAction::fail;
  bool reuses_source_topics = false;
  TaskFailureAction task_failure = TaskFailureAction::stop_process;
  LogLevel log_level = LogLevel::info;
  LogFormat log_format = LogFormat::text;
  std::optional<std::string> traced_key;
  /// While it is held, messages quote records.
  std::shared_ptr<void> revelation;

  ClientProperties clients;
  Properties topic_settings;
  Handlers handlers;
  Log log;

  /// Whether output that the topology does not read back goes out at once, in no transaction.
  [[nodiscard]] bool has_early_output() const { return guarantee == Guarantee::at_least_once; }
  /// Whether the error policy may go on after a record has failed at that stage.
  [[nodiscard]] bool may_leave_out(Stage stage) const {
    return handlers.on_record_error ||
           error_actions.at(static_cast<std::size_t>(stage)) != ErrorAction::fail;
  }
  [[nodiscard]] std::string coordination_topic() const { return application_id + "-coordination"; }
  [[nodiscard]] std::string heartbeat_topic() const { return application_id + "-heartbeats"; }
  [[nodiscard]] std::string late_topic() const { return application_id + "-late"; }
  [[nodiscard]] std::string manifest_topic() const { return application_id + "-manifest"; }
};

/// Throws UsageError. `bootstrap.servers` is left for those who need it to demand.
Config make_config(const Settings& settings, Handlers handlers);

/// The keys that Weir itself reads.
std::vector<std::string> own_keys();

}  // namespace weir::detail
