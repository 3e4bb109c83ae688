#include "manifest/traces.hpp"

#include "upgrade/commits.hpp"

namespace weir::detail {

Checkpoints checkpoints_of(const Blueprint& blueprint, const broker::CommittedOffsets& committed) {
  std::map<TaskId, broker::CommittedOffsets> by_task;
  for (std::int32_t index = 0; const Subtopology& part : blueprint.subtopologies()) {
    for (const auto& input : committed) {
      const auto reads = [&](std::size_t source) {
        return blueprint.reads(source, input.first.topic);
      };
      if (std::ranges::any_of(part.sources, reads))
        by_task[{index, input.first.partition}].insert(input);
    }
    ++index;
  }
  Checkpoints tasks;
  for (const auto& [task, offsets] : by_task) tasks[task] = upgrade::read_checkpoint(offsets);
  return tasks;
}

std::optional<std::int64_t> committed_end(const broker::CommittedOffsets& committed,
                                          const std::string& changelog) {
  std::optional<std::int64_t> highest;
  for (const auto& input : committed) {
    if (const auto end = upgrade::read_checkpoint({input}).end_of(changelog))
      highest = std::max(highest.value_or(0), end->offset);
  }
  return highest;
}

}  // namespace weir::detail
