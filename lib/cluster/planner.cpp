#include "cluster/planner.hpp"

#include <algorithm>

#include "cluster/placement.hpp"
#include "cluster/versions.hpp"

namespace weir::detail::cluster {
namespace {

class Planner {
 public:
  Planner(const LogView& log, const Membership& membership, const PlanningPolicy& policy)
      : log_{log}, membership_{membership}, policy_{policy} {}

  Plan run() {
    plan_.log_id = log_.plan() ? log_.plan()->log_id : 0;
    plan_.epoch = Epoch{static_cast<std::int64_t>(log_.epoch()) + 1};
    for (const auto& [incarnation, process] : membership_.present)
      plan_.assignments[incarnation] = {process};
    if (choose_versions(log_, plan_)) old_ = renumbered(*log_.plan(), plan_.shape);
    keep_what_is_held();
    choose_hosts();
    describe_tasks();
    place_actives(tasks_, hosts_.size());
    for (TaskSituation& task : tasks_) advance(task);
    place_standbys(tasks_, tags_, policy_.standby_replicas);
    write_standbys();
    return std::move(plan_);
  }

 private:
  [[nodiscard]] const Status* status(Incarnation incarnation) const {
    return log_.status_of(incarnation, membership_.present.at(incarnation));
  }

  [[nodiscard]] bool holds(const Status& known, TaskId task) const {
    const auto own = Renumbering{plan_.shape, known.shape}(task);
    return own && known.held.contains(*own);
  }

  [[nodiscard]] std::map<TaskId, Copy> copies_of(const Status& known) const {
    return Renumbering{known.shape, plan_.shape}(known.copies);
  }

  void keep_what_is_held() {
    for (const auto& [incarnation, assignment] : old_.assignments) {
      if (!membership_.present.contains(incarnation)) continue;
      for (const TaskId task : assignment.active) owners_[task] = incarnation;
    }
    for (const auto& [task, revocation] : old_.revocations) {
      if (!membership_.present.contains(revocation.holder)) continue;
      const Status* holder = status(revocation.holder);
      if (holder == nullptr || holder->epoch < revocation.epoch || holds(*holder, task)) {
        plan_.revocations[task] = revocation;
      }
    }
  }

  void choose_hosts() {
    for (const auto& [incarnation, process] : membership_.present) {
      const Status* known = status(incarnation);
      if (known == nullptr) {
        // Its statuses were trimmed. It keeps what it has until the next one comes.
        const auto had = old_.assignments.find(incarnation);
        if (had == old_.assignments.end() ||
            (had->second.active.empty() && had->second.standby.empty()))
          continue;
      } else if (known->presence != Presence::staying || !admits(plan_, known->shape)) {
        continue;
      }
      host_of_[incarnation] = hosts_.size();
      hosts_.push_back(incarnation);
      tags_.push_back(known != nullptr ? known->tags : Tags{});
    }
  }

  /// Its version's place among those of the new plan, as `named_in` says. 0 if that has gone.
  [[nodiscard]] std::ptrdiff_t age_rank(Incarnation incarnation, const Plan& named_in) const {
    for (const TopologyVersion& version : named_in.versions) {
      const auto place = std::ranges::find(plan_.versions, version.hash, &TopologyVersion::hash);
      if (version.incarnations.contains(incarnation) && place != plan_.versions.end())
        return place - plan_.versions.begin();
    }
    return 0;
  }

  [[nodiscard]] TaskSet tasks_known_to(Incarnation incarnation) const {
    const Status* known = status(incarnation);
    TaskSet tasks;
    if (known == nullptr) {
      Assignment had = old_.assignments.at(incarnation);
      had.active.merge(had.standby);
      return had.active;
    }
    for (std::int32_t number = 0; const Shape::Part& part : known->shape.parts) {
      for (TaskId id{number++, 0}; id.partition < part.tasks; ++id.partition) tasks.insert(id);
    }
    return Renumbering{known->shape, plan_.shape}(tasks);
  }

  /// A task goes back to an older version only if no process of its own is left to take it.
  void restrict_to_versions() {
    std::map<TaskId, std::ptrdiff_t> reached;
    for (const auto& [incarnation, assignment] : old_.assignments) {
      for (const TaskId task : assignment.active) reached[task] = age_rank(incarnation, old_);
    }
    for (const auto& [task, revocation] : old_.revocations)
      reached[task] = age_rank(revocation.holder, old_);
    for (Host host = 0; host < hosts_.size(); ++host) {
      const TaskSet known = tasks_known_to(hosts_[host]);
      const std::ptrdiff_t rank = age_rank(hosts_[host], plan_);
      for (TaskSituation& task : tasks_) {
        if (!known.contains(task.id)) task.unable.insert(host);
        if (!known.contains(task.id) || rank < reached[task.id]) task.barred.insert(host);
      }
    }
    for (TaskSituation& task : tasks_) {
      if (task.barred.size() == hosts_.size()) task.barred = task.unable;
      if (task.home && task.barred.contains(*task.home)) task.home.reset();
    }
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
        const auto target = host_in(old_.moves, id);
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
        for (const auto& [task, copy] : copies_of(*known)) {
          if (index.contains(task)) tasks_[index[task]].copies[host] = copy;
        }
      }
      if (!old_.assignments.contains(hosts_[host])) continue;
      for (const TaskId task : old_.assignments.at(hosts_[host]).standby) {
        if (index.contains(task)) tasks_[index[task]].standbys.insert(host);
      }
    }
    if (!plan_.versions.empty()) restrict_to_versions();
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
    if (known == nullptr || holds(*known, task.id)) return false;
    const std::map<TaskId, Copy> copies = copies_of(*known);
    const auto own = copies.find(task.id);
    return own == copies.end() || own->second.position <= theirs.position + policy_.acceptable_lag;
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

  /// The limit on warm-ups spares the brokers long restores. This would be none: its home has run
  /// it lately, or it has little state.
  [[nodiscard]] bool is_nearly_warm(const TaskSituation& task) const {
    const auto position = [&](std::optional<Host> host) {
      return host && task.copies.contains(*host) ? task.copies.at(*host).position : 0;
    };
    return position(task.owner) - position(task.home) < policy_.acceptable_lag;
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
        if (!task.owner || is_nearly_warm(task) || warm_ups++ < policy_.warmup_replicas)
          task.standbys.insert(*task.home);
      }
    }
    for (const TaskSituation& task : tasks_) {
      for (const Host host : task.standbys)
        plan_.assignments.at(hosts_[host]).standby.insert(task.id);
    }
  }

  const LogView& log_;
  const Membership& membership_;
  const PlanningPolicy& policy_;
  /// In the numbers of the new one. Empty if nothing carries over.
  Plan old_;
  Plan plan_;
  std::map<TaskId, Incarnation> owners_;
  TaskSet granted_;
  std::vector<Incarnation> hosts_;
  std::vector<Tags> tags_;
  std::map<Incarnation, Host> host_of_;
  std::vector<TaskSituation> tasks_;
};

}  // namespace

Membership judge_membership(const LogView& log, const std::set<std::string>& group,
                            const std::set<Incarnation>& overdue) {
  Membership membership;
  const auto fence = [&](Incarnation incarnation) {
    if (incarnation != Incarnation::none) membership.to_fence.insert(incarnation);
  };
  const Plan none;
  const Plan& plan = log.plan() ? *log.plan() : none;
  for (const auto& [incarnation, assignment] : plan.assignments) {
    const Status* latest = log.latest(assignment.process.state_directory);
    const bool is_replaced = latest != nullptr && latest->incarnation != incarnation;
    if (latest != nullptr && !is_replaced && latest->presence == Presence::left) continue;
    if (is_replaced || !group.contains(assignment.process.name) || overdue.contains(incarnation)) {
      fence(incarnation);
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
    if (is_newcomer || !log.plan()) fence(status.predecessor);
    // With no plan, one that was placed may be about to start a task that it does not yet hold.
    if (log.plan() ? !status.held.empty() && group.contains(status.process.name)
                   : status.epoch != Epoch::none) {
      fence(status.incarnation);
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
