#include "actors/topic_setup.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <thread>

#include "base/text.hpp"
#include "kafka/admin.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

/// Small, since only whole segments are deleted; but managed services refuse less than this.
constexpr const char* segment_bytes = "52428800";

/// Repeats `attempt` until it gives no complaint, or throws the last one when time is up.
void persist(Runtime& runtime, Duration patience,
             const std::function<std::optional<std::string>()>& attempt) {
  const Instant deadline = steady_now() + patience;
  for (Duration pause = 10ms;; pause = std::min<Duration>(2 * pause, 200ms)) {
    std::optional<std::string> complaint;
    try {
      complaint = attempt();
    } catch (const kafka::KafkaError& error) {
      if (!error.is_retriable()) throw;
      complaint = error.what();
    }
    if (!complaint) return;
    if (runtime.is_stop_requested) throw SetupInterrupted{};
    if (steady_now() >= deadline) throw Error{*complaint};
    std::this_thread::sleep_for(pause);
  }
}

/// For work on a cluster that is known to be there.
void insist(Runtime& runtime, const std::function<void()>& action) {
  persist(runtime, runtime.config.startup_timeout + connect_timeout, [&] {
    action();
    return std::nullopt;
  });
}

std::set<std::string> input_topics(const Blueprint& blueprint) {
  std::set<std::string> topics;
  for (const NodeSpec& node : blueprint.nodes()) {
    if (node.kind == NodeKind::source && !node.is_repartition) topics.insert(node.name);
  }
  for (const std::size_t store : blueprint.global_stores())
    topics.insert(blueprint.changelog(store));
  return topics;
}

std::set<std::string> output_topics(const Runtime& runtime) {
  std::set<std::string> topics;
  for (const NodeSpec& node : runtime.blueprint.nodes()) {
    if (node.kind == NodeKind::sink && !node.is_repartition && !node.pick_topic) {
      topics.insert(node.name);
    }
  }
  if (!runtime.config.dead_letter_topic.empty()) topics.insert(runtime.config.dead_letter_topic);
  return topics;
}

PartitionCounts look_up(kafka::Handle& handle, const std::set<std::string>& topics) {
  PartitionCounts counts;
  for (const std::string& topic : topics) {
    if (const auto count = kafka::partition_count(handle, topic, call_timeout))
      counts[topic] = *count;
  }
  return counts;
}

void connect(Runtime& runtime) {
  persist(runtime, runtime.config.startup_timeout, [&]() -> std::optional<std::string> {
    try {
      kafka::partition_count(*runtime.clients->admin(), runtime.config.coordination_topic(),
                             call_timeout);
      return std::nullopt;
    } catch (const kafka::KafkaError& error) {
      if (!error.is_retriable()) throw;
      const std::string problem = runtime.clients->diagnostics().last_problem();
      return fmt::format("cannot reach a Kafka broker at {} within {}: {}",
                         runtime.config.bootstrap_servers,
                         format_duration(runtime.config.startup_timeout),
                         problem.empty() ? error.what() : problem);
    }
  });
}

PartitionCounts await_topics(Runtime& runtime, kafka::Handle& handle,
                             const std::set<std::string>& topics, std::string_view role,
                             Duration patience) {
  PartitionCounts counts;
  Instant next_notice = steady_now() + (2 * runtime.config.startup_timeout);
  persist(runtime, patience, [&]() -> std::optional<std::string> {
    // The time that a new client takes to connect says nothing about the topics.
    insist(runtime, [&] { counts = look_up(handle, topics); });
    for (const std::string& topic : topics) {
      if (counts.contains(topic)) continue;
      if (steady_now() >= next_notice) {
        next_notice = steady_now() + 10s;
        runtime.config.log.warning("still waiting for the {} topic '{}'", role, topic);
      }
      return fmt::format("the {} topic '{}' does not exist", role, topic);
    }
    return std::nullopt;
  });
  return counts;
}

PartitionCounts find_outputs(Runtime& runtime, const std::set<std::string>& topics) {
  PartitionCounts counts;
  insist(runtime, [&] { counts = look_up(*runtime.clients->admin(), topics); });
  if (counts.size() == topics.size()) return counts;
  const auto producer =
      runtime.clients->make_producer("setup", {{"allow.auto.create.topics", "true"}});
  PartitionCounts made =
      await_topics(runtime, producer->handle(), topics, "output", runtime.config.startup_timeout);
  for (const auto& [topic, count] : made) {
    if (counts.contains(topic)) continue;
    runtime.config.log.info("the broker has created the output topic '{}', with {} partitions",
                            topic, count);
  }
  return made;
}

std::set<std::string> repartitions(const Blueprint& blueprint) {
  std::set<std::string> topics;
  for (std::size_t node = 0; node < blueprint.nodes().size(); ++node) {
    if (blueprint.nodes()[node].is_repartition) topics.insert(blueprint.topic(node));
  }
  return topics;
}

/// A repartition that has been in use keeps its size, so that the input ahead of it may grow.
PartitionCounts find_used_repartitions(Runtime& runtime) {
  PartitionCounts counts = look_up(*runtime.clients->admin(), repartitions(runtime.blueprint));
  std::vector<TopicPartition> firsts;
  for (const auto& [topic, count] : counts) firsts.push_back({topic, 0});
  if (firsts.empty()) return counts;
  const auto committed = runtime.clients->group().committed(firsts, call_timeout);
  std::erase_if(counts, [&](const auto& entry) { return !committed.contains({entry.first, 0}); });
  return counts;
}

bool fits_existing(Runtime& runtime, const Partitioning& partitioning) {
  PartitionCounts existing;
  insist(runtime,
         [&] { existing = look_up(*runtime.clients->admin(), repartitions(runtime.blueprint)); });
  return std::ranges::includes(partitioning.topics, existing);
}

kafka::NewTopic coordination_topic(const Runtime& runtime) {
  const Config& config = runtime.config;
  Properties settings{{"cleanup.policy", "delete"},
                      {"retention.ms", "-1"},
                      {"segment.bytes", segment_bytes},
                      {"message.timestamp.type", "LogAppendTime"}};
  if (const auto quorum = config.topic_settings.find("min.insync.replicas");
      quorum != config.topic_settings.end()) {
    settings.insert(*quorum);
  }
  return {runtime.config.coordination_topic(), 1, config.replication_factor, settings};
}

std::vector<kafka::NewTopic> internal_topics(const Runtime& runtime,
                                             const PartitionCounts& counts) {
  const Config& config = runtime.config;
  const Blueprint& blueprint = runtime.blueprint;
  std::vector<kafka::NewTopic> topics;
  const auto add = [&](const std::string& name, Properties settings, Properties defaults) {
    settings.merge(Properties{config.topic_settings});
    settings.merge(defaults);
    settings.try_emplace("message.timestamp.type", "CreateTime");
    topics.push_back({name, counts.at(name), config.replication_factor, std::move(settings)});
  };
  for (std::size_t node = 0; node < blueprint.nodes().size(); ++node) {
    const NodeSpec& spec = blueprint.nodes()[node];
    if (spec.kind != NodeKind::source || !spec.is_repartition) continue;
    add(blueprint.topic(node), {},
        {{"cleanup.policy", "delete"}, {"retention.ms", "-1"}, {"segment.bytes", segment_bytes}});
  }
  for (std::size_t store = 0; store < blueprint.stores().size(); ++store) {
    const StoreSpec& spec = blueprint.stores()[store];
    if (spec.global_topic || !spec.options.logged) continue;
    // Windows expire by event time, of which the broker's retention knows nothing: Weir trims them.
    add(blueprint.changelog(store), spec.options.changelog_settings,
        KeyLayout{spec}.is_segmented()
            ? Properties{{"cleanup.policy", "compact,delete"}, {"retention.ms", "-1"}}
            : Properties{{"cleanup.policy", "compact"}});
  }
  topics.push_back(coordination_topic(runtime));
  return topics;
}

std::set<std::string> policies(const std::string& list) {
  return absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty());
}

void check_internal(const Runtime& runtime, const kafka::NewTopic& wanted,
                    std::int32_t partitions) {
  if (partitions != wanted.partitions) {
    throw Error{fmt::format(
        "the internal topic '{}' has {} partitions, but this topology and its inputs need {}. Keys "
        "would no longer meet their state: use a new application.id, or delete the internal topics "
        "and reset the offsets",
        wanted.name, partitions, wanted.partitions)};
  }
  const std::string& needed = wanted.settings.at("cleanup.policy");
  const std::string found = runtime.topics.setting(wanted.name, "cleanup.policy").value_or(needed);
  // A window changelog that is only compacted cannot be trimmed, but loses nothing.
  if (policies(found) == policies(needed) || (found == "compact" && policies(needed).size() > 1)) {
    return;
  }
  throw Error{fmt::format("the internal topic '{}' has cleanup.policy={}, but needs {}",
                          wanted.name, found, needed)};
}

/// Whether Kafka Streams, and not Weir, has processed input of this sub-topology.
bool is_taken_over(Runtime& runtime, const Subtopology& part, const PartitionCounts& internal) {
  std::vector<TopicPartition> inputs;
  for (const std::size_t source : part.sources) {
    const std::string& topic = runtime.blueprint.topic(source);
    if (runtime.blueprint.nodes()[source].is_repartition && !internal.contains(topic)) continue;
    for (std::int32_t i = 0; i < runtime.topics.partitions(topic); ++i)
      inputs.push_back({topic, i});
  }
  if (inputs.empty()) return false;
  kafka::CommittedOffsets committed;
  insist(runtime, [&] { committed = runtime.clients->group().committed(inputs, call_timeout); });
  return std::ranges::any_of(committed, [](const auto& entry) {
    const CommitMetadata metadata = decode_commit_metadata(entry.second.metadata);
    return metadata.partition_time != no_time &&
           CommittedHistory{{{"", {0, metadata}}}}.lineage() == 0;
  });
}

/// Weir's commits name the stores that they cover, so a store that they lack is new. Kafka Streams'
/// do not, and once the changelog was created nothing would show that it had been missing.
void check_new_changelogs(Runtime& runtime, const PartitionCounts& internal) {
  const Config& config = runtime.config;
  const Blueprint& blueprint = runtime.blueprint;
  for (const Subtopology& part : blueprint.subtopologies()) {
    std::optional<bool> has_history;
    for (const std::size_t store : part.stores) {
      const StoreSpec& spec = blueprint.stores()[store];
      if (!spec.options.logged || internal.contains(blueprint.changelog(store)) ||
          (spec.options.source_topic && config.reuses_source_topics)) {
        continue;
      }
      if (!has_history) has_history = is_taken_over(runtime, part, internal);
      if (!*has_history) break;
      const std::string loss = fmt::format(
          "store '{}' has no changelog {}, although Kafka Streams has committed input for it",
          spec.name, blueprint.changelog(store));
      if (config.lost_state != LostStateAction::skip) {
        throw Error{fmt::format(
            "{}. {}. If the store is new or may start empty, set lost.state.action=skip", loss,
            spec.options.source_topic
                ? "To fill it from its source topic, set topology.optimization=all"
                : "Give it the name that it has there")};
      }
      config.log.warning("{}. It starts empty", loss);
    }
  }
}

}  // namespace

std::int32_t require_topic(Runtime& runtime, kafka::Handle& handle, const std::string& topic) {
  for (const Instant deadline = steady_now() + runtime.config.startup_timeout;;
       std::this_thread::sleep_for(100ms)) {
    if (const auto count = kafka::partition_count(handle, topic, call_timeout)) return *count;
    if (steady_now() < deadline && !runtime.has_stopped) continue;
    const bool is_internal = topic.starts_with(runtime.config.application_id + "-") &&
                             (topic.ends_with("-changelog") || topic.ends_with("-repartition"));
    throw kafka::PermanentError{fmt::format(
        "the topic '{}' has been deleted while in use. {}", topic,
        is_internal ? "The next start creates it, and names the setting that deals with the loss"
                    : "Create it again, and then start again")};
  }
}

void find_picked_output(Runtime& runtime, const std::string& topic) {
  try {
    runtime.topics.set_partitions(find_outputs(runtime, {topic}));
    insist(runtime, [&] {
      runtime.topics.set_settings(kafka::describe_topics(*runtime.clients->admin(), {topic}, 5s));
    });
  } catch (const SetupInterrupted&) {
    throw EnvironmentError{fmt::format("stopped while waiting for the output topic '{}'", topic)};
  } catch (const Error& error) {
    // An outage is no fault of the record, so no error policy may skip the record for it.
    throw EnvironmentError{error.what()};
  }
}

PartitionCounts review_topics(Runtime& runtime) {
  const auto admin = runtime.clients->admin();
  if (!kafka::partition_count(*admin, runtime.config.coordination_topic(), call_timeout)) {
    kafka::create_topics(*admin, {coordination_topic(runtime)}, call_timeout);
  }
  const PartitionCounts outputs = look_up(*admin, output_topics(runtime));
  runtime.topics.set_partitions(outputs);
  PartitionCounts inputs;
  for (const std::string& topic : input_topics(runtime.blueprint)) {
    inputs[topic] = require_topic(runtime, *admin, topic);
  }
  std::vector<std::string> names;
  for (const auto& [topic, count] : outputs) names.push_back(topic);
  runtime.topics.set_settings(kafka::describe_topics(*admin, names, 5s));
  return inputs;
}

Partitioning set_up_topics(Runtime& runtime) {
  connect(runtime);
  const auto admin = runtime.clients->admin();
  if (input_topics(runtime.blueprint).contains(runtime.config.dead_letter_topic)) {
    runtime.config.log.warning(
        "the dead-letter topic '{}' is also an input, so a bad record can come back for ever",
        runtime.config.dead_letter_topic);
  }
  // An input that the topology writes itself is found, or made, as an output.
  std::set<std::string> foreign = input_topics(runtime.blueprint);
  for (const std::string& topic : output_topics(runtime)) foreign.erase(topic);
  PartitionCounts counts =
      await_topics(runtime, *admin, foreign, "input", runtime.config.startup_timeout);
  counts.merge(find_outputs(runtime, output_topics(runtime)));
  Partitioning partitioning = plan_partitions(runtime.blueprint, counts);
  // Asked only where it matters: a dead process's open transaction can hold up the answer.
  if (!fits_existing(runtime, partitioning)) {
    insist(runtime, [&] { counts.merge(find_used_repartitions(runtime)); });
    partitioning = plan_partitions(runtime.blueprint, counts);
  }

  const auto internal = internal_topics(runtime, partitioning.topics);
  std::set<std::string> names;
  for (const kafka::NewTopic& topic : internal) names.insert(topic.name);
  PartitionCounts found;
  insist(runtime, [&] { found = look_up(*admin, names); });
  if (found.size() < names.size()) {
    runtime.topics.set_partitions(partitioning.topics);
    check_new_changelogs(runtime, found);
    std::vector<kafka::NewTopic> missing = internal;
    std::erase_if(missing, [&](const auto& topic) { return found.contains(topic.name); });
    insist(runtime, [&] { kafka::create_topics(*admin, missing, 10s); });
    // They do exist, but a busy broker may be long in learning of them.
    found = await_topics(runtime, *admin, names, "internal", runtime.config.task_timeout);
  }

  for (const auto& [topic, count] : partitioning.topics) names.insert(topic);
  insist(runtime, [&] {
    runtime.topics.set_settings(kafka::describe_topics(*admin, {names.begin(), names.end()}, 5s));
  });
  for (const kafka::NewTopic& topic : internal)
    check_internal(runtime, topic, found.at(topic.name));
  runtime.topics.set_partitions(partitioning.topics);
  return partitioning;
}

kafka::Offsets capture_input_ends(Runtime& runtime) {
  const Blueprint& blueprint = runtime.blueprint;
  std::vector<TopicPartition> partitions;
  for (const Subtopology& part : blueprint.subtopologies()) {
    for (const std::size_t source : part.sources) {
      if (blueprint.is_fed_from_within(source)) continue;
      const std::string& topic = blueprint.topic(source);
      for (std::int32_t i = 0; i < runtime.topics.partitions(topic); ++i) {
        partitions.push_back({topic, i});
      }
    }
  }
  kafka::Offsets ends;
  insist(runtime, [&] {
    ends = kafka::list_offsets(runtime.clients->inputs().handle(), partitions, kafka::Edge::end,
                               call_timeout);
  });
  return ends;
}

}  // namespace weir::detail
