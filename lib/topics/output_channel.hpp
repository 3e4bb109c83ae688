#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/tally.hpp"
#include "task/error_policy.hpp"
#include "topics/connection.hpp"

namespace weir::detail {

/// Owns a producer, hands records to it, and deals with those that the broker refuses.
///
/// The broker refuses whole batches. Where the error policy may go on after that, the blameless
/// records are sent again, and nothing may have overtaken them. So output then goes in rounds, of
/// at most one batch for each partition.
class OutputChannel {
 public:
  /// `keep_waiting` is asked while the producer is full or flushing, and throws to give up.
  OutputChannel(Connection& kafka, Tally& tally, const std::optional<std::string>& transactional_id,
                std::function<void()> keep_waiting);

  [[nodiscard]] broker::Producer& producer() { return *producer_; }

  void write(const OutputBatch& batch);
  /// `end` is raised when the last record is acknowledged, and must last until it is.
  void write_changelog(const TopicPartition& place, const RecordBuffer& changes, std::int64_t& end);

  /// Returns once all that was written is acknowledged, or left out by the error policy. Throws
  /// KafkaError if the producer has failed, and another Error if a record is at fault.
  void await_acknowledgements();
  /// When that must be called at the latest, to end the round.
  [[nodiscard]] Instant round_ends_at() const { return round_ends_at_; }

 private:
  struct Destination {
    broker::Producer::Topic topic;
    /// The broker deletes older records at its next check.
    std::optional<Duration> retention;
    bool is_described = false;
    /// Of the present round.
    std::size_t bytes = 0;
  };

  void write_part(const OutputBatch& batch);
  Destination& destination(const std::string& topic);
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

  Connection& kafka_;
  Tally& tally_;
  bool goes_in_rounds_;
  std::size_t batch_bytes_;
  std::unique_ptr<broker::Producer> producer_;
  std::function<void()> keep_waiting_;
  ErrorPolicy errors_;
  std::map<std::string, Destination> destinations_;
  Timestamp now_;
  Instant round_ends_at_ = Instant::max();
};

/// For a producer that writes changelogs or output.
broker::Properties writing_defaults(const Connection& kafka);

}  // namespace weir::detail
