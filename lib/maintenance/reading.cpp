#include "maintenance/reading.hpp"

#include <fmt/core.h>

#include "commit/committed_history.hpp"

namespace weir::detail::maintenance {

using namespace std::chrono_literals;

Scan::Scan(broker::Consumer& consumer, TopicPartition place, std::int64_t from, std::int64_t to,
           broker::OnDamage on_damage)
    : place_{std::move(place)},
      position_{from},
      end_{to},
      reader_{from < to ? consumer.read(place_, from, wakeup_.callback(), on_damage) : nullptr} {}

InputBatch Scan::next() {
  constexpr Duration patience = 2min;
  for (Instant moved_at = steady_now(); reader_;) {
    InputBatch batch = reader_->poll(1024);
    std::erase_if(batch.records, [&](const InputRecord& record) { return record.offset >= end_; });
    if (reader_->position() > position_) moved_at = steady_now();
    position_ = std::min(reader_->position(), end_);
    if (position_ == end_) {
      reader_.reset();
    } else if (reader_->is_out_of_range()) {
      throw Error{fmt::format("{} no longer has offset {}", place_.name(), position_)};
    } else if (steady_now() - moved_at > patience) {
      throw Error{
          fmt::format("cannot read {} past offset {}: the broker is out of reach, or a "
                      "transaction stays open",
                      place_.name(), position_)};
    }
    if (!batch.records.empty()) return batch;
    if (reader_ && reader_->is_drained()) wakeup_.wait(100ms);
  }
  return {};
}

std::vector<TopicPartition> places_of(const std::map<std::string, std::int32_t>& topics) {
  std::vector<TopicPartition> places;
  for (const auto& [topic, count] : topics) {
    for (std::int32_t partition = 0; partition < count; ++partition)
      places.push_back({topic, partition});
  }
  return places;
}

broker::Offsets edges_of(broker::Clients& clients, const std::vector<TopicPartition>& places,
                         broker::Edge edge) {
  return retrying([&] { return clients.admin().list_offsets(places, edge, timeout); });
}

broker::CommittedOffsets committed_in(broker::Clients& clients,
                                      std::map<std::string, std::int32_t> topics) {
  std::erase_if(topics, [](const auto& topic) { return topic.first.starts_with("__"); });
  if (topics.empty()) return {};
  return retrying([&] { return clients.group().committed(places_of(topics), timeout); });
}

std::optional<std::int64_t> committed_end(const broker::CommittedOffsets& committed,
                                          const std::string& changelog) {
  std::optional<std::int64_t> highest;
  for (const auto& [place, offset] : committed) {
    const CommittedHistory task{
        {{place.topic, {offset.offset, decode_commit_metadata(offset.metadata)}}}};
    highest = std::max(highest, task.end(changelog));
  }
  return highest;
}

cluster::LogView read_coordination_log(broker::Clients& clients, const std::string& topic) {
  const TopicPartition place{topic, 0};
  Scan scan{clients.coordination(), place,
            edges_of(clients, {place}, broker::Edge::start).at(place),
            edges_of(clients, {place}, broker::Edge::end).at(place)};
  cluster::LogView log;
  for_each_record(scan, [&](const InputRecord& record) {
    const auto decoded = cluster::decode_log_record(record.value.value_or(""));
    if (!decoded) return;
    if (const auto* plan = std::get_if<cluster::SharedPlan>(&*decoded))
      log.add(*plan, record.offset);
    if (const auto* status = std::get_if<cluster::SharedStatus>(&*decoded))
      log.add(*status, steady_now());
  });
  return log;
}

}  // namespace weir::detail::maintenance
