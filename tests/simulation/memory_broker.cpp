#include "memory_broker.hpp"

namespace weir::simulation {
namespace {

void answer_fetches(Partition& partition) {
  for (const Action& fetch : std::exchange(partition.waiting_fetches, {})) fetch();
}

}  // namespace

MemoryBroker::MemoryBroker(Duration tombstone_life, BrokerObserver* observer)
    : host_{scheduler().add_host("broker")}, tombstone_life_{tombstone_life}, observer_{observer} {
  clean();
}

void MemoryBroker::create_topic(const broker::NewTopic& topic) {
  if (topics_.contains(topic.name)) return;
  scheduler().log(host_, "creates {}, with {} partitions", topic.name, topic.partitions);
  Topic& made =
      topics_[topic.name] = {topic.settings, {}, static_cast<detail::TopicId>(++topics_created_)};
  made.partitions.resize(static_cast<std::size_t>(topic.partitions));
  made.settings.merge(
      broker::Properties{{"cleanup.policy", "delete"},
                         {"retention.ms", "604800000"},
                         {"delete.retention.ms", std::to_string(tombstone_life_.count())},
                         {"message.timestamp.type", "CreateTime"}});
}

void MemoryBroker::delete_topic(const std::string& name) {
  auto gone = topics_.extract(name);
  if (!gone) return;
  for (Partition& partition : gone.mapped().partitions) answer_fetches(partition);
  const auto is_of_topic = [&](const auto& each) { return each.first.topic == name; };
  for (auto& [group, offsets] : offsets_) std::erase_if(offsets, is_of_topic);
  for (auto& [id, producer] : producers_) {
    if (!producer.transaction) continue;
    std::erase_if(producer.transaction->records, is_of_topic);
    std::erase_if(producer.transaction->offsets, is_of_topic);
  }
}

MemoryBroker::Topic* MemoryBroker::find(const std::string& name) {
  const auto found = topics_.find(name);
  return found == topics_.end() ? nullptr : &found->second;
}

Partition* MemoryBroker::find(const TopicPartition& place) {
  Topic* topic = find(place.topic);
  if (topic == nullptr || place.partition >= std::ssize(topic->partitions)) return nullptr;
  return &topic->partitions[static_cast<std::size_t>(place.partition)];
}

void MemoryBroker::delete_records(const TopicPartition& place, std::int64_t before) {
  Partition& partition = *find(place);
  if (before <= partition.start) return;
  scheduler().log(host_, "{} now starts at {}", place.name(), before);
  partition.start = before;
  if (observer_ != nullptr) observer_->on_trimmed(place, before);
  partition.records.erase(partition.records.begin(), partition.from(before));
}

std::int64_t MemoryBroker::append(const TopicPartition& place, Message message, Sender sender,
                                  const Session* session) {
  Partition& partition = *find(place);
  const std::int64_t offset = partition.end++;
  const auto transaction = session == nullptr ? nullptr : producers_.at(session->id).transaction;
  const LoggedRecord& record = *partition.records.emplace_back(
      std::make_shared<LoggedRecord>(LoggedRecord{std::move(message), offset, transaction}));
  if (transaction) {
    if (!transaction->records.contains(place)) partition.held_from.insert(offset);
    transaction->records[place].push_back(offset);
  } else if (observer_ != nullptr) {
    observer_->on_record(place, record, sender);
  }
  answer_fetches(partition);
  return offset;
}

std::optional<std::int64_t> MemoryBroker::init_transactions(const std::string& id,
                                                            Duration timeout) {
  Producer& producer = producers_[id];
  ++producer.epoch;
  producer.timeout = timeout;
  if (!producer.transaction) return producer.epoch;
  end_transaction(id, Transaction::State::aborted);
  return std::nullopt;
}

MemoryBroker::Verdict MemoryBroker::admit(const Session& session, Sender sender) {
  Producer& producer = producers_.at(session.id);
  if (producer.epoch != session.epoch) return Verdict::refused;
  if (producer.transaction)
    return producer.transaction->state == Transaction::State::open ? Verdict::done : Verdict::later;
  producer.transaction = std::make_shared<Transaction>(Transaction{sender});
  scheduler().after(producer.timeout, host_,
                    [this, id = session.id, opened = producer.transaction] {
                      if (opened->state != Transaction::State::open) return;
                      ++producers_.at(id).epoch;
                      end_transaction(id, Transaction::State::aborted);
                    });
  return Verdict::done;
}

MemoryBroker::Verdict MemoryBroker::add_offsets(const Session& session, const std::string& group,
                                                const broker::CommittedOffsets& offsets) {
  if (before_next_offsets) std::exchange(before_next_offsets, {})();
  // They go by the topic's name, and librdkafka tries again while that is unknown.
  if (std::ranges::any_of(offsets, [&](const auto& each) { return find(each.first) == nullptr; }))
    return Verdict::later;
  Transaction& transaction = *producers_.at(session.id).transaction;
  transaction.group = group;
  for (const auto& [place, offset] : offsets) transaction.offsets[place] = offset;
  return Verdict::done;
}

MemoryBroker::Verdict MemoryBroker::commit_transaction(const Session& session) {
  const Producer& producer = producers_.at(session.id);
  if (producer.epoch != session.epoch) return Verdict::refused;
  if (producer.transaction) end_transaction(session.id, Transaction::State::committed);
  return Verdict::done;
}

void MemoryBroker::end_transaction(const std::string& id, Transaction::State state) {
  Transaction& transaction = *producers_.at(id).transaction;
  if (transaction.state != Transaction::State::open) return;
  transaction.state = state;
  const bool is_committed = state == Transaction::State::committed;
  scheduler().log(host_, "{} the transaction of {}", is_committed ? "commits" : "aborts", id);
  for (const auto& [place, offsets] : transaction.records) {
    write_marker(id, [this, place, first = offsets.front(), topic = find(place.topic)->id] {
      Partition* partition = find(place);
      if (partition == nullptr) return;
      ++partition->end;
      if (find(place.topic)->id == topic) partition->held_from.erase(first);
      answer_fetches(*partition);
    });
  }
  write_marker(id, [this, &transaction, is_committed] {
    for (const auto& [place, offset] : std::exchange(transaction.offsets, {})) {
      if (is_committed) offsets_[transaction.group][place] = offset;
    }
  });
  if (!is_committed || observer_ == nullptr) return;
  for (const auto& [place, offsets] : transaction.records) {
    const Partition& partition = *find(place);
    for (const std::int64_t offset : offsets) {
      if (offset >= partition.start)
        observer_->on_record(place, **partition.from(offset), transaction.sender);
    }
  }
  observer_->on_offsets(transaction.offsets, transaction.sender);
}

/// Each takes its own time, so a commit shows in some places before others.
void MemoryBroker::write_marker(const std::string& id, Action take_effect) {
  Producer& producer = producers_.at(id);
  ++producer.transaction->missing_markers;
  const Span delay = scheduler().between(100us, scheduler().percent(3) ? 100ms : 3ms);
  scheduler().after(delay, host_, [&producer, take_effect = std::move(take_effect)] {
    take_effect();
    if (--producer.transaction->missing_markers == 0) producer.transaction.reset();
  });
}

GroupCoordinator& MemoryBroker::group(const std::string& id) {
  return groups_
      .try_emplace(id, host_, [this](const std::string& topic) { return topics_.contains(topic); })
      .first->second;
}

void MemoryBroker::commit_offsets(const std::string& group, const broker::CommittedOffsets& offsets,
                                  Sender sender) {
  for (const auto& [place, offset] : offsets) offsets_[group][place] = offset;
  if (observer_ != nullptr) observer_->on_offsets(offsets, sender);
}

broker::CommittedOffsets MemoryBroker::offsets(const std::string& group,
                                               const std::vector<TopicPartition>& places) {
  broker::CommittedOffsets found;
  const broker::CommittedOffsets& all = offsets_[group];
  for (const TopicPartition& place : places) {
    if (const auto offset = all.find(place); offset != all.end()) found.insert(*offset);
  }
  return found;
}

std::optional<broker::CommittedOffsets> MemoryBroker::stable_offsets(
    const std::string& group, const std::vector<TopicPartition>& places) {
  for (const TopicPartition& place : places) {
    for (const auto& [id, producer] : producers_) {
      const auto& pending = producer.transaction;
      if (pending && pending->group == group && pending->offsets.contains(place))
        return std::nullopt;
    }
  }
  return offsets(group, places);
}

void MemoryBroker::clean() {
  scheduler().after(scheduler().between(100ms, 1500ms), host_, [this] { clean(); });
  for (auto& [name, topic] : topics_) {
    const std::string& policy = topic.settings.at("cleanup.policy");
    const Duration retention{std::stoll(topic.settings.at("retention.ms"))};
    for (TopicPartition place{name, 0}; const Partition& partition : topic.partitions) {
      // A versioned store's lag is over a day, which no run reaches.
      if (policy.find("compact") != std::string::npos &&
          !topic.settings.contains("min.compaction.lag.ms"))
        compact(place, Duration{std::stoll(topic.settings.at("delete.retention.ms"))});
      if (policy.find("delete") != std::string::npos && retention >= 0ms) {
        const auto young = std::ranges::find_if(partition.records, [&](const auto& record) {
          return detail::system_now() - record->time <= retention;
        });
        const std::int64_t kept =
            young == partition.records.end() ? partition.end : (*young)->offset;
        if (young != partition.records.begin())
          delete_records(place, std::min(kept, partition.stable_end()));
      }
      ++place.partition;
    }
  }
}

void MemoryBroker::compact(const TopicPartition& place, Duration tombstone_life) {
  Partition& partition = *find(place);
  const std::int64_t end = partition.stable_end();
  std::map<std::string, std::int64_t> last;
  for (const auto& record : partition.records) {
    if (record->offset < end && !record->is_aborted()) last[record->key.value()] = record->offset;
  }
  const Instant now = scheduler().now();
  std::erase_if(partition.records, [&](const auto& record) {
    if (record->offset >= end) return false;
    if (record->is_aborted() || last.at(*record->key) != record->offset) return true;
    if (!record->value && !record->cleaned_at) record->cleaned_at = now;
    return record->cleaned_at && now - *record->cleaned_at > tombstone_life;
  });
}

}  // namespace weir::simulation
