#pragma once

#include <string_view>

#include "task/commit_metadata.hpp"

namespace weir::detail {

/// What a task's commit says of event time, among the metadata's named numbers. Each is left out
/// while it has its default, so a commit by Kafka Streams or 1.0.0 reads as one with no skew.
class CommittedTimes {
 public:
  enum class Kind : char {
    /// Of an input topic. By default the stream time.
    watermark = 'w',
    /// The lowest hold ahead of the sinks of a topic. By default none.
    hold = 'h',
    /// What a processor has passed on, if that is above its hold. By default `no_time`.
    output = 'o',
    /// How far a store has expired. By default the stream time.
    expiry = 'e',
  };
  /// Each is 0 by default.
  enum class Count : char {
    /// Under at-most-once: 1 if the offsets are ahead of what has been processed.
    claims = 'c',
    /// 1 while a processor has work pending elsewhere.
    pending = 'p',
    /// The stages whose `at_end` callbacks have run, and that no record has reached since.
    ended_stages = 'x',
  };

  static constexpr std::string_view prefix = "weir.end.t";

  explicit CommittedTimes(Timestamp stream_time = no_time) : stream_time_{stream_time} {}
  explicit CommittedTimes(const InputPositions& positions);

  [[nodiscard]] Timestamp stream_time() const { return stream_time_; }
  [[nodiscard]] Timestamp get(Kind kind, std::string_view name) const;
  void set(Kind kind, std::string_view name, Timestamp time);
  [[nodiscard]] std::int32_t get(Count count) const;
  void set(Count count, std::int32_t number);

  /// Replaces those that the inputs have.
  void write_to(InputPositions& positions) const;

  friend bool operator==(const CommittedTimes&, const CommittedTimes&) = default;

 private:
  [[nodiscard]] Timestamp default_of(Kind kind) const;

  Timestamp stream_time_ = no_time;
  SavedNumbers numbers_;
};

}  // namespace weir::detail
