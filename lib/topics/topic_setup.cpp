#include "topics/topic_setup.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "base/topic_name.hpp"
#include "commit/committed_history.hpp"
#include "replica/changelog_records.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

/// Small, since only whole segments are deleted; but managed services refuse less than this.
constexpr const char* segment_bytes = "52428800";

/// When time is up, the last fault is thrown as one that will not pass.
template <class Call>
auto retry(Connection& kafka, Duration patience, const Call& call) {
  try {
    return broker::retrying(patience, call, [&] { return kafka.is_stop_requested.load(); });
  } catch (const broker::KafkaError& error) {
    if (!error.is_retriable()) throw;
    if (kafka.is_stop_requested) throw SetupInterrupted{};
    throw Error{error.what()};
  }
}

/// For work on a cluster that is known to be there.
template <class Call>
auto retry(Connection& kafka, const Call& call) {
  return retry(kafka, kafka.config.startup_timeout + connect_timeout, call);
}

std::set<std::string> input_topics(const Blueprint& blueprint) {
  std::set<std::string> topics;
  for (const NodeSpec& node : blueprint.nodes()) {
    if (node.kind == NodeKind::source && !node.is_repartition && !node.pattern)
      topics.insert(node.name);
  }
  for (const std::size_t store : blueprint.global_stores())
    topics.insert(blueprint.changelog(store));
  return topics;
}

std::set<std::string> output_topics(const Connection& kafka) {
  std::set<std::string> topics;
  for (const NodeSpec& node : kafka.blueprint.nodes()) {
    if (node.kind == NodeKind::sink && !node.is_repartition && !node.pick_topic) {
      topics.insert(node.name);
    }
  }
  if (!kafka.config.dead_letter_topic.empty()) topics.insert(kafka.config.dead_letter_topic);
  return topics;
}

PartitionCounts look_up(broker::Client& client, const std::set<std::string>& topics) {
  PartitionCounts counts;
  for (const std::string& topic : topics) {
    if (const auto count = client.partition_count(topic)) counts[topic] = *count;
  }
  return counts;
}

PartitionCounts await_topics(Connection& kafka, broker::Client& client,
                             const std::set<std::string>& topics, std::string_view role,
                             Duration patience) {
  Instant next_notice = steady_now() + (2 * kafka.config.startup_timeout);
  return retry(kafka, patience, [&] {
    // The time that a new client takes to connect says nothing about the topics.
    PartitionCounts counts = retry(kafka, [&] { return look_up(client, topics); });
    for (const std::string& topic : topics) {
      if (counts.contains(topic)) continue;
      if (steady_now() >= next_notice) {
        next_notice = steady_now() + 10s;
        kafka.config.log.warning("still waiting for the {} topic '{}'", role, topic);
      }
      throw broker::KafkaError{fmt::format("the {} topic '{}' does not exist", role, topic), true};
    }
    return counts;
  });
}

/// Only a pattern's topics can tell how many tasks it needs, so a lasting run waits for the first.
PartitionCounts await_matches(Connection& kafka, bool is_patient) {
  if (!kafka.blueprint.has_patterns()) return {};
  Throttle notice;
  return retry(kafka, is_patient ? std::chrono::years{100} : kafka.config.startup_timeout, [&] {
    Matches matches = find_matches(kafka.blueprint, kafka.config, retry(kafka, [&] {
                                     return kafka.clients->admin().list_topics(call_timeout);
                                   }));
    for (const auto& [source, topics] : matches) {
      if (!topics.empty()) continue;
      const std::string problem = "no topic matches " + kafka.blueprint.topic(source);
      if (notice.allows(system_now())) kafka.config.log.warning("waiting, since {}", problem);
      kafka.matches.replace(matches, kafka.blueprint, kafka.config.log);
      sleep_for(500ms);
      throw broker::KafkaError{problem, true};
    }
    PartitionCounts counts = counts_of_patterns(kafka.blueprint, matches);
    kafka.matches.replace(std::move(matches), kafka.blueprint, kafka.config.log);
    return counts;
  });
}

PartitionCounts find_outputs(Connection& kafka, const std::set<std::string>& topics) {
  PartitionCounts counts = retry(kafka, [&] { return look_up(kafka.clients->admin(), topics); });
  if (counts.size() == topics.size()) return counts;
  const auto producer =
      kafka.clients->make_producer({"setup", {{"allow.auto.create.topics", "true"}}});
  PartitionCounts made =
      await_topics(kafka, *producer, topics, "output", kafka.config.startup_timeout);
  for (const auto& [topic, count] : made) {
    if (counts.contains(topic)) continue;
    kafka.config.log.info("the broker has created the output topic '{}', with {} partitions", topic,
                          count);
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
PartitionCounts find_used_repartitions(Connection& kafka) {
  PartitionCounts counts = look_up(kafka.clients->admin(), repartitions(kafka.blueprint));
  std::vector<TopicPartition> firsts;
  for (const auto& [topic, count] : counts) firsts.push_back({topic, 0});
  if (firsts.empty()) return counts;
  const auto committed = kafka.clients->group().committed(firsts, call_timeout);
  std::erase_if(counts, [&](const auto& entry) { return !committed.contains({entry.first, 0}); });
  return counts;
}

bool fits_existing(Connection& kafka, const Partitioning& partitioning) {
  PartitionCounts existing =
      retry(kafka, [&] { return look_up(kafka.clients->admin(), repartitions(kafka.blueprint)); });
  return std::ranges::includes(partitioning.topics, existing);
}

broker::NewTopic coordination_topic(const Connection& kafka) {
  const Config& config = kafka.config;
  Properties settings{{"cleanup.policy", "delete"},
                      {"retention.ms", "-1"},
                      {"segment.bytes", segment_bytes},
                      {"message.timestamp.type", "LogAppendTime"}};
  if (const auto quorum = config.topic_settings.find("min.insync.replicas");
      quorum != config.topic_settings.end()) {
    settings.insert(*quorum);
  }
  return {kafka.config.coordination_topic(), 1, config.replication_factor, settings};
}

Properties changelog_defaults(const StoreSpec& store) {
  // Windows expire by event time, of which the broker's retention knows nothing: Weir trims them.
  if (store.has_windows()) return {{"cleanup.policy", "compact,delete"}, {"retention.ms", "-1"}};
  if (store.kind != StoreKind::versioned) return {{"cleanup.policy", "compact"}};
  const Duration lag = store.windows.retention + compaction_margin;
  return {{"cleanup.policy", "compact"}, {"min.compaction.lag.ms", std::to_string(lag.count())}};
}

std::vector<broker::NewTopic> internal_topics(const Connection& kafka,
                                              const PartitionCounts& counts) {
  const Config& config = kafka.config;
  const Blueprint& blueprint = kafka.blueprint;
  std::vector<broker::NewTopic> topics;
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
    add(blueprint.changelog(store), spec.options.changelog_settings, changelog_defaults(spec));
  }
  topics.push_back(coordination_topic(kafka));
  return topics;
}

std::set<std::string> policies(const std::string& list) {
  return absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty());
}

void check_internal(const Connection& kafka, const broker::NewTopic& wanted,
                    std::int32_t partitions) {
  if (partitions != wanted.partitions) {
    throw Error{fmt::format(
        "the internal topic '{}' has {} partitions, but this topology and its inputs need {}. Keys "
        "would no longer meet their state: {}",
        wanted.name, partitions, wanted.partitions,
        partitions < wanted.partitions
            ? reshard_advice
            : "use a new application.id, or delete the internal topics and reset the offsets")};
  }
  const std::string& needed = wanted.settings.at("cleanup.policy");
  const std::string found = kafka.topics.setting(wanted.name, "cleanup.policy").value_or(needed);
  // A window changelog that is only compacted cannot be trimmed, but loses nothing.
  if (policies(found) == policies(needed) || (found == "compact" && policies(needed).size() > 1)) {
    return;
  }
  throw Error{fmt::format("the internal topic '{}' has cleanup.policy={}, but needs {}",
                          wanted.name, found, needed)};
}

void add_partitions_of(const Connection& kafka, std::size_t source,
                       std::vector<TopicPartition>& places) {
  for (const auto& [topic, count] : kafka.topics_of(source)) {
    for (std::int32_t partition = 0; partition < count; ++partition)
      places.push_back({topic, partition});
  }
}

/// Whether Kafka Streams, and not Weir, has processed input of this sub-topology.
bool is_taken_over(Connection& kafka, const Subtopology& part, const PartitionCounts& internal) {
  std::vector<TopicPartition> inputs;
  for (const std::size_t source : part.sources) {
    if (!kafka.blueprint.nodes()[source].is_repartition ||
        internal.contains(kafka.blueprint.topic(source))) {
      add_partitions_of(kafka, source, inputs);
    }
  }
  if (inputs.empty()) return false;
  broker::CommittedOffsets committed =
      retry(kafka, [&] { return kafka.clients->group().committed(inputs, call_timeout); });
  return std::ranges::any_of(committed, [](const auto& entry) {
    const CommitMetadata metadata = decode_commit_metadata(entry.second.metadata);
    return metadata.partition_time != no_time &&
           CommittedHistory{{{"", {0, metadata}}}}.lineage() == Lineage::none;
  });
}

/// Weir's commits name the stores that they cover, so a store that they lack is new. Kafka Streams'
/// do not, and once the changelog was created nothing would show that it had been missing.
void check_new_changelogs(Connection& kafka, const PartitionCounts& internal) {
  const Config& config = kafka.config;
  const Blueprint& blueprint = kafka.blueprint;
  for (const Subtopology& part : blueprint.subtopologies()) {
    std::optional<bool> has_history;
    for (const std::size_t store : part.stores) {
      const StoreSpec& spec = blueprint.stores()[store];
      if (!spec.options.logged || internal.contains(blueprint.changelog(store)) ||
          (spec.options.source_topic && config.reuses_source_topics)) {
        continue;
      }
      if (!has_history) has_history = is_taken_over(kafka, part, internal);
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

/// They go a moment after their topic. A broker that lags can omit a topic that is still there.
bool have_offsets_gone(Connection& kafka, const std::string& topic, std::int32_t count) {
  std::vector<TopicPartition> places;
  for (TopicPartition place{topic, 0}; place.partition < count; ++place.partition)
    places.push_back(place);
  for (Retry tries{1s}; !kafka.clients->group().committed_so_far(places, call_timeout).empty();) {
    if (!tries.pause()) return false;
  }
  return true;
}

}  // namespace

void await_broker(Connection& kafka) {
  retry(kafka, kafka.config.startup_timeout, [&] {
    try {
      kafka.clients->admin().partition_count(kafka.config.coordination_topic());
    } catch (const broker::KafkaError& error) {
      if (!error.is_retriable()) throw;
      const std::string problem = kafka.clients->last_problem();
      throw broker::KafkaError{
          fmt::format("cannot reach a Kafka broker at {} within {}: {}",
                      kafka.config.bootstrap_servers, format_duration(kafka.config.startup_timeout),
                      problem.empty() ? error.what() : problem),
          true};
    }
  });
}

std::int32_t require_topic(Connection& kafka, broker::Client& client, const std::string& topic) {
  for (Retry tries{kafka.config.startup_timeout};;) {
    if (const auto count = client.partition_count(topic)) return *count;
    if (kafka.has_stopped || !tries.pause()) break;
  }
  const bool is_internal = topic.starts_with(kafka.config.application_id + "-") &&
                           (topic.ends_with("-changelog") || topic.ends_with("-repartition"));
  throw broker::PermanentError{fmt::format(
      "the topic '{}' has been deleted while in use. {}", topic,
      is_internal ? "The next start creates it, and names the setting that deals with the loss"
                  : "Create it again, and then start again")};
}

std::int32_t output_partitions(Connection& kafka, const std::string& topic) {
  if (const auto count = kafka.topics.partitions(topic)) return *count;
  try {
    kafka.topics.set_partitions(find_outputs(kafka, {topic}));
    retry(kafka,
          [&] { kafka.topics.set_settings(kafka.clients->admin().describe_topics({topic}, 5s)); });
    return kafka.topics.partitions(topic).value();
  } catch (const SetupInterrupted&) {
    throw EnvironmentError{fmt::format("stopped while waiting for the output topic '{}'", topic)};
  } catch (const Error& error) {
    // An outage is no fault of the record, so no error policy may skip the record for it.
    throw EnvironmentError{error.what()};
  }
}

TopicReview review_topics(Connection& kafka) {
  broker::Admin& admin = kafka.clients->admin();
  if (!admin.partition_count(kafka.config.coordination_topic())) {
    admin.create_topics({coordination_topic(kafka)}, call_timeout);
  }
  const PartitionCounts outputs = look_up(admin, output_topics(kafka));
  kafka.topics.set_partitions(outputs);
  PartitionCounts inputs;
  for (const std::string& topic : input_topics(kafka.blueprint)) {
    inputs[topic] = require_topic(kafka, admin, topic);
  }
  std::vector<std::string> names;
  for (const auto& [topic, count] : outputs) names.push_back(topic);
  kafka.topics.set_settings(admin.describe_topics(names, 5s));
  if (!kafka.blueprint.has_patterns()) return {inputs, {}};
  const PartitionCounts all = admin.list_topics(call_timeout);
  for (const auto& [source, matched] : kafka.matches.all()) {
    for (const auto& [topic, count] : matched) {
      if (!all.contains(topic) && have_offsets_gone(kafka, topic, count))
        kafka.matches.on_deleted(topic);
    }
  }
  return {inputs, all};
}

std::set<std::int32_t> adopt_changes(Connection& kafka, const Partitioning& before,
                                     const Partitioning& grown, Matches matches) {
  // The rest have their counts from the start, and an output's may have been raised since.
  PartitionCounts raised = grown.topics;
  std::erase_if(raised,
                [&](const auto& each) { return before.topics.at(each.first) == each.second; });
  kafka.topics.set_partitions(raised);
  const std::set<std::size_t> changed =
      kafka.matches.replace(std::move(matches), kafka.blueprint, kafka.config.log);
  std::set<std::int32_t> affected;
  for (std::int32_t index = 0; const Subtopology& part : kafka.blueprint.subtopologies()) {
    for (const std::size_t source : part.sources) {
      const std::string& topic = kafka.blueprint.topic(source);
      if (changed.contains(source)) affected.insert(index);
      if (grown.topics.at(topic) == before.topics.at(topic)) continue;
      kafka.config.log.info("{} has grown from {} to {} partitions", topic, before.topics.at(topic),
                            grown.topics.at(topic));
      if (part.sources.size() > 1) affected.insert(index);
    }
    ++index;
  }
  return affected;
}

Partitioning set_up_topics(Connection& kafka, MissingTopics missing_topics) {
  await_broker(kafka);
  const bool may_create = missing_topics == MissingTopics::create;
  broker::Admin& admin = kafka.clients->admin();
  if (input_topics(kafka.blueprint).contains(kafka.config.dead_letter_topic)) {
    kafka.config.log.warning(
        "the dead-letter topic '{}' is also an input, so a bad record can come back for ever",
        kafka.config.dead_letter_topic);
  }
  // An input that the topology writes itself is found, or made, as an output.
  std::set<std::string> foreign = input_topics(kafka.blueprint);
  for (const std::string& topic : output_topics(kafka)) foreign.erase(topic);
  PartitionCounts counts =
      await_topics(kafka, admin, foreign, "input", kafka.config.startup_timeout);
  counts.merge(may_create ? find_outputs(kafka, output_topics(kafka))
                          : retry(kafka, [&] { return look_up(admin, output_topics(kafka)); }));
  counts.merge(await_matches(kafka, may_create && kafka.until == Until::stopped));
  Partitioning partitioning = plan_partitions(kafka.blueprint, counts);
  // Asked only where it matters: a dead process's open transaction can hold up the answer.
  if (!fits_existing(kafka, partitioning)) {
    retry(kafka, [&] { counts.merge(find_used_repartitions(kafka)); });
    try {
      partitioning = plan_partitions(kafka.blueprint, counts);
    } catch (const Error& error) {
      throw Error{fmt::format("{}. If an input has grown: {}", error.what(), reshard_advice)};
    }
  }

  const auto internal = internal_topics(kafka, partitioning.topics);
  std::set<std::string> names;
  for (const broker::NewTopic& topic : internal) names.insert(topic.name);
  PartitionCounts found = retry(kafka, [&] { return look_up(admin, names); });
  if (found.size() < names.size()) {
    kafka.topics.set_partitions(partitioning.topics);
    check_new_changelogs(kafka, found);
  }
  if (found.size() < names.size() && may_create) {
    std::vector<broker::NewTopic> missing = internal;
    std::erase_if(missing, [&](const auto& topic) { return found.contains(topic.name); });
    retry(kafka, [&] { admin.create_topics(missing, 10s); });
    // They do exist, but a busy broker may be long in learning of them.
    found = await_topics(kafka, admin, names, "internal", kafka.config.task_timeout);
  }

  for (const auto& [topic, count] : counts) {
    if (is_topic_name(topic)) names.insert(topic);
  }
  std::erase_if(names,
                [&](const auto& name) { return !found.contains(name) && !counts.contains(name); });
  retry(kafka, [&] {
    kafka.topics.set_settings(admin.describe_topics({names.begin(), names.end()}, 5s));
  });
  for (const broker::NewTopic& topic : internal) {
    if (found.contains(topic.name)) check_internal(kafka, topic, found.at(topic.name));
  }
  kafka.topics.set_partitions(partitioning.topics);
  return partitioning;
}

broker::Offsets capture_input_ends(Connection& kafka) {
  const Blueprint& blueprint = kafka.blueprint;
  std::vector<TopicPartition> partitions;
  for (const Subtopology& part : blueprint.subtopologies()) {
    for (const std::size_t source : part.sources) {
      if (!blueprint.is_fed_from_within(source)) add_partitions_of(kafka, source, partitions);
    }
  }
  return retry(kafka,
               [&] { return kafka.clients->inputs().readable_ends(partitions, call_timeout); });
}

}  // namespace weir::detail
