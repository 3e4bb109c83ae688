#include "partitioning/key_census.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "weir/errors.hpp"

namespace weir::detail {
namespace {

/// So many different keys fit a hash by chance once in four billion times, at worst.
constexpr std::size_t keys_for_proof = 32;

std::vector<Partitioner> known_partitioners(std::int32_t most, std::int32_t least) {
  using enum Partitioner::Hash;
  std::vector<Partitioner> all;
  for (std::int32_t count = most; count >= least; --count) {
    for (const auto hash : {murmur2, crc32, fnv1a}) all.push_back({hash, count});
  }
  return all;
}

}  // namespace

void KeyCensus::add_samples(const std::string& topic, Samples samples) {
  const std::scoped_lock lock{mutex_};
  samples_[topic] = std::move(samples);
}

void KeyCensus::recall(const Input& input, Partitioner partitioner) {
  const std::scoped_lock lock{mutex_};
  adopt(groups_[input.group], input, partitioner);
}

KeyCensus::Verdict KeyCensus::see(const Input& input, std::string_view key,
                                  std::string_view stored_key) {
  const std::scoped_lock lock{mutex_};
  Group& group = enter(input);
  std::string objection = object_to(group, input, input.partition, key);
  if (objection.empty() && stored_key != key) {
    if (const auto other = note(2 * input.group, stored_key, input.partition)) {
      objection = fmt::format("an equal key, in other bytes, is in partition {} too", *other);
    }
  }
  if (objection.empty()) {
    learn(group, input, input.partition, key);
    conclude(group, input);
  }
  return verdict_of(group, input, std::move(objection));
}

KeyCensus::Verdict KeyCensus::verdict_of(const Group& group, const Input& input,
                                         std::string objection) {
  if (objection.empty() && group.refusal.empty()) return {group.partitioner};
  // A repartition places keys by murmur2, so it is no use on a topic that does so already.
  const bool is_witness_at_fault =
      group.partitioner &&
      group.partitioner != Partitioner{Partitioner::Hash::murmur2, input.partitions};
  const std::string& misfit = group.misfit.empty() ? input.topic : group.misfit;
  const std::string& misplaced = is_witness_at_fault ? group.witness : misfit;
  if (group.refusal.empty()) return {group.partitioner, std::move(objection), false, misplaced};
  return {std::nullopt, group.refusal, true, misplaced};
}

std::string KeyCensus::Verdict::cure() const {
  return fmt::format(
      "Read '{}' through a repartition; a store that has data then needs a new name, or a reset. "
      "If the records are where they belong, say so with mark_as_partitioned",
      misplaced);
}

void KeyCensus::check_table(const Input& input) {
  if (const Verdict verdict = judge_samples(input); verdict.is_final) {
    throw Error{fmt::format("equal keys do not meet in the new table of '{}': {}. {}", input.topic,
                            verdict.objection, verdict.cure())};
  }
}

std::optional<Partitioner> KeyCensus::partitioner_of(const Input& input) {
  const std::scoped_lock lock{mutex_};
  const Group& group = groups_[input.group];
  return group.witness == input.topic ? group.partitioner : std::nullopt;
}

KeyCensus::Verdict KeyCensus::judge_samples(const Input& input) {
  const std::scoped_lock lock{mutex_};
  return verdict_of(enter(input), input, {});
}

std::optional<std::int32_t> KeyCensus::see_new_key(std::size_t store, std::string_view key,
                                                   std::int32_t partition) {
  const std::scoped_lock lock{mutex_};
  return note((2 * store) + 1, key, partition);
}

KeyCensus::Group& KeyCensus::enter(const Input& input) {
  Group& group = groups_[input.group];
  if (group.topics.contains(input.topic)) return group;
  const std::int32_t least = group.partitioner ? input.partitions : 1;
  group.topics[input.topic] = {known_partitioners(input.partitions, least)};
  if (input.is_hashed) adopt(group, input, {Partitioner::Hash::murmur2, input.partitions});
  if (const auto samples = samples_.extract(input.topic))
    take_samples(group, input, samples.mapped());
  return group;
}

void KeyCensus::take_samples(Group& group, const Input& input, const Samples& samples) {
  // All of them first, so that one which differs for only some keys is taken for the user's own.
  for (const auto& [partition, key] : samples.newest) learn(group, input, partition, key);
  conclude(group, input);

  for (const std::string& key : samples.founding) note(2 * input.group, key, 0);
  std::size_t strays = 0;
  std::string first;
  for (const auto* part : {&samples.newest, &samples.oldest}) {
    for (const auto& [partition, key] : *part) {
      const std::string objection = object_to(group, input, partition, key);
      if (!objection.empty() && strays++ == 0)
        first = fmt::format("partition {} has a record where {}", partition, objection);
    }
  }
  const std::size_t size = samples.newest.size() + samples.oldest.size();
  const std::size_t tolerated = samples.may_have_strays ? std::max<std::size_t>(10, size / 100) : 0;
  if (strays <= tolerated || !group.refusal.empty()) return;
  group.misfit = input.topic;
  group.refusal = fmt::format("{} of a sample of {} records of '{}' are misplaced: {}", strays,
                              size, input.topic, first);
}

std::string KeyCensus::object_to(const Group& group, const Input& input, std::int32_t partition,
                                 std::string_view key) {
  if (group.partitioner && group.partitioner->partitions == input.partitions) {
    if (const std::int32_t proper = group.partitioner->partition_of(key); proper != partition) {
      return fmt::format("the key belongs in partition {}, since '{}' goes by {}", proper,
                         group.witness, group.partitioner->name());
    }
    return {};
  }
  // A partitioner of the user's own may keep the last partitions for itself, and so look like one
  // over fewer. But it would not also place keys as the same hash over all of them does.
  // Any partitioner looks like one over a single partition while only the first has been read.
  if (group.partitioner && group.partitioner->partitions > 1 &&
      group.partitioner->partition_of(key) != partition &&
      Partitioner{group.partitioner->hash, input.partitions}.partition_of(key) == partition) {
    return fmt::format("the key belongs in partition {}, since '{}' went by {} before it grew",
                       group.partitioner->partition_of(key), group.witness,
                       group.partitioner->name());
  }
  const auto other = note(2 * input.group, key, partition);
  return other ? fmt::format("the same key is in partition {} too", *other) : "";
}

std::optional<std::int32_t> KeyCensus::note(std::size_t scope, std::string_view key,
                                            std::int32_t partition) {
  // The scope is not the seed: short keys collide under seeds that are close.
  const std::pair<std::size_t, std::uint64_t> hash{scope, XXH3_64bits(key.data(), key.size())};
  if (const auto known = partitions_.find(hash); known != partitions_.end())
    return known->second == partition ? std::nullopt : std::optional{known->second};
  if (partitions_.size() < most_remembered_keys) partitions_.emplace(hash, partition);
  return std::nullopt;
}

void KeyCensus::learn(Group& group, const Input& input, std::int32_t partition,
                      std::string_view key) {
  if (group.partitioner && group.partitioner->partition_of(key) == partition) return;
  Topic& topic = group.topics.at(input.topic);
  std::erase_if(topic.candidates,
                [&](Partitioner each) { return each.partition_of(key) != partition; });
  if (topic.keys.size() < keys_for_proof) topic.keys.insert(XXH3_64bits(key.data(), key.size()));
}

void KeyCensus::conclude(Group& group, const Input& input) {
  const Topic& topic = group.topics.at(input.topic);
  if (topic.keys.size() == keys_for_proof && !topic.candidates.empty())
    adopt(group, input, topic.candidates.front());
}

void KeyCensus::adopt(Group& group, const Input& input, Partitioner found) {
  const bool is_full = found.partitions == input.partitions;
  if (group.partitioner) {
    // Two that go by fewer partitions may be two views of one partitioner of the user's own.
    if (group.partitioner == found || !group.refusal.empty() ||
        (!is_full && group.partitioner->partitions != input.partitions))
      return;
    group.misfit = input.topic;
    group.refusal = fmt::format(
        group.witness == input.topic
            ? fmt::runtime("the keys of '{}' go by {}, but those of '{}' have also gone by {}")
            : fmt::runtime(
                  "the keys of '{}' go by {}, but those of '{}', which they must meet, by {}"),
        input.topic, found.name(), group.witness, group.partitioner->name());
    return;
  }
  group.partitioner = found;
  group.witness = input.topic;
  for (auto& [name, topic] : group.topics) {
    if (is_full && std::ranges::count(topic.candidates, found) == 0) {
      group.misfit = name;
      group.refusal =
          fmt::format("the keys of '{}' go by {}, but some of '{}', which they must meet, do not",
                      input.topic, found.name(), name);
    }
    // From here on it learns from the keys that do not fit.
    topic = {known_partitioners(input.partitions, input.partitions)};
  }
}

}  // namespace weir::detail
