#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "actors/runtime.hpp"
#include "task/error_policy.hpp"

namespace weir::detail {

/// Hands records to a producer, and deals with those that the broker refuses.
class OutputChannel {
 public:
  /// `keep_waiting` is asked while the producer is full or flushing, and throws to give up.
  OutputChannel(Runtime& runtime, kafka::Producer& producer, std::function<void()> keep_waiting);

  void write(const OutputBatch& batch);
  /// `end` is raised as the records are acknowledged, and must last until they are.
  void write_changelog(const TopicPartition& place, const RecordBuffer& changes, std::int64_t& end);

  /// Returns once all that was written is acknowledged, or left out by the error policy. Throws
  /// KafkaError if the producer has failed, and another Error if a record is at fault.
  void await_acknowledgements();

 private:
  struct Destination {
    kafka::Producer::Topic topic;
    /// The broker deletes older records at its next check.
    std::optional<Duration> retention;
  };

  Destination& destination(const std::string& topic);
  void send(Destination& to, const std::string& topic, std::int32_t partition,
            const RecordBuffer::View& record, const Headers& headers, std::int64_t* end);
  void flush();
  void settle(std::vector<kafka::Refusal> refusals);
  [[nodiscard]] bool may_leave_out(const kafka::Refusal& refusal) const;
  [[nodiscard]] Failure explain(const kafka::Refusal& refusal) const;

  Runtime& runtime_;
  kafka::Producer& producer_;
  std::function<void()> keep_waiting_;
  ErrorPolicy errors_;
  std::map<std::string, Destination> destinations_;
  Timestamp now_;
};

}  // namespace weir::detail
