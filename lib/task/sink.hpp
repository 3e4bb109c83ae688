#pragma once

#include <string>

#include "task/task_core.hpp"

namespace weir::detail {

/// Encodes records into the task's output.
class Sink {
 public:
  Sink(TaskCore& core, std::size_t node);

  void write(const ErasedRecord& record);
  [[nodiscard]] const std::string& name() const { return spec_.name; }

 private:
  void pick(std::string topic);
  void check_limits(const std::string& topic, const RecordBuffer::View& record, std::size_t size);
  [[nodiscard]] std::optional<std::string> objection(const RecordBuffer::View& record,
                                                     std::size_t size) const;
  bool encode_compact(const void* value);
  bool joins_earlier(const RecordBuffer::View& record);
  void add(const std::string& topic, std::int32_t partition, const RecordBuffer::View& record);
  void add_to_chosen(const std::string& topic, const ErasedRecord& record,
                     const RecordBuffer::View& encoded);

  TaskCore& core_;
  const NodeSpec& spec_;
  const std::string& topic_;
  std::string picked_topic_;
  std::string key_;
  std::string value_;
  Headers headers_;
  bool is_early_;
  bool may_leave_out_;
  TopicLimits limits_;
  CompactForm compact_;
  Repeats repeats_ = Repeats::matter;
  /// Of the present record.
  bool is_compact_ = false;
};

}  // namespace weir::detail
