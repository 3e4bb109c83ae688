#include "topics/manifest.hpp"

#include "base/format_version.hpp"
#include "manifest.pb.h"

namespace weir::detail {
namespace {

constexpr std::uint32_t manifest_format = 1;

}  // namespace

std::optional<TopicId> Manifest::read_as(const TopicPartition& input) const {
  if (const auto [lock, inputs] = inputs_.lock(); inputs.contains(input)) return inputs.at(input);
  return recalled_->contains(input) ? std::optional{TopicId::unknown} : std::nullopt;
}

void Manifest::take(const InputRecord& record) {
  const std::string_view bytes = record.value.value_or("");
  format::Manifest part;
  if (!part.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return;
  check_format("a record in " + place_.topic, part.format(), manifest_format);
  for (const auto& input : part.inputs())
    inputs_->insert_or_assign({input.topic(), input.partition()}, TopicId{input.topic_id()});
}

void Manifest::add_news_to(CommitRequest& request) const {
  const auto [lock, inputs] = inputs_.lock();
  for (const auto& [topic, position] : request.checkpoint.inputs) {
    const auto known = inputs.find({topic, request.task.partition});
    if (known != inputs.end() && known->second == position.topic_id) continue;
    format::Manifest part;
    part.set_format(manifest_format);
    auto& input = *part.add_inputs();
    input.set_topic(topic);
    input.set_partition(request.task.partition);
    input.set_topic_id(static_cast<std::uint64_t>(position.topic_id));
    request.seal.output.add(place_.topic, place_.partition,
                            {fmt::format("input/{}/{}", topic, request.task.partition),
                             part.SerializeAsString(), system_now()},
                            {});
  }
}

void ManifestFollower::step(const broker::AsyncCalls& calls) {
  if (reader_) {
    do {
      for (const InputBatch batch = reader_->poll(1024); const InputRecord& record : batch.records)
        manifest_.take(record);
    } while (!reader_->is_drained());
    if (reader_->position() >= end_) manifest_.on_loaded();
    if (reader_->is_out_of_range()) reader_.reset();
  }
  if (reader_ || !pace_.try_begin(steady_now())) return;
  calls.run(
      [&clients = clients_, place = manifest_.place()] {
        const Duration timeout = broker::call_timeout;
        return std::pair{
            clients.admin().list_offsets({place}, broker::Edge::start, timeout).at(place),
            clients.coordination().readable_ends({place}, timeout).at(place)};
      },
      [this](const auto& extent) {
        pace_.rest_until(steady_now() + Duration{50});
        if (!extent) return;
        reader_ = clients_.coordination().read(manifest_.place(), extent->first, wake_, {});
        end_ = extent->second;
      });
}

}  // namespace weir::detail
