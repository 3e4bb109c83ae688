#include "topics/topic_admin.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "base/topic_name.hpp"
#include "topics/compaction.hpp"
#include "topics/fencing.hpp"
#include "topics/internal_topics.hpp"
#include "topics/topic_creation.hpp"
#include "upgrade/commits.hpp"
#include "upgrade/earlier_processes.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;
using broker::call_timeout;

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

std::set<std::string> output_topics(const Config& config, const Blueprint& blueprint) {
  std::set<std::string> topics;
  for (const NodeSpec& node : blueprint.nodes()) {
    if (node.kind == NodeKind::sink && !node.is_repartition && !node.pick_topic) {
      topics.insert(node.name);
    }
  }
  if (!config.dead_letter_topic.empty()) topics.insert(config.dead_letter_topic);
  return topics;
}

PartitionCounts look_up(broker::Client& client, const std::set<std::string>& topics) {
  PartitionCounts counts;
  for (const std::string& topic : topics) {
    if (const auto count = client.partition_count(topic)) counts[topic] = *count;
  }
  return counts;
}

std::set<std::string> repartitions(const Blueprint& blueprint) {
  std::set<std::string> topics;
  for (std::size_t node = 0; node < blueprint.nodes().size(); ++node) {
    if (blueprint.nodes()[node].is_repartition) topics.insert(blueprint.topic(node));
  }
  return topics;
}

}  // namespace

/// When time is up, the last fault is thrown as one that will not pass.
template <class Call>
auto TopicAdmin::retry(Duration patience, const Call& call) {
  try {
    return broker::retrying(patience, call, [&] { return stop_.is_requested.load(); });
  } catch (const broker::KafkaError& error) {
    if (!error.is_retriable()) throw;
    if (stop_.is_requested) throw SetupInterrupted{};
    throw Error{error.what()};
  }
}

/// For work on a cluster that is known to be there.
template <class Call>
auto TopicAdmin::retry(const Call& call) {
  return retry(config_.startup_timeout + broker::connect_timeout, call);
}

PartitionCounts TopicAdmin::await_topics(broker::Client& client,
                                         const std::set<std::string>& topics, std::string_view role,
                                         Duration patience) {
  Instant next_notice = steady_now() + (2 * config_.startup_timeout);
  return retry(patience, [&] {
    // The time that a new client takes to connect says nothing about the topics.
    PartitionCounts counts = retry([&] { return look_up(client, topics); });
    for (const std::string& topic : topics) {
      if (counts.contains(topic)) continue;
      if (steady_now() >= next_notice) {
        next_notice = steady_now() + 10s;
        config_.log.warning("still waiting for the {} topic '{}'", role, topic);
      }
      throw broker::KafkaError{fmt::format("the {} topic '{}' does not exist", role, topic), true};
    }
    return counts;
  });
}

/// Only a pattern's topics can tell how many tasks it needs, so a lasting run waits for the first.
PartitionCounts TopicAdmin::await_matches(bool is_patient) {
  if (!blueprint_.has_patterns()) return {};
  Throttle notice;
  return retry(is_patient ? std::chrono::years{100} : config_.startup_timeout, [&] {
    Matches matches = find_matches(
        blueprint_, config_, retry([&] { return clients_.admin().list_topics(call_timeout); }));
    for (const auto& [source, topics] : matches) {
      if (!topics.empty()) continue;
      const std::string problem = "no topic matches " + blueprint_.topic(source);
      if (notice.allows(system_now())) config_.log.warning("waiting, since {}", problem);
      catalog_.matches.replace(matches, blueprint_, config_.log);
      sleep_for(500ms);
      throw broker::KafkaError{problem, true};
    }
    PartitionCounts counts = counts_of_patterns(blueprint_, matches);
    catalog_.matches.replace(std::move(matches), blueprint_, config_.log);
    return counts;
  });
}

PartitionCounts TopicAdmin::find_outputs(const std::set<std::string>& topics) {
  PartitionCounts counts = retry([&] { return look_up(clients_.admin(), topics); });
  if (counts.size() == topics.size()) return counts;
  const auto producer = clients_.make_producer({"setup", {{"allow.auto.create.topics", "true"}}});
  PartitionCounts made = await_topics(*producer, topics, "output", config_.startup_timeout);
  for (const auto& [topic, count] : made) {
    if (counts.contains(topic)) continue;
    config_.log.info("the broker has created the output topic '{}', with {} partitions", topic,
                     count);
  }
  return made;
}

PartitionCounts TopicAdmin::find_late_topic() {
  broker::Admin& admin = clients_.admin();
  retry([&] {
    if (!admin.partition_count(config_.late_topic()))
      create_topics(admin, config_, {late_topic(with_inputs_replication())}, 10s);
  });
  return await_topics(admin, {config_.late_topic()}, "internal", config_.task_timeout);
}

/// A repartition that has been in use keeps its size, so that the input ahead of it may grow.
PartitionCounts TopicAdmin::find_used_repartitions() {
  PartitionCounts counts = look_up(clients_.admin(), repartitions(blueprint_));
  std::vector<TopicPartition> firsts;
  for (const auto& [topic, count] : counts) firsts.push_back({topic, 0});
  if (firsts.empty()) return counts;
  const auto committed = clients_.group().committed(firsts, call_timeout);
  std::erase_if(counts, [&](const auto& entry) { return !committed.contains({entry.first, 0}); });
  return counts;
}

/// The state must outlive all that its input does, whatever the brokers' defaults are.
Config TopicAdmin::with_inputs_replication() {
  Config config = config_;
  std::set<std::string> inputs = input_topics(blueprint_);
  for (const std::size_t source : blueprint_.time_graph().sources_in_order()) {
    const PartitionCounts matches = catalog_.matches.of(source);
    if (!matches.empty()) inputs.insert(matches.begin()->first);
  }
  std::pair<std::int32_t, std::string> safest{1, ""};
  for (const std::string& topic : inputs)
    safest = std::max(safest, {clients_.admin().replication_factor(topic, call_timeout), topic});
  const auto& [replicas, topic] = safest;
  if (replicas == 1) return config;
  if (config.replication_factor < 0) config.replication_factor = replicas;
  const std::string quorum = "min.insync.replicas";
  catalog_.set_settings(clients_.admin().describe_topics({topic}, 5s));
  if (const auto least = catalog_.number(topic, quorum);
      least > 1 && least <= config.replication_factor)
    config.topic_settings.try_emplace(quorum, std::to_string(*least));
  return config;
}

bool TopicAdmin::fits_existing(const Partitioning& partitioning) {
  PartitionCounts existing =
      retry([&] { return look_up(clients_.admin(), repartitions(blueprint_)); });
  return std::ranges::includes(partitioning.topics, existing);
}

/// Whether Kafka Streams, and not Weir, has processed input of this sub-topology.
bool TopicAdmin::is_taken_over(const Subtopology& part, const PartitionCounts& internal) {
  std::vector<TopicPartition> inputs;
  for (const std::size_t source : part.sources) {
    if (!blueprint_.nodes()[source].is_repartition || internal.contains(blueprint_.topic(source))) {
      catalog_.add_partitions_of(source, inputs);
    }
  }
  if (inputs.empty()) return false;
  broker::CommittedOffsets committed =
      retry([&] { return clients_.group().committed(inputs, call_timeout); });
  return std::ranges::any_of(committed, [](const auto& entry) {
    const Checkpoint checkpoint = upgrade::read_checkpoint({entry});
    return checkpoint.times.stream_time != no_time && checkpoint.lineage == Lineage::none;
  });
}

/// Weir's commits name the stores that they cover, so a store that they lack is new. Kafka Streams'
/// do not, and once the changelog was created nothing would show that it had been missing.
void TopicAdmin::check_new_changelogs(const PartitionCounts& internal) {
  for (const Subtopology& part : blueprint_.subtopologies()) {
    std::optional<bool> has_history;
    for (const std::size_t store : part.stores) {
      const StoreSpec& spec = blueprint_.stores()[store];
      if (!spec.options.logged || internal.contains(blueprint_.changelog(store)) ||
          (spec.options.source_topic && config_.reuses_source_topics)) {
        continue;
      }
      if (!has_history) has_history = is_taken_over(part, internal);
      if (!*has_history) break;
      const std::string loss = fmt::format(
          "store '{}' has no changelog {}, although Kafka Streams has committed input for it",
          spec.name, blueprint_.changelog(store));
      if (config_.lost_state != LostStateAction::skip) {
        throw Error{fmt::format(
            "{}. {}. If the store is new or may start empty, set lost.state.action=skip", loss,
            spec.options.source_topic
                ? "To fill it from its source topic, set topology.optimization=all"
                : "Give it the name that it has there")};
      }
      config_.log.warning("{}. It starts empty", loss);
    }
  }
}

void TopicAdmin::await_broker() {
  retry(config_.startup_timeout, [&] {
    try {
      clients_.admin().partition_count(config_.coordination_topic());
    } catch (const broker::KafkaError& error) {
      if (!error.is_retriable()) throw;
      const std::string problem = clients_.last_problem();
      throw broker::KafkaError{
          fmt::format("cannot reach a Kafka broker at {} within {}: {}", config_.bootstrap_servers,
                      format_duration(config_.startup_timeout),
                      problem.empty() ? error.what() : problem),
          true};
    }
  });
}

void TopicAdmin::persist(const std::function<void()>& call) { retry(call); }

std::set<TopicPartition> TopicAdmin::await_earlier_release(Manifest& manifest) {
  // A commit of this release has put them there.
  if (!manifest.contents().inputs.empty()) return {};
  for (Throttle notice{10s};; sleep_for(500ms)) {
    if (stop_.is_requested) throw SetupInterrupted{};
    const auto earlier = retry([&] { return upgrade::find_earlier_processes(config_, clients_); });
    if (earlier.running.empty()) {
      for (const cluster::Incarnation each : earlier.unfenced) {
        retry([&] {
          fence_producer(config_, clients_, transactional_id(config_, each), stop_.is_requested);
        });
      }
      manifest.recall(earlier.read_inputs);
      return earlier.read_inputs;
    }
    if (!notice.allows(system_now())) continue;
    config_.log.warning(
        "waiting for processes of an earlier release of Weir, which cannot run beside this one, to "
        "leave the group {}: {}",
        config_.application_id, printable(fmt::format("{}", fmt::join(earlier.running, ", "))));
  }
}

std::int32_t TopicAdmin::require(broker::Client& client, const std::string& topic) {
  for (Retry tries{config_.startup_timeout};;) {
    if (const auto count = client.partition_count(topic)) return *count;
    if (stop_.has_stopped || !tries.pause()) break;
  }
  const bool is_internal = topic.starts_with(config_.application_id + "-") &&
                           (topic.ends_with("-changelog") || topic.ends_with("-repartition") ||
                            topic.ends_with("-manifest"));
  throw broker::PermanentError{fmt::format(
      "the topic '{}' has been deleted while in use. {}", topic,
      is_internal ? "The next start creates it, and names the setting that deals with the loss"
                  : "Create it again, and then start again")};
}

void TopicAdmin::describe(const std::string& topic) {
  retry([&] { catalog_.set_settings(clients_.admin().describe_topics({topic}, 5s)); });
}

std::int32_t TopicAdmin::output_partitions(const std::string& topic) {
  if (const auto count = catalog_.partitions(topic)) return *count;
  try {
    catalog_.set_partitions(topic == config_.late_topic() ? find_late_topic()
                                                          : find_outputs({topic}));
    describe(topic);
    return catalog_.partitions(topic).value();
  } catch (const SetupInterrupted&) {
    throw EnvironmentError{fmt::format("stopped while waiting for the output topic '{}'", topic)};
  } catch (const Error& error) {
    // An outage is no fault of the record, so no error policy may skip the record for it.
    throw EnvironmentError{error.what()};
  }
}

void TopicAdmin::create_control_topics() {
  broker::Admin& admin = clients_.admin();
  if (!admin.partition_count(config_.coordination_topic()) ||
      !admin.partition_count(config_.heartbeat_topic()) ||
      !admin.partition_count(config_.manifest_topic()))
    create_topics(admin, config_, control_topics(with_inputs_replication()), call_timeout);
}

TopicAdmin::Review TopicAdmin::review() {
  broker::Admin& admin = clients_.admin();
  create_control_topics();
  if (!stop_.is_requested) fit_compaction_lags(config_, blueprint_, clients_, catalog_, false);
  const PartitionCounts outputs = look_up(admin, output_topics(config_, blueprint_));
  catalog_.set_partitions(outputs);
  PartitionCounts inputs;
  for (const std::string& topic : input_topics(blueprint_)) {
    inputs[topic] = require(admin, topic);
  }
  std::vector<std::string> names;
  for (const auto& [topic, count] : outputs) names.push_back(topic);
  catalog_.set_settings(admin.describe_topics(names, 5s));
  names.clear();
  for (const Subtopology& part : blueprint_.subtopologies()) {
    for (const std::size_t source : part.sources) {
      for (const auto& [topic, count] : catalog_.topics_of(source)) names.push_back(topic);
    }
  }
  return {inputs, blueprint_.has_patterns() ? admin.list_topics(call_timeout) : PartitionCounts{},
          admin.topic_ids(names, call_timeout)};
}

std::set<std::int32_t> TopicAdmin::adopt_changes(const Partitioning& before,
                                                 const Partitioning& grown, Matches matches) {
  // The rest have their counts from the start, and an output's may have been raised since.
  PartitionCounts raised = grown.topics;
  std::erase_if(raised,
                [&](const auto& each) { return before.topics.at(each.first) == each.second; });
  catalog_.set_partitions(raised);
  const std::set<std::size_t> changed =
      catalog_.matches.replace(std::move(matches), blueprint_, config_.log);
  std::set<std::int32_t> affected;
  for (std::int32_t index = 0; const Subtopology& part : blueprint_.subtopologies()) {
    for (const std::size_t source : part.sources) {
      const std::string& topic = blueprint_.topic(source);
      if (changed.contains(source)) affected.insert(index);
      if (grown.topics.at(topic) == before.topics.at(topic)) continue;
      config_.log.info("{} has grown from {} to {} partitions", topic, before.topics.at(topic),
                       grown.topics.at(topic));
      if (part.sources.size() > 1) affected.insert(index);
    }
    ++index;
  }
  return affected;
}

Partitioning TopicAdmin::set_up(Purpose purpose, const PartitionCounts& earlier) {
  const bool may_create = purpose != Purpose::check;
  broker::Admin& admin = clients_.admin();
  if (input_topics(blueprint_).contains(config_.dead_letter_topic)) {
    config_.log.warning(
        "the dead-letter topic '{}' is also an input, so a bad record can come back for ever",
        config_.dead_letter_topic);
  }
  // An input that the topology writes itself is found, or made, as an output.
  std::set<std::string> foreign = input_topics(blueprint_);
  for (const std::string& topic : output_topics(config_, blueprint_)) foreign.erase(topic);
  PartitionCounts counts = await_topics(admin, foreign, "input", config_.startup_timeout);
  counts.merge(may_create ? find_outputs(output_topics(config_, blueprint_)) : retry([&] {
    return look_up(admin, output_topics(config_, blueprint_));
  }));
  counts.merge(await_matches(purpose == Purpose::lasting_run));
  for (const auto& [topic, count] : earlier) counts[topic] = count;
  Partitioning partitioning = plan_partitions(blueprint_, counts);
  // Asked only where it matters: a dead process's open transaction can hold up the answer.
  if (!fits_existing(partitioning)) {
    retry([&] { counts.merge(find_used_repartitions()); });
    try {
      partitioning = plan_partitions(blueprint_, counts);
    } catch (const Error& error) {
      throw Error{fmt::format("{}. If an input has grown: {}", error.what(), reshard_advice)};
    }
  }

  const auto internal = internal_topics(config_, blueprint_, partitioning.topics);
  std::set<std::string> names;
  for (const broker::NewTopic& topic : internal) names.insert(topic.name);
  PartitionCounts found = retry([&] { return look_up(admin, names); });
  if (found.size() < names.size()) {
    catalog_.set_partitions(partitioning.topics);
    check_new_changelogs(found);
    auto missing = internal_topics(retry([&] { return with_inputs_replication(); }), blueprint_,
                                   partitioning.topics);
    std::erase_if(missing, [&](const auto& topic) { return found.contains(topic.name); });
    const Creation creation =
        may_create ? &broker::Admin::create_topics : &broker::Admin::validate_topics;
    retry([&] { create_topics(admin, config_, missing, 10s, creation); });
    // They do exist, but a busy broker may be long in learning of them.
    if (may_create) found = await_topics(admin, names, "internal", config_.task_timeout);
  }

  for (const auto& [topic, count] : counts) {
    if (is_topic_name(topic)) names.insert(topic);
  }
  std::erase_if(names,
                [&](const auto& name) { return !found.contains(name) && !counts.contains(name); });
  retry([&] { catalog_.set_settings(admin.describe_topics({names.begin(), names.end()}, 5s)); });
  const std::string log = config_.coordination_topic();
  catalog_.can_trim =
      !found.contains(log) || retry([&] { return admin.has_delete_records(log, 5s); });
  for (const broker::NewTopic& topic : internal) {
    if (!found.contains(topic.name)) continue;
    check_internal(catalog_, topic, found.at(topic.name));
    check_is_bounded(catalog_, topic);
    if (may_create) retry([&] { fit_size_limit(admin, catalog_, topic); });
  }
  catalog_.set_partitions(partitioning.topics);
  // Any other topology gets it with its first late record.
  if (may_create && config_.late_action == LateAction::keep && blueprint_.expects_late_records()) {
    catalog_.set_partitions(find_late_topic());
    describe(config_.late_topic());
  }
  return partitioning;
}

broker::Offsets TopicAdmin::capture_input_ends() {
  std::vector<TopicPartition> partitions;
  for (const Subtopology& part : blueprint_.subtopologies()) {
    for (const std::size_t source : part.sources) {
      if (!blueprint_.is_fed_from_within(source)) catalog_.add_partitions_of(source, partitions);
    }
  }
  return retry([&] { return clients_.inputs().readable_ends(partitions, call_timeout); });
}

}  // namespace weir::detail
