#include "topics/start_survey.hpp"

#include "broker/partition_scan.hpp"
#include "topology/reach.hpp"

namespace weir::detail {
namespace {

using broker::call_timeout;
using broker::Edge;

/// So that a start takes no longer with more partitions.
constexpr std::int32_t sampled_partitions = 32;
constexpr std::size_t most_sampled_topics = 16;
/// From each end of each of them.
constexpr std::int64_t sample_size = 200;
/// A large cluster takes a while to list.
constexpr Duration long_timeout = 5 * call_timeout;

using Spans = std::map<TopicPartition, broker::OffsetSpan>;

void read_both_ends(broker::Consumer& consumer, const Spans& spans, const Traces::Visit& newest,
                    const Traces::Visit& oldest) {
  Spans heads = spans;
  Spans tails = spans;
  for (auto& [place, tail] : tails)
    heads.at(place).to = tail.from = std::max(tail.from, tail.to - sample_size);
  broker::read_samples(consumer, tails, sample_size, newest);
  broker::read_samples(consumer, heads, sample_size, oldest);
}

/// A task that has had no record must know what the others have found, wherever those run.
void recall(KeyCensus& census, const KeyCensus::Input& input, const Checkpoints& tasks) {
  for (const auto& [task, checkpoint] : tasks) {
    const auto position = checkpoint.inputs.find(input.topic);
    if (position == checkpoint.inputs.end()) continue;
    if (const auto& known = position->second.partitioner) census.recall(input, *known);
  }
}

}  // namespace

StartSurvey::StartSurvey(const Config& config, const Blueprint& blueprint, broker::Clients& clients,
                         TopicAdmin& topics, Manifest& manifest)
    : config_{config},
      blueprint_{blueprint},
      clients_{clients},
      topics_{topics},
      manifest_{manifest} {
  topics_.persist([&] { traces_.topics = clients_.admin().list_topics(long_timeout); });
  const TopicPartition& place = manifest_.place();
  if (!traces_.topics.contains(place.topic)) return;
  const auto [from, to] = extents(logs(), {place}).at(place);
  broker::PartitionScan{logs(), place, from, to}.for_each(
      [&](const InputRecord& record) { manifest_.take(record.value.value_or("")); });
}

broker::Consumer& StartSurvey::logs() {
  if (!logs_) logs_ = clients_.make_sampler(broker::Clients::Reads::logs);
  return *logs_;
}

std::vector<TopicPartition> StartSurvey::places_in(const std::string& topic,
                                                   std::int32_t most) const {
  std::vector<TopicPartition> places;
  const std::int64_t count = traces_.topics.at(topic);
  const std::int64_t chosen = std::min<std::int64_t>(count, most);
  places.reserve(static_cast<std::size_t>(chosen));
  for (std::int64_t index = 0; index < chosen; ++index)
    places.push_back({topic, static_cast<std::int32_t>(index * count / chosen)});
  return places;
}

Spans StartSurvey::extents(broker::Consumer& consumer, const std::vector<TopicPartition>& places) {
  Spans spans;
  topics_.persist([&] {
    const broker::Offsets starts = clients_.admin().list_offsets(places, Edge::start, long_timeout);
    for (const auto& [place, end] : consumer.readable_ends(places, long_timeout))
      spans[place] = {starts.at(place), end};
  });
  return spans;
}

void StartSurvey::find_traces(const std::set<TopicPartition>& earlier_inputs) {
  const Manifest::Contents known = manifest_.contents();
  std::set<std::string> read;
  for (const auto& [place, id] : known.inputs) read.insert(place.topic);
  for (const TopicPartition& place : earlier_inputs) read.insert(place.topic);
  std::set<std::string> own;
  for (std::size_t store = 0; store < blueprint_.stores().size(); ++store)
    own.insert(blueprint_.serde_topic(store));
  // Other applications may have topics with the same prefix, so it serves only for want of better.
  const bool goes_by_prefix =
      known.builds.empty() && traces_.topics.contains(config_.coordination_topic());

  topics_.persist([&] {
    // Again, since a topic that has been deleted meanwhile would fail the rest.
    traces_.topics = clients_.admin().list_topics(long_timeout);
    std::vector<TopicPartition> inputs;
    std::vector<TopicPartition> changelogs;
    for (const auto& [topic, count] : traces_.topics) {
      const bool is_internal = own.contains(topic) || known.histories.contains(topic) ||
                               (goes_by_prefix && topic.starts_with(config_.application_id + "-"));
      const bool is_changelog = is_internal && topic.ends_with("-changelog");
      const bool is_input = (is_internal && topic.ends_with("-repartition")) ||
                            read.contains(topic) || blueprint_.is_input(topic);
      if (is_changelog) std::ranges::move(places_in(topic), std::back_inserter(changelogs));
      if (is_input) std::ranges::move(places_in(topic), std::back_inserter(inputs));
    }
    // The ends first: whatever is within them had its task's offsets committed before it.
    const broker::Offsets starts =
        clients_.admin().list_offsets(changelogs, Edge::start, long_timeout);
    traces_.filled.clear();
    for (const auto& [place, end] :
         clients_.admin().list_offsets(changelogs, Edge::end, long_timeout)) {
      if (end > starts.at(place)) traces_.filled.insert(place.topic);
    }
    // A dead process's open transaction must not hold up the start that will end it.
    traces_.committed = clients_.group().committed_so_far(inputs, long_timeout);
    traces_.is_running = traces_.topics.contains(config_.coordination_topic()) &&
                         !clients_.admin().describe_group(config_.application_id).members.empty();
  });
  traces_.has_unread = [this](const std::string& topic) {
    bool has_any = false;
    topics_.persist([&] { has_any = has_unread_records(clients_, topic); });
    return has_any;
  };
  traces_.sample = [this](const std::string& topic, const Traces::Visit& visit) {
    read_both_ends(logs(), extents(logs(), places_in(topic, sampled_partitions)), visit, visit);
  };
}

BuildReport StartSurvey::check_build(const std::set<TopicPartition>& earlier_inputs) {
  find_traces(earlier_inputs);
  return detail::check_build(blueprint_, config_, manifest_.contents(), traces_);
}

StartFacts StartSurvey::facts() {
  StartFacts facts{std::nullopt, manifest_.contents().was_reset, traces_.filled};
  topics_.persist([&] {
    for (const auto& [topic, id] :
         clients_.admin().topic_ids({manifest_.place().topic}, long_timeout))
      facts.manifest_id = id;
  });
  return facts;
}

bool StartSurvey::fills_new_table(std::size_t source) const {
  return std::ranges::any_of(stores_relying_on(blueprint_, source), [&](std::size_t store) {
    return source_of_table(blueprint_, store) == source &&
           blueprint_.stores()[store].options.logged &&
           !traces_.filled.contains(blueprint_.changelog(store)) &&
           traces_.committed.contains({blueprint_.topic(source), 0});
  });
}

Spans StartSurvey::unread_spans(std::size_t source, const std::string& topic) {
  const std::vector<TopicPartition> places = places_in(topic, sampled_partitions);
  const bool starts_earliest = blueprint_.nodes()[source].reset.value_or(config_.offset_reset) ==
                               ResetPolicy{OffsetReset::earliest};
  const bool is_read_anew = fills_new_table(source);
  Spans spans;
  // A pattern's topic may go at any time, and the tasks go on checking without this.
  try {
    const broker::Offsets starts = clients_.admin().list_offsets(places, Edge::start, long_timeout);
    for (const auto& [place, end] :
         clients_.admin().list_offsets(places, Edge::end, long_timeout)) {
      const auto committed = traces_.committed.find(place);
      const std::int64_t first = is_read_anew                           ? 0
                                 : committed != traces_.committed.end() ? committed->second.offset
                                 : starts_earliest                      ? 0
                                                                        : end;
      if (const std::int64_t from = std::max(first, starts.at(place)); from < end)
        spans[place] = {from, end};
    }
  } catch (const broker::KafkaError& error) {
    config_.log.debug("cannot sample {}: {}", topic, error.what());
  }
  return spans;
}

std::vector<std::string> StartSurvey::founding_keys(const KeyCensus::Input& input,
                                                    KeyCensus& census) try {
  const TopicPartition first{input.topic, 0};
  const auto known = census.partitioner_of(input);
  if (known ? known->partitions > 1 : traces_.committed.contains(first)) return {};
  broker::Admin& admin = clients_.admin();
  const broker::Offsets ends =
      admin.list_offsets(places_in(input.topic, sampled_partitions), Edge::end, long_timeout);
  // The usual samples show how the others are placed, once they have enough records.
  std::int64_t elsewhere = -ends.at(first);
  for (const auto& [place, end] : ends) elsewhere += end;
  if (elsewhere >= sample_size) return {};

  constexpr std::int64_t most = KeyCensus::most_remembered_keys / 2;
  const std::int64_t start = admin.list_offsets({first}, Edge::start, long_timeout).at(first);
  if (start == ends.at(first)) return {};
  std::vector<std::string> keys;
  broker::read_samples(*clients_.make_sampler(broker::Clients::Reads::inputs),
                       {{first, {std::max(start, ends.at(first) - most), ends.at(first)}}}, most,
                       [&](const TopicPartition&, const InputRecord& record) {
                         if (record.key) keys.emplace_back(*record.key);
                       });
  return keys;
} catch (const broker::KafkaError& error) {
  config_.log.debug("cannot sample {}: {}", input.topic, error.what());
  return {};
}

std::vector<KeyCensus::Input> StartSurvey::sample_keys(KeyCensus& census) {
  std::vector<KeyCensus::Input> inputs;
  std::vector<KeyCensus::Input> tables;
  const Checkpoints tasks = checkpoints_of(blueprint_, traces_.committed);
  Spans spans;
  std::map<std::string, KeyCensus::Samples> samples;
  for (const std::size_t source : blueprint_.time_graph().sources_in_order()) {
    if (blueprint_.nodes()[source].is_repartition || stores_relying_on(blueprint_, source).empty())
      continue;
    for (const auto& [topic, count] : traces_.topics) {
      if (count == 1 || inputs.size() == most_sampled_topics || !blueprint_.reads(source, topic))
        continue;
      inputs.push_back({blueprint_.group_of(source), topic, 0, count});
      recall(census, inputs.back(), tasks);
      if (fills_new_table(source)) tables.push_back(inputs.back());
      spans.merge(unread_spans(source, topic));
      if (auto keys = founding_keys(inputs.back(), census); !keys.empty())
        samples[topic].founding = std::move(keys);
    }
  }
  if (spans.empty() && samples.empty()) return {};

  const auto add_to = [&](std::vector<KeyCensus::Sample> KeyCensus::Samples::* end) {
    return [&samples, end](const TopicPartition& place, const InputRecord& record) {
      if (record.key)
        (samples[place.topic].*end).push_back({place.partition, std::string{*record.key}});
    };
  };
  read_both_ends(*clients_.make_sampler(broker::Clients::Reads::inputs), spans,
                 add_to(&KeyCensus::Samples::newest), add_to(&KeyCensus::Samples::oldest));
  for (auto& [topic, each] : samples) {
    each.may_have_strays = config_.may_leave_out(Stage::processing);
    census.add_samples(topic, std::move(each));
  }
  // No task sees the rows with which it is filled.
  for (const KeyCensus::Input& table : tables) census.check_table(table);
  return inputs;
}

bool has_unread_records(broker::Clients& clients, const std::string& topic) {
  std::vector<TopicPartition> places;
  const std::int32_t count = clients.admin().partition_count(topic).value_or(0);
  for (TopicPartition place{topic, 0}; place.partition < count; ++place.partition)
    places.push_back(place);
  if (places.empty()) return false;
  // Before the offsets, or a purge after a later commit would hide them.
  const broker::Offsets starts = clients.admin().list_offsets(places, Edge::start, long_timeout);
  const broker::CommittedOffsets committed = clients.group().committed(places, long_timeout);
  const auto consumer = clients.make_sampler(broker::Clients::Reads::logs);
  Spans spans;
  for (const auto& [place, end] : consumer->readable_ends(places, long_timeout))
    spans[place] = {
        std::max(starts.at(place), committed.contains(place) ? committed.at(place).offset : 0),
        end};
  // Markers and aborted records take offsets too.
  bool has_any = false;
  if (!broker::read_samples(*consumer, spans, 1,
                            [&](const auto&, const auto&) { has_any = true; }) &&
      !has_any)
    throw broker::KafkaError{"cannot read " + topic, true};
  return has_any;
}

}  // namespace weir::detail
