#include "worker.hpp"

#include <fmt/format.h>

namespace weir::simulation {

using namespace std::chrono_literals;
using detail::CommitStep;
using detail::StepResult;

void Worker::begin_incarnation(Incarnation next) {
  // A request that is on its way can still commit.
  site_.world.after(Link::longest_trip, [this, tasks = held(), old = incarnation_] {
    for (const TaskId task : tasks) site_.broker.let_go(task, old);
  });
  incarnation_ = next;
  active_.clear();
  tasks_.clear();
  run_.reset();
  sealed_.clear();
}

void Worker::assign(const TaskSet& active, const TaskSet& standby) {
  active_ = active;
  standby_ = standby;
  std::erase_if(tasks_, [&](const auto& task) {
    return !task.second.is_running && !active.contains(task.first);
  });
}

void Worker::tick() {
  std::erase_if(tasks_, [&](const auto& task) {
    if (active_.contains(task.first) || sealed_.contains(task.first)) return false;
    site_.broker.let_go(task.first, incarnation_);
    return true;
  });
  for (const TaskId task : active_) {
    const auto [entry, is_new] = tasks_.try_emplace(task, Activation{++generation_});
    Activation& activation = entry->second;
    if (is_new) prepare(task, generation_);
    if (activation.is_running || !activation.target) continue;
    read_changelog(task);
    if (disk_->copies[task].position < activation.target) continue;
    activation.is_running = true;
    activation.work.state = disk_->copies[task].state;
    site_.broker.hold(task, incarnation_);
  }
  warm_.clear();
  for (const TaskId task : standby_) {
    if (tasks_.contains(task)) continue;
    read_changelog(task);
    if (site_.broker.extent(task).end - disk_->copies[task].position <= 2) warm_.insert(task);
  }
  if (!run_ && site_.world.now() - sealed_at_ >= 500ms) seal();
}

void Worker::prepare(TaskId task, std::int64_t generation) {
  const auto is_wanted = [=, this] {
    return tasks_.contains(task) && tasks_.at(task).generation == generation;
  };
  const auto on_offset = [=, this](const std::optional<std::optional<Broker::Committed>>& reply) {
    if (!is_wanted()) return;
    if (!reply || !*reply) return prepare(task, generation);
    const auto on_extent = [=, this, start = **reply](const std::optional<detail::LogExtent>& log) {
      if (!is_wanted()) return;
      if (!log) return prepare(task, generation);
      const detail::CommittedHistory committed{start.positions};
      const detail::ChangelogHistory history{
          committed.lineage() != 0 ? committed.lineage() : site_.world.between(1, INT32_MAX),
          {{"changelog", log->end}}};
      if (start.offset > 0 && (committed.lineage() == 0 || committed.end("changelog") > log->end)) {
        throw Violation{fmt::format("task {} took its own changelog for another", task.name())};
      }
      tasks_.at(task).target = log->end;
      tasks_.at(task).work = {start.offset, start.offset, 0, history};
    };
    link_.call([=, this] { return site_.broker.extent(task); }, on_extent);
  };
  link_.call([=, this] { return site_.broker.stable_offset(task); }, on_offset);
}

void Worker::read_changelog(TaskId task) {
  if (link_.is_cut) return;
  LocalCopy& copy = disk_->copies[task];
  const detail::LogExtent log = site_.broker.extent(task);
  if (detail::why_rebuild(copy.position, {}, log, {})) copy = {log.start, 0};
  site_.broker.follow(task, copy, 8);
}

void Worker::seal() {
  for (auto& [task, activation] : tasks_) {
    if (!activation.is_running || !active_.contains(task)) continue;
    Work& work = activation.work;
    work.from = std::exchange(work.to, std::max(work.to, site_.input_end()));
    work.state += work.to - work.from;
    sealed_[task] = work;
  }
  if (sealed_.empty()) return;
  sealed_at_ = site_.world.now();
  run_.emplace(detail::Guarantee::exactly_once);
  take_step();
}

void Worker::take_step() {
  const CommitStep step = run_->step();
  // The other steps only fill the producer's queue.
  if (step != CommitStep::await_acknowledgements && step != CommitStep::send_offsets &&
      step != CommitStep::commit_transaction) {
    return on_step(StepResult::done);
  }
  const auto request = [this, step, producer = incarnation_, work = sealed_]() mutable {
    Broker& broker = site_.broker;
    const bool is_done = step == CommitStep::commit_transaction ? broker.commit(producer)
                         : step == CommitStep::send_offsets
                             ? broker.send_offsets(producer, work)
                             : broker.write_changelogs(producer, work);
    return std::pair{is_done, work};
  };
  link_.call(request, [this, producer = incarnation_](const auto& reply) {
    if (producer != incarnation_) return;
    if (!reply) return on_step(StepResult::retry);
    sealed_ = reply->second;
    on_step(reply->first ? StepResult::done : StepResult::failed);
  });
}

void Worker::on_step(StepResult result) {
  run_->record(result, site_.world.now() - sealed_at_ < 3s);
  if (run_->outcome() == detail::CommitRun::Outcome::running) return take_step();
  if (run_->outcome() == detail::CommitRun::Outcome::unknown) return on_lost_();
  for (const auto& [task, work] : std::exchange(sealed_, {})) {
    // The disk lags behind the commits.
    if (site_.world.percent(70)) {
      disk_->copies[task] = {work.history.ends.at("changelog"), work.state};
    }
  }
  run_.reset();
}

TaskSet Worker::held() const {
  TaskSet held;
  for (const auto& [task, activation] : tasks_) {
    if (activation.is_running) held.insert(task);
  }
  return held;
}

std::map<TaskId, detail::cluster::Copy> Worker::copies() const {
  std::map<TaskId, detail::cluster::Copy> copies;
  for (const auto& [task, copy] : disk_->copies)
    copies[task] = {copy.position, warm_.contains(task)};
  return copies;
}

}  // namespace weir::simulation
