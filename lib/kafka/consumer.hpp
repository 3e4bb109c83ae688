#pragma once

#include "kafka/handle.hpp"

namespace weir::detail::kafka {

/// A client has one fetch in flight to each broker, and a partition whose queue is full is left out
/// of it. If the rest are idle, the broker holds that fetch, and the busy partition runs dry. So
/// partitions that are far behind use a client of their own, whose fetches hardly wait.
class ConsumerClient final : public Consumer {
 public:
  enum class Lane : std::uint8_t { usual, backlog };

  struct QueueLimit {
    std::size_t records;
    std::size_t bytes;
  };

  /// Fetches about `queue_bytes` ahead of each reader.
  ConsumerClient(Properties properties, std::size_t queue_bytes, HandleServices& services);

  std::unique_ptr<Reader> read(const TopicPartition& place, std::int64_t offset,
                               std::function<void()> wake, OnDamage on_damage) override;
  Offsets readable_ends(const std::vector<TopicPartition>& places, Duration timeout) override {
    return usual_.list_offsets(places, Edge::end, timeout);
  }
  [[nodiscard]] std::optional<std::uint64_t> topic_epoch() const override;

  /// The backlog's client is opened on first use.
  [[nodiscard]] Handle& handle(Lane lane = Lane::usual);
  /// At either, fetching for a reader pauses. The user's properties may have set them.
  [[nodiscard]] QueueLimit queue_limit() const { return queue_limit_; }

 private:
  Properties properties_;
  std::shared_ptr<Handle::Responses> responses_ = std::make_shared<Handle::Responses>();
  HandleServices& services_;
  QueueLimit queue_limit_;
  Handle usual_;
  std::mutex backlog_mutex_;
  std::optional<Handle> backlog_;
};

}  // namespace weir::detail::kafka
