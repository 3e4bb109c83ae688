#include "cluster/routes.hpp"

#include <algorithm>
#include <utility>

namespace weir::detail::cluster {
namespace {

/// Only a task that runs has restored all its keys.
std::uint64_t key_fits_of(const Status* owner, TaskId task, std::size_t partitions) {
  if (owner == nullptr || !owner->held.contains(task)) return 0;
  const auto copy = owner->copies.find(task);
  return copy != owner->copies.end() && std::cmp_equal(copy->second.fit_partitions, partitions)
             ? copy->second.key_fits
             : 0;
}

}  // namespace

Routes::Routes(SharedPlan in_force, std::uint64_t shape, Incarnation self, const LogView& log)
    : plan{std::move(in_force)} {
  for (const Shape::Part& part : plan->shape.parts)
    parts.push_back({std::vector<const Assignment*>(static_cast<std::size_t>(part.tasks))});
  for (const auto& [incarnation, assignment] : plan->assignments) {
    if (incarnation == self) own = &assignment;
    const Status* status = log.status_of(incarnation, assignment.process);
    if (status != nullptr && status->shape.hash != shape) status = nullptr;
    for (const TaskId task : assignment.active) {
      Part& part = parts.at(static_cast<std::size_t>(task.subtopology));
      if (std::cmp_greater_equal(task.partition, part.owners.size())) continue;
      part.owners[static_cast<std::size_t>(task.partition)] = &assignment;
      part.key_fits.add(key_fits_of(status, task, part.owners.size()));
    }
  }
  for (Part& part : parts) {
    if (std::ranges::count(part.owners, nullptr) > 0) part.key_fits.add(0);
  }
}

}  // namespace weir::detail::cluster
