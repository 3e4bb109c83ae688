#pragma once

#include <atomic>

#include "base/locked.hpp"
#include "base/pace.hpp"
#include "broker/async_calls.hpp"
#include "broker/clients.hpp"
#include "commit/transactions.hpp"

namespace weir::detail {

/// What seldom changes about an application, as far as its topic has been read.
/// proto/manifest.proto has the records. Safe to use from any thread.
class Manifest {
 public:
  explicit Manifest(std::string topic) : place_{std::move(topic), 0} {}

  [[nodiscard]] const TopicPartition& place() const { return place_; }
  /// Whether it has all that was committed when the process started.
  [[nodiscard]] bool is_loaded() const { return is_loaded_; }
  /// Empty if no offset has ever been committed for the partition.
  [[nodiscard]] std::optional<TopicId> read_as(const TopicPartition& input) const;

  /// Throws Error for a newer format.
  void take(const InputRecord& record);
  void on_loaded() { is_loaded_ = true; }
  /// For inputs that are known from elsewhere to have been read.
  void recall(std::set<TopicPartition> inputs) { recalled_.set(std::move(inputs)); }
  /// Has a commit bring the manifest up to its inputs, in the same transaction.
  void add_news_to(CommitRequest& request) const;

 private:
  TopicPartition place_;
  std::atomic<bool> is_loaded_ = false;
  Locked<std::map<TopicPartition, TopicId>> inputs_;
  Locked<std::set<TopicPartition>> recalled_;
};

/// The part of the coordinator that keeps the Manifest up with its topic.
class ManifestFollower {
 public:
  ManifestFollower(Manifest& manifest, broker::Clients& clients, std::function<void()> wake)
      : manifest_{manifest}, clients_{clients}, wake_{std::move(wake)} {}

  void step(const broker::AsyncCalls& calls);

 private:
  Manifest& manifest_;
  broker::Clients& clients_;
  std::function<void()> wake_;
  Pace pace_;
  std::unique_ptr<broker::Reader> reader_;
  std::int64_t end_ = 0;
};

}  // namespace weir::detail
