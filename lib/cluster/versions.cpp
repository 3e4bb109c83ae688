#include "cluster/versions.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace weir::detail::cluster {
namespace {

using Part = Shape::Part;

bool overlap(const std::set<std::string>& a, const std::set<std::string>& b) {
  return std::ranges::any_of(a, [&](const std::string& name) { return b.contains(name); });
}

bool match(const Part& a, const Part& b) { return overlap(a.sources, b.sources); }

std::optional<std::string> why_unmatched(const Shape& one, const Shape& other) {
  for (const Part& part : one.parts) {
    if (std::ranges::count_if(other.parts, [&](const Part& each) { return match(part, each); }) >
        1) {
      return fmt::format("one version reads {} in one task, and the other in several",
                         fmt::join(part.sources, " and "));
    }
    for (const Part& each : other.parts) {
      const auto shared = std::ranges::find_first_of(part.changelogs, each.changelogs);
      if (shared == part.changelogs.end() || match(part, each)) continue;
      return fmt::format("one version writes {} from {}, and the other from {}", *shared,
                         fmt::join(part.sources, " and "), fmt::join(each.sources, " and "));
    }
  }
  return std::nullopt;
}

std::optional<std::string> why_apart(const Shape& a, const Shape& b) {
  const auto why = why_unmatched(a, b);
  return why ? why : why_unmatched(b, a);
}

/// Numbers stay as they are, since the plan uses them.
void add_parts(Shape& all, const Shape& added) {
  for (const Part& part : added.parts) {
    const auto same =
        std::ranges::find_if(all.parts, [&](const Part& each) { return match(part, each); });
    Part& joined = same == all.parts.end() ? all.parts.emplace_back() : *same;
    joined.tasks = std::max(joined.tasks, part.tasks);
    joined.has_changelogs = joined.has_changelogs || part.has_changelogs;
    joined.sources.insert(part.sources.begin(), part.sources.end());
    joined.changelogs.insert(part.changelogs.begin(), part.changelogs.end());
  }
}

using Statuses = std::map<Incarnation, const Status*>;

/// Null for a process whose statuses were trimmed.
Statuses statuses_of(const LogView& log, const Plan& plan) {
  Statuses statuses;
  for (const auto& [incarnation, assignment] : plan.assignments)
    statuses[incarnation] = log.status_of(incarnation, assignment.process);
  return statuses;
}

const Shape* find_shape(const Statuses& statuses, std::uint64_t hash) {
  for (const auto& [incarnation, status] : statuses) {
    if (status != nullptr && status->shape.hash == hash) return &status->shape;
  }
  return nullptr;
}

bool is_staying(const Status* status) {
  return status != nullptr && status->presence == Presence::staying;
}

/// A version lasts while any process of it stays, or has a task left.
std::vector<TopologyVersion> lasting_versions(const Plan& old, const Statuses& present) {
  std::set<Incarnation> holders;
  for (const auto& [task, revocation] : old.revocations) holders.insert(revocation.holder);
  for (const auto& [incarnation, assignment] : old.assignments) {
    const bool is_unheard = present.contains(incarnation) && present.at(incarnation) == nullptr;
    if (!assignment.active.empty() || (is_unheard && !assignment.standby.empty()))
      holders.insert(incarnation);
  }
  std::vector<TopologyVersion> versions = old.versions;
  if (versions.empty()) versions.push_back({old.shape.hash, holders});
  for (TopologyVersion& version : versions) {
    std::erase_if(version.incarnations, [&](Incarnation each) {
      return !present.contains(each) || !holders.contains(each);
    });
    for (const auto& [incarnation, status] : present) {
      if (is_staying(status) && status->shape.hash == version.hash && admits(old, status->shape))
        version.incarnations.insert(incarnation);
    }
  }
  std::erase_if(versions,
                [](const TopologyVersion& version) { return version.incarnations.empty(); });
  return versions;
}

void admit_versions(const Statuses& present, Plan& next) {
  for (const auto& [incarnation, status] : present) {
    if (!is_staying(status)) continue;
    const Shape& shape = status->shape;
    auto own = std::ranges::find(next.versions, shape.hash, &TopologyVersion::hash);
    if (own == next.versions.end()) {
      if (why_apart(next.shape, shape)) continue;
      add_parts(next.shape, shape);
      own = next.versions.insert(own, {shape.hash});
    }
    own->incarnations.insert(incarnation);
  }
}

/// An input that grew adds tasks as soon as any process has seen it.
void count_tasks(const Statuses& present, Plan& next) {
  std::vector<std::int32_t> counts(next.shape.parts.size());
  for (const TopologyVersion& version : next.versions) {
    for (const Incarnation incarnation : version.incarnations) {
      const Status* status = present.at(incarnation);
      const Shape& shape = status != nullptr ? status->shape : next.shape;
      const Renumbering in_plan{shape, next.shape};
      for (std::int32_t number = 0; const Part& part : shape.parts) {
        const auto task = in_plan(TaskId{number++, 0});
        if (!task || task->subtopology >= std::ssize(counts)) continue;
        std::int32_t& count = counts[static_cast<std::size_t>(task->subtopology)];
        count = std::max(count, part.tasks);
      }
    }
  }
  for (std::size_t i = 0; i < counts.size(); ++i) next.shape.parts[i].tasks = counts[i];
}

}  // namespace

Renumbering::Renumbering(const Shape& from, const Shape& to) : is_identity_{from.hash == to.hash} {
  if (is_identity_) return;
  for (std::int32_t number = 0; const Part& part : from.parts) {
    const auto same =
        std::ranges::find_if(to.parts, [&](const Part& each) { return match(part, each); });
    if (same != to.parts.end())
      numbers_[number] = static_cast<std::int32_t>(same - to.parts.begin());
    ++number;
  }
}

std::optional<TaskId> Renumbering::operator()(TaskId task) const {
  if (is_identity_) return task;
  const auto found = numbers_.find(task.subtopology);
  if (found == numbers_.end()) return std::nullopt;
  return TaskId{found->second, task.partition};
}

TaskSet Renumbering::operator()(const TaskSet& tasks) const {
  TaskSet renumbered;
  for (const TaskId task : tasks) {
    if (const auto other = (*this)(task)) renumbered.insert(*other);
  }
  return renumbered;
}

Plan renumbered(Plan plan, const Shape& shape) {
  if (plan.shape.hash == shape.hash) return plan;
  const Renumbering renumber{plan.shape, shape};
  for (auto& [incarnation, assignment] : plan.assignments) {
    assignment.active = renumber(assignment.active);
    assignment.standby = renumber(assignment.standby);
  }
  plan.revocations = renumber(plan.revocations);
  plan.moves = renumber(plan.moves);
  plan.shape = shape;
  return plan;
}

bool admits(const Plan& plan, const Shape& shape) {
  return plan.shape.hash == shape.hash ||
         std::ranges::count(plan.versions, shape.hash, &TopologyVersion::hash) > 0;
}

std::optional<std::string> why_kept_out(const LogView& log, const Shape& shape) {
  const Plan& plan = *log.plan();
  if (admits(plan, shape)) return std::nullopt;
  return why_apart(plan.shape, shape);
}

bool choose_versions(const LogView& log, Plan& next) {
  const Statuses present = statuses_of(log, next);
  const SharedPlan& old = log.plan();
  if (old) {
    next.shape = old->shape;
    next.versions = lasting_versions(*old, present);
  }
  const bool carries_over = !next.versions.empty();
  if (!carries_over) {
    const auto first =
        std::ranges::find_if(present, [](const auto& each) { return is_staying(each.second); });
    if (first == present.end()) return false;
    next.shape = first->second->shape;
    next.versions = {{next.shape.hash}};
    for (const auto& [incarnation, status] : present) {
      if (is_staying(status) && status->shape.hash == next.shape.hash)
        next.versions.front().incarnations.insert(incarnation);
    }
  } else {
    admit_versions(present, next);
  }

  const std::uint64_t oldest = next.versions.front().hash;
  if (next.versions.size() > 1 && next.shape.hash == oldest) next.shape.hash = ~oldest;
  const Shape* only = next.versions.size() == 1 ? find_shape(present, oldest) : nullptr;
  if (only != nullptr) next.shape = *only;
  count_tasks(present, next);
  if (next.shape.hash == oldest) next.versions.clear();
  return carries_over;
}

}  // namespace weir::detail::cluster
