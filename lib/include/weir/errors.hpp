#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "weir/time.hpp"

namespace weir {

/// The base of everything that Weir throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong topology, setting, option or call.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Bytes that a serde cannot read, or a value that it cannot write.
class SerdeError : public Error {
 public:
  using Error::Error;
};

/// A disk or a server has failed. No record is to blame, so no error policy skips one for it: it
/// always ends the task. Throw it from your own processors and serdes for the same effect.
class EnvironmentError : public Error {
 public:
  using Error::Error;
};

/// Where a record has failed. Each has an error policy of its own.
enum class Stage { decoding, processing, producing };

/// What went wrong with one record, one row that a task has made, or one callback.
struct Failure {
  Stage stage = Stage::processing;  ///< Which policy applies.
  std::string node;                 ///< The source, processor or sink that failed.
  std::string topic;  ///< The input record's topic. It is empty unless such a record is at fault.
  std::int32_t partition = -1;       ///< The input record's partition, or -1.
  std::int64_t offset = -1;          ///< The input record's offset, or -1.
  std::optional<std::string> key;    ///< The key's bytes as in Kafka, or nothing for null.
  std::optional<std::string> value;  ///< The value's bytes as in Kafka, or nothing for null.
  std::string message;               ///< The cause in words.
  std::exception_ptr cause;          ///< What was thrown, if anything was.
  Timestamp time = no_time;          ///< The time of the record, row, timer or tick.
};

/// Ends a task when the error policy is to fail. Its text names the node and the record's place.
class RecordError : public Error {
 public:
  /// Makes an error whose text describes `failure`.
  explicit RecordError(Failure failure);

  /// Returns what went wrong. The reference lasts as long as any copy of this error.
  [[nodiscard]] const Failure& failure() const { return *failure_; }

 private:
  std::shared_ptr<const Failure> failure_;
};

/// What an error policy does with a failed record.
enum class ErrorAction {
  fail,  ///< End the task; nothing since its last commit is committed.
  skip,  ///< Undo the record's store writes and output, count it and go on.
  /// Skip the record, and write it to the topic that `errors.dead.letter.queue.topic.name` names.
  /// The dead letter has the `__streams.errors.*` headers of Kafka Streams.
  dead_letter,
};

}  // namespace weir
