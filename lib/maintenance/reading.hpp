#pragma once

#include "base/wakeup.hpp"
#include "broker/clients.hpp"
#include "broker/on_damage.hpp"
#include "cluster/log_view.hpp"

// This folder works on an application from outside its group. All of it blocks, and throws Error.

namespace weir::detail::maintenance {

inline constexpr Duration timeout{2000};

template <class Call>
auto retrying(const Call& call, Duration patience = std::chrono::seconds{30}) {
  return broker::retrying(patience, call);
}

/// The records of one partition, from one offset up to another.
class Scan {
 public:
  Scan(broker::Consumer& consumer, TopicPartition place, std::int64_t from, std::int64_t to,
       broker::OnDamage on_damage = {});

  /// Has no records only at the end.
  InputBatch next();
  /// After all that `next` has given.
  [[nodiscard]] std::int64_t position() const { return position_; }

 private:
  TopicPartition place_;
  std::int64_t position_;
  std::int64_t end_;
  Wakeup wakeup_;
  std::unique_ptr<broker::Reader> reader_;
};

template <class Use>
void for_each_record(Scan& scan, const Use& use) {
  for (InputBatch batch = scan.next(); !batch.records.empty(); batch = scan.next()) {
    for (const InputRecord& record : batch.records) use(record);
  }
}

std::vector<TopicPartition> places_of(const std::map<std::string, std::int32_t>& topics);
broker::Offsets edges_of(broker::Clients& clients, const std::vector<TopicPartition>& places,
                         broker::Edge edge);
/// The group's offsets in any of these topics, which are given with their partition counts.
broker::CommittedOffsets committed_in(broker::Clients& clients,
                                      std::map<std::string, std::int32_t> topics);
/// The highest end that the commits give a changelog, if any names it. Only they tell an
/// application's own changelogs from those of one with a longer id.
std::optional<std::int64_t> committed_end(const broker::CommittedOffsets& committed,
                                          const std::string& changelog);
cluster::LogView read_coordination_log(broker::Clients& clients, const std::string& topic);

}  // namespace weir::detail::maintenance
