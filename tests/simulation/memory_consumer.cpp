#include "memory_clients.hpp"

namespace weir::simulation {
namespace {

/// What fetches for one reader, in the background.
struct Fetcher : std::enable_shared_from_this<Fetcher> {
  /// A record, or else the news that the partition ends there, or that it lacks the offset.
  struct Item {
    std::shared_ptr<const LoggedRecord> record;
    std::int64_t offset = 0;
    bool is_out_of_range = false;
  };

  Fetcher(MemoryBroker& server, Host& host, TopicPartition place, bool reads_committed)
      : server{server},
        link{host, server.host()},
        place{std::move(place)},
        reads_committed{reads_committed} {}

  void fetch() {
    if (!wake) return;
    link.exchange([self = shared_from_this()] { return self->serve(); },
                  [self = shared_from_this()](bool has_reply) {
                    has_reply ? self->take_reply() : self->fetch();
                  });
  }

  bool serve() {
    const Partition* partition = server.find(place);
    if (partition == nullptr) return false;
    // A client needs metadata to fetch from a topic that it has not met.
    const detail::TopicId id = server.find(place.topic)->id;
    if (std::exchange(topic_id, id) != id) ++*topic_epoch;
    reply.clear();
    reply_high = partition->end;
    reply_next = next;
    if (next < partition->start || next > partition->end) {
      reply.push_back({nullptr, next, true});
      return true;
    }
    const std::int64_t end = reads_committed ? partition->stable_end() : partition->end;
    const std::int64_t most = scheduler().percent(30) ? scheduler().between(1, 8) : 1000;
    for (auto record = partition->from(next);
         record != partition->records.end() && (*record)->offset < end; ++record) {
      if (std::ssize(reply) == most) return true;
      if (!reads_committed || !(*record)->is_aborted()) reply.push_back({*record});
      reply_next = (*record)->offset + 1;
    }
    reply_next = std::max(next, end);
    // As with librdkafka, the end is told by a fetch of its own.
    if (reply.empty()) reply.push_back({nullptr, reply_next});
    return true;
  }

  /// A real client's fetch for the end is held, and brings the next records.
  void charge() const {
    if (!reply.front().record) return;
    std::size_t bytes = 0;
    for (const Item& item : reply)
      bytes += item.record ? Traffic::record_bytes + item.record->value.value_or("").size() : 0;
    link.host().traffic.add(place.topic.ends_with("-heartbeats") ? "heartbeats" : "log", bytes);
  }

  void take_reply() {
    if (!wake) return;
    if (is_for_coordination(place.topic)) charge();
    const bool was_empty = queue.empty();
    const Item last = reply.back();
    if (last.record || last.is_out_of_range || last.offset != told_end)
      queue.insert(queue.end(), reply.begin(), reply.end());
    next = reply_next;
    high = reply_high;
    if (was_empty && !queue.empty()) wake();
    if (last.is_out_of_range) return;
    if (!last.record) told_end = last.offset;
    Partition* partition = server.find(place);
    if (last.record || partition == nullptr || partition->end != high ||
        (reads_committed && partition->stable_end() > next)) {
      return fetch();
    }
    // This stands for a fetch that the broker holds.
    partition->waiting_fetches.emplace_back([self = shared_from_this()] {
      if (self->wake) scheduler().after(0ms, self->link.host(), [self] { self->fetch(); });
    });
  }

  MemoryBroker& server;
  Link link;
  TopicPartition place;
  bool reads_committed;
  detail::TopicId topic_id = {};
  std::shared_ptr<std::uint64_t> topic_epoch;
  /// Empty once the reader has gone.
  Action wake;
  std::int64_t next = 0;
  std::int64_t high = -1;
  std::int64_t told_end = -1;
  std::vector<Item> reply;
  std::int64_t reply_next = 0;
  std::int64_t reply_high = 0;
  std::deque<Item> queue;
};

class MemoryReader final : public broker::Reader {
 public:
  explicit MemoryReader(std::shared_ptr<Fetcher> fetcher)
      : Reader{fetcher->next}, fetcher_{std::move(fetcher)} {}
  ~MemoryReader() override { fetcher_->wake = {}; }

  detail::InputBatch poll(std::size_t limit) override {
    auto& queue = fetcher_->queue;
    is_drained_ = queue.empty();
    if (is_drained_) return {};
    const auto owner = std::make_shared<std::vector<std::shared_ptr<const LoggedRecord>>>();
    detail::InputBatch batch{{}, owner};
    for (; limit > 0 && !queue.empty(); --limit, queue.pop_front()) {
      const auto& [record, offset, is_out_of_range] = queue.front();
      is_out_of_range_ = is_out_of_range;
      is_at_end_ = !record && !is_out_of_range;
      position_ = record ? record->offset + 1 : offset;
      if (!record) continue;
      has_read_ = true;
      owner->push_back(record);
      batch.records.push_back(
          {record->key, record->value, record->time, record->offset, false, record->headers});
    }
    return batch;
  }

  [[nodiscard]] std::optional<std::int64_t> lag() const override {
    if (is_at_end_ && fetcher_->queue.empty()) return 0;
    if (fetcher_->high < position_ || (fetcher_->high == position_ && !has_read_))
      return std::nullopt;
    return fetcher_->high - position_;
  }

 private:
  std::shared_ptr<Fetcher> fetcher_;
  bool is_at_end_ = false;
  bool has_read_ = false;
};

class MemoryConsumer final : public broker::Consumer {
 public:
  MemoryConsumer(MemoryBroker& server, Host& host, bool reads_committed)
      : server_{server}, link_{host, server.host()}, reads_committed_{reads_committed} {}

  std::unique_ptr<broker::Reader> read(const TopicPartition& place, std::int64_t offset,
                                       Action wake, broker::OnDamage /*on_damage*/) override {
    // librdkafka would give the records to only one of them.
    if (const auto other = fetchers_[place].lock(); other && other->wake)
      throw std::logic_error{"a second reader of " + place.name()};
    const auto fetcher = std::make_shared<Fetcher>(server_, link_.host(), place, reads_committed_);
    fetchers_[place] = fetcher;
    fetcher->next = offset;
    fetcher->topic_epoch = topic_epoch_;
    fetcher->wake = std::move(wake);
    fetcher->fetch();
    return std::make_unique<MemoryReader>(fetcher);
  }

  broker::Offsets readable_ends(const std::vector<TopicPartition>& places,
                                Duration timeout) override {
    const auto stable = +[](const Partition& partition) { return partition.stable_end(); };
    const auto end = +[](const Partition& partition) { return partition.end; };
    return ask_offsets(server_, link_, places, reads_committed_ ? stable : end, timeout);
  }

  [[nodiscard]] std::optional<std::uint64_t> topic_epoch() const override { return *topic_epoch_; }

 private:
  MemoryBroker& server_;
  Link link_;
  bool reads_committed_;
  std::shared_ptr<std::uint64_t> topic_epoch_ = std::make_shared<std::uint64_t>();
  std::map<TopicPartition, std::weak_ptr<Fetcher>> fetchers_;
};

}  // namespace

std::unique_ptr<broker::Consumer> make_consumer(MemoryBroker& server, Host& host,
                                                bool reads_committed) {
  return std::make_unique<MemoryConsumer>(server, host, reads_committed);
}

}  // namespace weir::simulation
