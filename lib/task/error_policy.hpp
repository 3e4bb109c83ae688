#pragma once

#include <string_view>

#include "base/records.hpp"
#include "config/config.hpp"
#include "weir/errors.hpp"

namespace weir::detail {

/// Does with failed records what the user chose.
class ErrorPolicy {
 public:
  explicit ErrorPolicy(const Config& config) : config_{config} {}

  /// Whether a task may go on after a call that failed halfway, and so must be able to undo it.
  [[nodiscard]] bool needs_undo() const;

  /// Returns if the record is to be left out, having added any dead letter to `output`. Throws
  /// RecordError otherwise.
  void handle(const Failure& failure, Timestamp time, const Headers& headers, Timestamp now,
              OutputBatch& output);

  /// Adds a dead letter if there is a topic for them.
  void dead_letter(const Failure& failure, Timestamp time, Headers headers, Timestamp now,
                   OutputBatch& output) const;

 private:
  const Config& config_;
  Throttle warning_{std::chrono::seconds{5}};
};

/// The reason under which such a failure is counted.
std::string_view drop_reason(Stage stage);

}  // namespace weir::detail
