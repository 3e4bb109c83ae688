#pragma once

#include <functional>
#include <string_view>

#include "base/records.hpp"
#include "base/topic_limits.hpp"
#include "config/config.hpp"
#include "weir/errors.hpp"

namespace weir::detail {

/// The error policy has chosen to fail, so no unit of work further out may ask it again.
struct FinalRecordError : RecordError {
  using RecordError::RecordError;
};

/// Does with failed records what the user chose.
class ErrorPolicy {
 public:
  using LimitsOf = std::function<TopicLimits(const std::string& topic)>;

  explicit ErrorPolicy(const Config& config, LimitsOf limits_of = {})
      : config_{config}, limits_of_{std::move(limits_of)} {}

  /// Whether a task may go on after a call that failed halfway, and so must be able to undo it.
  [[nodiscard]] bool needs_undo() const;

  /// Returns if the record is to be left out, having added any dead letter to `output`. Throws
  /// FinalRecordError otherwise.
  void handle(const Failure& failure, const Headers& headers, Timestamp now, OutputBatch& output);

  /// Adds a dead letter if there is a topic for them, cut to fit that topic.
  void dead_letter(const Failure& failure, const Headers& headers, Timestamp now,
                   OutputBatch& output) const;
  /// The same for the topic of late records.
  void keep_late(const Failure& failure, const Headers& headers, std::optional<Duration> lateness,
                 Timestamp now, OutputBatch& output) const;

 private:
  [[nodiscard]] TopicLimits limits_of(const std::string& topic) const;
  [[nodiscard]] ErrorAction choose(const Failure& failure) const;

  const Config& config_;
  LimitsOf limits_of_;
  Throttle warning_{std::chrono::seconds{5}};
};

/// The same failure, with that record's bytes.
inline Failure about(const InputRecord& record, Timestamp time, Failure failure) {
  failure.key = record.key;
  failure.value = record.plain_value();
  failure.time = time;
  return failure;
}

/// The reason under which such a failure is counted.
std::string_view drop_reason(Stage stage);

}  // namespace weir::detail
