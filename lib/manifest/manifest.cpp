#include "manifest/manifest.hpp"

#include <fmt/core.h>

#include "base/format_version.hpp"

namespace weir::detail {
namespace {

constexpr std::uint32_t manifest_format = 1;

Manifest::Record record_of(std::string key, format::Manifest& part) {
  part.set_format(manifest_format);
  return {std::move(key), part.SerializeAsString()};
}

}  // namespace

Manifest::Record Manifest::Record::of(const format::History& history) {
  format::Manifest part;
  *part.add_histories() = history;
  return record_of("history/" + history.topic(), part);
}

Manifest::Record Manifest::Record::of_build(std::uint64_t hash) {
  format::Manifest part;
  part.add_builds(hash);
  return record_of(fmt::format("build/{:016x}", hash), part);
}

Manifest::Record Manifest::Record::of_partitions(const std::string& topic, std::int32_t count) {
  format::Manifest part;
  (*part.mutable_partition_counts())[topic] = count;
  return record_of("partitions/" + topic, part);
}

Manifest::Record Manifest::Record::of_reset() {
  format::Manifest part;
  part.set_is_reset(true);
  return record_of("reset", part);
}

Manifest::Record Manifest::Record::of(const format::Manifest::Job& job) {
  format::Manifest part;
  *part.mutable_job() = job;
  return record_of("job", part);
}

std::optional<std::string> Manifest::Contents::unfinished_job() const {
  if (!job || job->is_done()) return std::nullopt;
  return fmt::format("{} is under way, or was cut short. Run it again to finish it",
                     job->command());
}

std::optional<TopicId> Manifest::read_as(const TopicPartition& input) const {
  if (const auto [lock, all] = contents_.lock(); all.inputs.contains(input))
    return all.inputs.at(input);
  return recalled_->contains(input) ? std::optional{TopicId::unknown} : std::nullopt;
}

void Manifest::take(std::string_view bytes) {
  format::Manifest part;
  if (!part.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return;
  check_format("a record in " + place_.topic, part.format(), manifest_format);
  const auto [lock, all] = contents_.lock();
  if (part.is_reset()) all = {{}, {}, {}, true};
  for (const auto& input : part.inputs())
    all.inputs[{input.topic(), input.partition()}] = TopicId{input.topic_id()};
  for (const format::History& history : part.histories()) all.histories[history.topic()] = history;
  for (const auto& [topic, count] : part.partition_counts()) all.partition_counts[topic] = count;
  all.builds.insert(part.builds().begin(), part.builds().end());
  if (part.has_job()) all.job = part.job();
}

void Manifest::add_news_to(CommitRequest& request, Timestamp now) const {
  const auto [lock, all] = contents_.lock();
  for (const auto& [topic, position] : request.checkpoint.inputs) {
    const auto known = all.inputs.find({topic, request.task.partition});
    if (known != all.inputs.end() && known->second == position.topic_id) continue;
    format::Manifest part;
    auto& input = *part.add_inputs();
    input.set_topic(topic);
    input.set_partition(request.task.partition);
    input.set_topic_id(static_cast<std::uint64_t>(position.topic_id));
    const auto [key, value] =
        record_of(fmt::format("input/{}/{}", topic, request.task.partition), part);
    request.seal.output.add(place_.topic, place_.partition, {key, value, now}, {});
  }
}

}  // namespace weir::detail
