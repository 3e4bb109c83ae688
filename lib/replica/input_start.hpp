#pragma once

#include <cstdint>
#include <optional>

#include "base/task_id.hpp"
#include "config/config.hpp"
#include "replica/restore_rules.hpp"
#include "task/checkpoint.hpp"

namespace weir::detail {

/// All that is known of one input of a task that is about to start.
struct InputFacts {
  TopicPartition place;
  bool is_repartition = false;
  LogExtent log = {};
  /// Where its reset policy starts it, if it has no offset. Empty if that is `none`.
  std::optional<std::int64_t> reset_offset = {};
  std::optional<InputPosition> committed = {};
  /// How far the local copy says that the input has been processed.
  std::int64_t processed = 0;
  /// Whether the task's changelogs hold anything.
  bool has_state = false;
  /// The id under which the manifest has it, if the group has ever had an offset for it.
  std::optional<TopicId> read_as = {};
  /// A pattern's topics come and go, so one that is created again is simply read from its start.
  bool is_matched = false;
  /// Where ids cannot tell: it has appeared while the process ran, or the task has other offsets,
  /// which would have expired with its own.
  bool seems_new = false;
};

struct InputStart {
  InputPosition position;
  /// Offsets that were processed will come again, for other records.
  bool repeats_offsets = false;
};

/// The refusal for an input that restored state comes from, but of which no offset is known.
std::string unknown_offset(const TopicPartition& input);

/// Throws Error if records were lost and the settings do not accept that, or if they give no place.
InputStart choose_start(const Config& config, const InputFacts& input);

}  // namespace weir::detail
