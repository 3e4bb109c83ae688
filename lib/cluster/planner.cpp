#include "cluster/planner.hpp"

#include <algorithm>

#include "cluster/placement.hpp"

namespace weir::detail::cluster {
namespace {

class Planner {
 public:
  Planner(const LogView& log, const Membership& membership, const PlanningPolicy& policy)
      : log_{log},
        membership_{membership},
        policy_{policy},
        old_{log.plan() ? *log.plan() : empty_} {}

  Plan run() {
    plan_.log_id = old_.log_id;
    plan_.epoch = Epoch{static_cast<std::int64_t>(old_.epoch) + 1};
    for (const auto& [incarnation, process] : membership_.present)
      plan_.assignments[incarnation] = {process};
    keep_what_is_held();
    choose_shape();
    choose_hosts();
    describe_tasks();
    place_actives(tasks_, hosts_.size());
    for (TaskSituation& task : tasks_) advance(task);
    place_standbys(tasks_, hosts_.size(), policy_.standby_replicas);
    write_standbys();
    return std::move(plan_);
  }

 private:
  [[nodiscard]] const Status* status(Incarnation incarnation) const {
    return log_.status_of(incarnation, membership_.present.at(incarnation));
  }

  [[nodiscard]] bool is_staying(Incarnation incarnation) const {
    return status(incarnation) == nullptr || status(incarnation)->presence == Presence::staying;
  }

  void keep_what_is_held() {
    for (const auto& [incarnation, assignment] : old_.assignments) {
      if (!membership_.present.contains(incarnation)) continue;
      for (const TaskId task : assignment.active) owners_[task] = incarnation;
    }
    for (const auto& [task, revocation] : old_.revocations) {
      if (!membership_.present.contains(revocation.holder)) continue;
      const Status* holder = status(revocation.holder);
      if (holder == nullptr || holder->epoch < revocation.epoch || holder->held.contains(task)) {
        plan_.revocations[task] = revocation;
      }
    }
  }

  /// Task numbers mean something else in another topology, so two never run at once.
  void choose_shape() {
    plan_.shape = old_.shape;
    const Shape* successor = nullptr;
    bool is_wanted = !owners_.empty() || !plan_.revocations.empty();
    for (const auto& [incarnation, process] : membership_.present) {
      if (status(incarnation) == nullptr || !is_staying(incarnation)) continue;
      const Shape& shape = status(incarnation)->shape;
      is_wanted = is_wanted || (log_.plan() && shape.hash == old_.shape.hash);
      successor = &shape;
    }
    if (!is_wanted && successor != nullptr) {
      plan_.shape = *successor;
      has_new_shape_ = true;
    }
  }

  void choose_hosts() {
    std::vector<Shape::Part> parts(plan_.shape.parts.size());
    for (const auto& [incarnation, process] : membership_.present) {
      const Status* known = status(incarnation);
      if (known == nullptr) {
        // Its statuses were trimmed. It keeps what it has until the next one comes.
        const Assignment& had = old_.assignments.at(incarnation);
        if (has_new_shape_ || (had.active.empty() && had.standby.empty())) continue;
      } else if (known->presence != Presence::staying || known->shape.hash != plan_.shape.hash) {
        continue;
      }
      host_of_[incarnation] = hosts_.size();
      hosts_.push_back(incarnation);
      const auto& seen = known == nullptr ? plan_.shape.parts : known->shape.parts;
      for (std::size_t i = 0; i < std::min(parts.size(), seen.size()); ++i) {
        parts[i] = {std::max(parts[i].tasks, seen[i].tasks), seen[i].has_changelogs};
      }
    }
    // An input that grew adds tasks as soon as any process has seen it.
    if (!hosts_.empty()) plan_.shape.parts = std::move(parts);
  }

  [[nodiscard]] std::optional<Host> host_in(const std::map<TaskId, Incarnation>& map,
                                            TaskId task) const {
    const auto entry = map.find(task);
    if (entry == map.end() || !host_of_.contains(entry->second)) return std::nullopt;
    return host_of_.at(entry->second);
  }

  void describe_tasks() {
    std::map<TaskId, std::size_t> index;
    for (std::int32_t number = 0; const Shape::Part& part : plan_.shape.parts) {
      for (TaskId id{number++, 0}; id.partition < part.tasks; ++id.partition) {
        const auto owner = host_in(owners_, id);
        const auto target = has_new_shape_ ? std::nullopt : host_in(old_.moves, id);
        index[id] = tasks_.size();
        tasks_.push_back({id, part.has_changelogs, owner, target ? target : owner,
                          !owners_.contains(id) && !plan_.revocations.contains(id)});
      }
    }
    // A task of a partition that no longer exists.
    for (const auto& [task, owner] : owners_) {
      if (!index.contains(task)) plan_.revocations[task] = {owner, plan_.epoch};
    }
    for (Host host = 0; host < hosts_.size(); ++host) {
      if (const Status* known = status(hosts_[host])) {
        for (const auto& [task, copy] : known->copies) {
          if (index.contains(task)) tasks_[index[task]].copies[host] = copy;
        }
      }
      if (has_new_shape_ || !old_.assignments.contains(hosts_[host])) continue;
      for (const TaskId task : old_.assignments.at(hosts_[host]).standby) {
        if (index.contains(task)) tasks_[index[task]].standbys.insert(host);
      }
    }
    for (TaskSituation& task : tasks_) {
      // It was released so as to go there.
      if (task.is_orphan && task.home && old_.revocations.contains(task.id)) {
        task.is_orphan = false;
        task.owner = task.home;
        owners_[task.id] = hosts_[*task.home];
        granted_.insert(task.id);
      }
    }
  }

  [[nodiscard]] bool may_move(const TaskSituation& task, Incarnation owner, Host target) const {
    const Copy theirs = task.copies.contains(target) ? task.copies.at(target) : Copy{};
    if (!task.has_changelogs || theirs.is_warm) return true;
    // An owner that is still restoring, and no further on, is not worth waiting for.
    const Status* known = status(owner);
    if (known == nullptr || known->held.contains(task.id)) return false;
    const auto own = known->copies.find(task.id);
    return own == known->copies.end() ||
           own->second.position <= theirs.position + policy_.acceptable_lag;
  }

  /// Takes a task one step towards its home. It never passes between two live owners in one plan.
  void advance(TaskSituation& task) {
    if (task.is_orphan && task.owner) {
      owners_[task.id] = hosts_[*task.owner];
      granted_.insert(task.id);
    }
    const auto owner = owners_.find(task.id);
    const bool is_away = task.home && task.owner != task.home;
    if (is_away) plan_.moves[task.id] = hosts_[*task.home];
    if (owner == owners_.end()) return;
    if (is_away && !granted_.contains(task.id) && may_move(task, owner->second, *task.home)) {
      plan_.revocations[task.id] = {owner->second, plan_.epoch};
      task.owner.reset();
    } else {
      plan_.assignments.at(owner->second).active.insert(task.id);
    }
  }

  void write_standbys() {
    std::size_t warm_ups = 0;
    // Those that have begun go first, so that none is dropped halfway.
    for (const bool has_begun : {true, false}) {
      for (TaskSituation& task : tasks_) {
        if (!task.has_changelogs || !task.home || task.owner == task.home) continue;
        const auto before = old_.assignments.find(hosts_[*task.home]);
        const bool was_standby =
            before != old_.assignments.end() && before->second.standby.contains(task.id);
        if (was_standby != has_begun || task.standbys.contains(*task.home)) continue;
        // With its owner leaving or gone, a task cannot wait for its turn.
        if (!task.owner || warm_ups++ < policy_.warmup_replicas) task.standbys.insert(*task.home);
      }
    }
    for (const TaskSituation& task : tasks_) {
      for (const Host host : task.standbys)
        plan_.assignments.at(hosts_[host]).standby.insert(task.id);
    }
  }

  const Plan empty_{};
  const LogView& log_;
  const Membership& membership_;
  const PlanningPolicy& policy_;
  const Plan& old_;
  Plan plan_;
  bool has_new_shape_ = false;
  std::map<TaskId, Incarnation> owners_;
  TaskSet granted_;
  std::vector<Incarnation> hosts_;
  std::map<Incarnation, Host> host_of_;
  std::vector<TaskSituation> tasks_;
};

}  // namespace

Membership judge_membership(const LogView& log, const std::set<std::string>& group,
                            const std::set<Incarnation>& overdue) {
  Membership membership;
  const auto fence = [&](Incarnation incarnation, const Process& process) {
    if (incarnation != Incarnation::none && process.is_transactional)
      membership.to_fence.insert(incarnation);
  };
  const Plan none;
  const Plan& plan = log.plan() ? *log.plan() : none;
  for (const auto& [incarnation, assignment] : plan.assignments) {
    const Status* latest = log.latest(assignment.process.state_directory);
    const bool is_replaced = latest != nullptr && latest->incarnation != incarnation;
    if (latest != nullptr && !is_replaced && latest->presence == Presence::left) continue;
    if (is_replaced || !group.contains(assignment.process.name) || overdue.contains(incarnation)) {
      fence(incarnation, assignment.process);
    } else {
      membership.present[incarnation] = assignment.process;
    }
  }

  std::set<std::string> unheard = group;
  for (const auto& [directory, heard] : log.statuses()) {
    const Status& status = *heard.status;
    unheard.erase(status.process.name);
    if (plan.assignments.contains(status.incarnation)) continue;
    const bool is_newcomer = status.epoch == Epoch::none && status.presence == Presence::staying &&
                             group.contains(status.process.name);
    if (is_newcomer) membership.present[status.incarnation] = status.process;
    // What a plan in this log dropped was fenced then; what another log granted was not.
    if (is_newcomer || !log.plan()) fence(status.predecessor, status.process);
    // With no plan, one that was placed may be about to start a task that it does not yet hold.
    if (log.plan() ? !status.held.empty() && group.contains(status.process.name)
                   : status.epoch != Epoch::none) {
      fence(status.incarnation, status.process);
    }
  }
  // One that is paused says nothing in the new log, and may wake with its tasks.
  if (!log.plan()) membership.to_fence.merge(std::set{log.former_incarnations()});
  membership.is_incomplete = !log.plan() && !unheard.empty();
  return membership;
}

Plan next_plan(const LogView& log, const Membership& membership, const PlanningPolicy& policy) {
  return Planner{log, membership, policy}.run();
}

}  // namespace weir::detail::cluster
