#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/tally.hpp"
#include "task/error_policy.hpp"
#include "topics/repartition_packs.hpp"
#include "topics/topic_admin.hpp"

namespace weir::detail {

/// Owns a producer, hands records to it, and deals with those that the broker refuses.
///
/// The broker refuses whole batches. Where the error policy may go on after that, the blameless
/// records are sent again, and nothing may have overtaken them. So output that is in no transaction
/// then goes in rounds, of at most one batch for each partition.
class OutputChannel {
 public:
  /// `keep_waiting` is asked now and then during a write or a flush, and throws to give up. It is
  /// told whether any record has been acknowledged since it was last asked.
  OutputChannel(const Config& config, const Blueprint& blueprint, broker::Clients& clients,
                TopicAdmin& topics, Tally& tally,
                const std::optional<std::string>& transactional_id,
                std::function<void(bool)> keep_waiting);

  [[nodiscard]] broker::Producer& producer() { return *producer_; }
  void keep_waiting() {
    keep_waiting_(std::exchange(acknowledged_, producer_->acknowledged()) !=
                  producer_->acknowledged());
  }

  void write(const OutputBatch& batch);
  /// `end` is raised when the last record is acknowledged, and must last until it is.
  void write_changelog(std::size_t store, std::int32_t partition, const RecordBuffer& changes,
                       std::int64_t& end);

  /// Returns once all that was written is acknowledged, or left out by the error policy. Throws
  /// KafkaError if the producer has failed, and another Error if a record is at fault.
  void await_acknowledgements();
  /// When that must be called at the latest, to end the round.
  [[nodiscard]] Instant round_ends_at() const { return round_ends_at_; }

 private:
  struct Destination {
    broker::Producer::Topic topic;
    Duration retention = Duration::max();
    /// Counts the records from before the retention since the last that was not.
    std::int64_t expired_run = 0;
    bool is_described = false;
    /// Of the present round.
    std::size_t bytes = 0;
    /// Null unless it is a repartition.
    std::unique_ptr<RepartitionPacks> packs;
  };

  void check_retention(const std::string& topic, Destination& to, std::size_t records,
                       const std::function<std::optional<Timestamp>(std::size_t)>& time_of);
  void write_part(const OutputBatch& batch);
  bool have_limits_changed(const std::string& topic);
  Destination& destination(const std::string& topic);
  std::unique_ptr<RepartitionPacks> packs_for(const std::string& topic, Destination& to);
  void join_round(Destination& to, const std::string& topic, std::size_t bytes);
  void send(Destination& to, const std::string& topic, std::int32_t partition,
            const RecordBuffer::View& record, const Headers& headers, std::int64_t* end);
  std::int32_t look_up(const std::string& topic);
  void await_partition(const std::string& topic, std::int32_t partition);
  void flush();
  void settle(std::vector<broker::Refusal> refusals);
  [[noreturn]] void give_up(const std::vector<broker::Refusal>& refusals);
  [[nodiscard]] bool may_leave_out(const broker::Refusal& refusal) const;
  [[nodiscard]] Failure explain(const broker::Refusal& refusal) const;

  const Config& config_;
  const Blueprint& blueprint_;
  TopicAdmin& topics_;
  const TopicCatalog& catalog_ = topics_.catalog();
  Tally& tally_;
  bool is_transactional_;
  bool goes_in_rounds_;
  std::size_t batch_bytes_;
  /// As they were before this producer's tasks started, or else when it first wrote there.
  std::map<std::string, TopicLimits> limits_;
  std::unique_ptr<broker::Producer> producer_;
  std::function<void(bool)> keep_waiting_;
  ErrorPolicy errors_;
  std::map<std::string, Destination> destinations_;
  std::uint64_t acknowledged_ = 0;
  Instant round_ends_at_ = Instant::max();
};

}  // namespace weir::detail
