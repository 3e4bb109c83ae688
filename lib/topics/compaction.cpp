#include "topics/compaction.hpp"

#include "base/text.hpp"

namespace weir::detail {
namespace {

using broker::call_timeout;

constexpr const char* lag_setting = "min.compaction.lag.ms";
constexpr Duration endless = std::chrono::years{100};
/// For how long every process can be dead before compaction reaches the history. By default the
/// brokers forget an idle group a day sooner.
constexpr Duration margin = std::chrono::days{8};
/// Kafka Streams' own, for a store whose lag is left to the user.
constexpr Duration plain_margin = std::chrono::days{1};

bool is_users_choice(const Config& config, const StoreSpec& store) {
  return std::ranges::any_of(std::array{lag_setting, "max.compaction.lag.ms"},
                             [&](const char* key) {
                               return store.options.changelog_settings.contains(key) ||
                                      config.topic_settings.contains(key);
                             });
}

bool follows_event_time(const Config& config, const StoreSpec& store) {
  return store.kind == StoreKind::versioned && store.options.logged &&
         !is_users_choice(config, store);
}

/// The lowest among the tasks that have had a record.
std::optional<Timestamp> slowest_time(const Blueprint& blueprint, broker::Clients& clients,
                                      const TopicCatalog& catalog, const Subtopology& part) {
  std::vector<TopicPartition> places;
  for (const std::size_t source : part.sources) catalog.add_partitions_of(source, places);
  std::optional<Timestamp> slowest;
  for (const auto& [task, checkpoint] :
       checkpoints_of(blueprint, clients.group().committed_so_far(places, call_timeout))) {
    if (checkpoint.times.stream_time == no_time) continue;
    Timestamp time = checkpoint.times.stream_time;
    for (const std::size_t store : part.stores)
      time = std::min(
          time, checkpoint.times.get(CommittedTimes::Kind::expiry, blueprint.stores()[store].name));
    slowest = std::min(slowest.value_or(time), time);
  }
  return slowest;
}

}  // namespace

Duration first_compaction_lag(const Config& config, const StoreSpec& store) {
  return store.windows.retention + (is_users_choice(config, store) ? plain_margin : endless);
}

void check_histories_are_whole(const Config& config, const Blueprint& blueprint,
                               const TopicCatalog& catalog, const Checkpoints& tasks,
                               const std::map<TaskId, LocalMetadata>& files) {
  if (config.lost_state == LostStateAction::skip) return;
  for (const auto& [task, checkpoint] : tasks) {
    const auto is_sibling = [index = task.subtopology](const auto& each) {
      return each.first.subtopology == index;
    };
    const bool has_files = std::ranges::any_of(files, is_sibling);
    for (const std::size_t store : blueprint.stores_of(task)) {
      const StoreSpec& spec = blueprint.stores()[store];
      if (!follows_event_time(config, spec) || (has_files && !spec.options.in_memory)) continue;
      const Duration lag{catalog.number(blueprint.changelog(store), lag_setting).value_or(0)};
      const Timestamp time = checkpoint.times.stream_time;
      // A shorter lag is another program's.
      if (lag < spec.windows.retention + margin || time == no_time ||
          system_now() - lag < time - spec.windows.retention)
        continue;
      throw Error{fmt::format(
          "store '{}' has stood at {} for so long that compaction may have taken its earlier "
          "versions from {}. Start a process that has its files first, or reset the application. "
          "To accept the loss, set lost.state.action=skip",
          spec.name, format_time(time), blueprint.changelog(store))};
    }
  }
}

void fit_compaction_lags(const Config& config, const Blueprint& blueprint, broker::Clients& clients,
                         TopicCatalog& catalog, bool is_stopping) {
  for (const Subtopology& part : blueprint.subtopologies()) {
    for (const std::size_t store : part.stores) {
      const StoreSpec& spec = blueprint.stores()[store];
      if (!follows_event_time(config, spec)) continue;
      const std::string& topic = blueprint.changelog(store);
      try {
        const auto slowest =
            is_stopping ? std::nullopt : slowest_time(blueprint, clients, catalog, part);
        const Duration behind =
            slowest ? std::max(system_now() - *slowest, Duration{0}) + margin : endless;
        const std::int64_t wanted = (spec.windows.retention + behind).count();
        catalog.set_settings(clients.admin().describe_topics({topic}, call_timeout));
        if (std::abs(catalog.number(topic, lag_setting).value_or(0) - wanted) <
            plain_margin.count() / 8)
          continue;
        clients.admin().alter_topic(topic, {{lag_setting, std::to_string(wanted)}}, call_timeout);
      } catch (const broker::KafkaError& error) {
        if (error.is_retriable()) throw;
        config.log.warn_once(
            fmt::format("cannot keep {} of {} in step with event time: {}. Grant AlterConfigs on "
                        "it, or choose a lag in changelog_settings",
                        lag_setting, topic, error.what()));
      }
    }
  }
}

}  // namespace weir::detail
