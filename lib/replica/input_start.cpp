#include "replica/input_start.hpp"

#include <algorithm>

namespace weir::detail {
namespace {

InputStart go_on_after_loss(const Config& config, const std::string& loss, InputPosition position,
                            std::int64_t offset) {
  if (!config.skip_lost_input) {
    throw Error{
        fmt::format("{}. Set lost.input.action=skip to go on from offset {}", loss, offset)};
  }
  config.log.warning("{}. Going on from offset {}", loss, offset);
  const bool goes_back = offset < position.offset;
  position.move_to(offset);
  return {position, goes_back};
}

/// Its offsets, whether the group still has them or not, were another topic's.
InputStart start_again(const Config& config, const InputFacts& input) {
  InputPosition position = input.committed.value_or(InputPosition{});
  if (input.is_matched) {
    config.log.warning("{} has been created again, and is read from its start", input.place.name());
    position.move_to(input.log.start);
    return {position, true};
  }
  const std::string loss = fmt::format(
      "{} has been read before, but the topic was deleted and re-created, and what had not been "
      "read is lost. If it is a copy with the same offsets, commit the group's offsets again with "
      "Kafka's own tool",
      input.place.name());
  return {go_on_after_loss(config, loss, position, input.log.start).position, true};
}

InputStart resume(const Config& config, const InputFacts& input, const InputPosition& committed) {
  const LogExtent& log = input.log;
  const auto new_from = committed.lost_from;
  const std::string lead =
      fmt::format("the committed offset of {} is {}, but", input.place.name(), committed.offset);
  if (committed.offset < log.start) {
    return go_on_after_loss(
        config,
        fmt::format(
            "{} the log now starts at {}: {} records were deleted before they were processed", lead,
            log.start, log.start - committed.offset),
        committed, log.start);
  }
  if (committed.offset <= log.end && !new_from) return {committed};
  return go_on_after_loss(
      config,
      fmt::format("{} the topic was re-created or truncated, and now runs from {} to {}", lead,
                  log.start, log.end),
      committed, std::clamp(new_from.value_or(0), log.start, std::min(log.end, committed.offset)));
}

InputStart start_unread(const Config& config, const InputFacts& input) {
  if (input.processed > 0 && input.has_state) {
    return go_on_after_loss(
        config,
        fmt::format(
            "the stores hold the effects of {} up to offset {}, but the group has no offset "
            "for it: the topic was re-created, or the offset expired or was deleted. If "
            "the topic is the same, commit that offset again (or the later one of a process that "
            "has run the task since), or its records count twice",
            input.place.name(), input.processed),
        {input.processed}, input.log.start);
  }
  if (input.read_as) {
    InputStart start = go_on_after_loss(
        config,
        fmt::format("{} has been read before, but the group has no offset for it. If the topic was "
                    "re-created, what had not been read is lost. If the offset expired or was "
                    "deleted, commit it again, or its records count twice. `weir reset` starts "
                    "everything afresh",
                    input.place.name()),
        {}, input.log.start);
    start.repeats_offsets = true;
    return start;
  }
  if (!input.is_repartition && !input.reset_offset) {
    throw Error{input.place.name() +
                " has no committed offset, and auto.offset.reset or its source's reset is none"};
  }
  const std::int64_t offset = input.is_repartition ? input.log.start : *input.reset_offset;
  return {{offset}, offset < input.processed};
}

bool is_created_again(const InputFacts& input) {
  const auto before = input.committed ? input.committed->topic_id : input.read_as;
  if (!before) return false;
  if (before != TopicId::unknown && input.log.topic_id != TopicId::unknown)
    return before != input.log.topic_id;
  return input.is_matched && (input.committed ? input.committed->lost_from == 0 : input.seems_new);
}

}  // namespace

std::string unknown_offset(const TopicPartition& input) {
  return fmt::format(
      "the local files do not say which records of {} they have counted. Commit the group's offset "
      "there with Kafka's own tool, or set lost.input.action=skip to take all of them for new",
      input.name());
}

InputStart choose_start(const Config& config, const InputFacts& input) {
  InputStart start = is_created_again(input) ? start_again(config, input)
                     : input.committed       ? resume(config, input, *input.committed)
                                             : start_unread(config, input);
  start.position.topic_id = input.log.topic_id;
  start.position.lost_from.reset();
  return start;
}

}  // namespace weir::detail
