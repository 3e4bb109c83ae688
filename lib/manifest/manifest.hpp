#pragma once

#include <atomic>
#include <map>
#include <set>

#include "base/locked.hpp"
#include "commit/transactions.hpp"
#include "manifest.pb.h"

namespace weir::detail {

/// What seldom changes about an application, as far as its topic has been read.
/// proto/manifest.proto has the records. Safe to use from any thread.
class Manifest {
 public:
  struct Record {
    static Record of(const format::History& history);
    static Record of_build(std::uint64_t hash);
    static Record of_partitions(const std::string& topic, std::int32_t count);
    static Record of_reset();
    static Record of(const format::Manifest::Job& job);

    std::string key;
    std::string value;
  };
  struct Contents {
    std::map<TopicPartition, TopicId> inputs;
    /// By topic.
    std::map<std::string, format::History> histories;
    std::set<std::uint64_t> builds;
    bool was_reset = false;
    std::map<std::string, std::int32_t> partition_counts = {};
    std::optional<format::Manifest::Job> job = {};

    /// The refusal, while a restore or an import is not done.
    [[nodiscard]] std::optional<std::string> unfinished_job() const;
  };

  explicit Manifest(std::string topic) : place_{std::move(topic), 0} {}

  [[nodiscard]] const TopicPartition& place() const { return place_; }
  [[nodiscard]] Contents contents() const { return contents_.get(); }
  /// Whether it has all that was committed when the process started.
  [[nodiscard]] bool is_loaded() const { return is_loaded_; }
  [[nodiscard]] std::optional<std::string> unfinished_job() const {
    return contents_->unfinished_job();
  }
  /// Empty if no offset has ever been committed for the partition.
  [[nodiscard]] std::optional<TopicId> read_as(const TopicPartition& input) const;

  /// Takes a record's value. Throws Error for a newer format.
  void take(std::string_view bytes);
  void on_loaded() { is_loaded_ = true; }
  /// For inputs that are known from elsewhere to have been read.
  void recall(std::set<TopicPartition> inputs) { recalled_.set(std::move(inputs)); }
  /// Has a commit bring the manifest up to its inputs, in the same transaction.
  void add_news_to(CommitRequest& request, Timestamp now) const;

 private:
  TopicPartition place_;
  std::atomic<bool> is_loaded_ = false;
  Locked<Contents> contents_;
  Locked<std::set<TopicPartition>> recalled_;
};

}  // namespace weir::detail
