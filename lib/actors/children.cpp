#include "actors/children.hpp"

#include <algorithm>

#include "actors/early_output_actor.hpp"
#include "actors/global_actor.hpp"
#include "actors/rewrite_actor.hpp"

namespace weir::detail {

Children::Children(Services& services, ActorSystem& actors, Address<CoordinatorMessage> coordinator)
    : services_{services},
      actors_{actors},
      coordinator_{std::move(coordinator)},
      supervisor_{!services.blueprint.global_stores().empty(), services.config.cleanup_delay} {
  const Blueprint& blueprint = services.blueprint;
  for (auto& [task, files] : std::exchange(services.files, {})) {
    supervisor_.on_files_found(task, steady_now());
    if (task.subtopology >= std::ssize(blueprint.subtopologies())) continue;
    copies_[task] = std::make_shared<CopyGauge>();
    for (const std::size_t store : blueprint.stores_of(task)) {
      for (const auto& [partition, offset] : files.stores[blueprint.stores()[store].name].positions)
        copies_[task]->position += offset;
    }
  }
  if (blueprint.global_stores().empty()) return;
  services.locator.changelog_actors->emplace(
      std::nullopt, actors_.spawn<GlobalActor>(Pool::storage, services, actors_, coordinator_));
}

void Children::step() {
  using enum cluster::Supervisor::Action;
  for (const auto& command : supervisor_.step(steady_now())) {
    try {
      carry_out(command);
    } catch (...) {
      // The supervisor waits for the end of an actor that it has asked for.
      const std::exception_ptr error = std::current_exception();
      if (command.action != open_writer && command.action != open_copy) throw;
      command.action == open_writer ? coordinator_.send(WriterClosed{error, true})
                                    : coordinator_.send(CopyClosed{command.task, error});
    }
  }
  writer_control_->running_tasks = tasks_.size();
}

void Children::tell(TaskId task, TaskMessage message) const {
  if (tasks_.contains(task)) tasks_.at(task).address.send(std::move(message));
}

void Children::tell(TaskId task, const WatermarkNews& news) {
  const auto running = tasks_.find(task);
  if (running == tasks_.end() ||
      (running->second.news == news && !news.slowest && !news.is_waited_for))
    return;
  running->second.address.send(running->second.news.emplace(news));
}

void Children::tell_all(const TaskMessage& message) const {
  for (const auto& [task, running] : tasks_) running.address.send(message);
}

void Children::carry_out(const cluster::Supervisor::Command& command) {
  using enum cluster::Supervisor::Action;
  const TaskId task = command.task;
  TaskLocator& locator = services_.locator;
  switch (command.action) {
    case open_copy:
      if (!copies_[task]) copies_[task] = std::make_shared<CopyGauge>();
      locator.changelog_actors->emplace(
          task, actors_.spawn<ChangelogActor>(Pool::storage, services_, actors_, task,
                                              copies_[task], coordinator_));
      return;
    case follow: return locator.changelog_actor(task).send(Follow{});
    case promote: return locator.changelog_actor(task).send(Promote{command.generation});
    case close_copy: return locator.changelog_actor(task).send(Close{});
    case delete_files:
      copies_.erase(task);
      if (!services_.directory->remove(task)) return;
      return services_.config.log.info("deleted the local state of task {}, which runs elsewhere",
                                       task.name());
    case close_task: return tell(task, Close{});
    case abandon_task: return tell(task, Abandon{});
    case share_memory: return send_limits();
    case open_writer: return start_writer();
    case close_writer: writer_control_->is_abandoned = true; return writer_.send(Close{});
    case close_globals: return locator.changelog_actor(std::nullopt).send(Close{});
  }
}

void Children::start_writer() {
  writer_control_->is_abandoned = false;
  const cluster::Incarnation incarnation = supervisor_.incarnation();
  const auto on_closed = [to = coordinator_](WriterClosed closed) { to.send(std::move(closed)); };
  writer_ = services_.config.has_early_output()
                ? actors_.spawn<EarlyOutputActor>(Pool::own_thread, services_, actors_, incarnation,
                                                  writer_control_, coordinator_)
                : actors_.spawn<WriterActor>(Pool::own_thread, services_, incarnation,
                                             writer_control_, coordinator_, on_closed);
}

TaskRunner::Limits Children::share_of_memory() const {
  const Config& config = services_.config;
  const cluster::TaskSet& active = supervisor_.active();
  const auto stateful = std::ranges::count_if(active, [&](TaskId task) {
    return !services_.blueprint.subtopology(task.subtopology).stores.empty();
  });
  // With less than these, a task would commit for every few records.
  constexpr std::size_t least_cache = 1U << 20U;
  constexpr std::size_t least_output = 64U << 10U;
  const std::size_t tasks = std::max<std::size_t>(active.size(), 1);
  const std::size_t share = config.cache_bytes / std::max<std::size_t>(stateful, 1);
  return {std::max(share, least_cache) - config.task_overhead_bytes,
          std::max(config.output_bytes / tasks, least_output),
          std::max(config.cache_bytes / 4 / tasks, least_cache)};
}

void Children::send_limits() {
  Meter& meter = services_.meter;
  meter.set(metric::tasks, {{"role", "active"}}, static_cast<double>(supervisor_.active().size()),
            this);
  meter.set(metric::tasks, {{"role", "standby"}}, static_cast<double>(supervisor_.standby().size()),
            this);
  tell_all(limits_ = share_of_memory());
}

void Children::receive(Restored& restored) {
  const TaskId task = restored.start.task;
  if (!supervisor_.on_restored(task, restored.generation)) return;
  for (const std::size_t store : services_.blueprint.subtopology(task.subtopology).global_stores)
    restored.start.stores[store] = global_stores_.at(store);
  if (restored.rewrites.empty()) services_.locator.copy_of(task).running = restored.generation;
  const auto gauge = std::make_shared<TaskGauge>();
  services_.gauges->insert_or_assign(task, gauge);
  writer_control_->running_tasks = tasks_.size() + 1;
  const TaskPeers peers{coordinator_, writer_, services_.locator.changelog_actor(task),
                        writer_control_, gauge};
  tasks_[task] = {
      restored.rewrites.empty()
          ? actors_.spawn<TaskActor>(Pool::tasks, services_, std::move(restored), limits_, peers)
          : actors_.spawn<RewriteActor>(Pool::storage, services_, std::move(restored), peers),
      gauge};
}

void Children::receive(const CopyClosed& closed) {
  services_.locator.changelog_actors->erase(closed.task);
  copies_.at(closed.task)->is_warm = false;
  supervisor_.on_copy_closed(closed.task, closed.error != nullptr, steady_now());
}

void Children::receive(const TaskStopped& stopped) {
  tasks_.erase(stopped.task);
  services_.gauges->erase(stopped.task);
  services_.locator.copy_of(stopped.task).running = 0;
  supervisor_.on_task_stopped(stopped.task, stopped.error != nullptr, steady_now());
}

void Children::receive(GlobalsReady& ready) {
  global_stores_ = std::move(ready.stores);
  supervisor_.on_globals_ready();
}

std::map<TaskId, cluster::Copy> Children::copies() const {
  std::map<TaskId, cluster::Copy> copies;
  for (const auto& [task, gauge] : copies_) {
    const cluster::Copy copy{gauge->position, gauge->is_warm, gauge->key_fits,
                             gauge->fit_partitions};
    // A running task's first record would otherwise be news for all.
    if (copy != cluster::Copy{} || tasks_.contains(task))
      copies.emplace_hint(copies.end(), task, copy);
  }
  return copies;
}

std::map<TaskId, Timestamp> Children::stream_times() const {
  std::map<TaskId, Timestamp> times;
  for (const auto& [task, running] : tasks_) times[task] = running.gauge->stream_time;
  return times;
}

bool Children::await_news() const {
  return std::ranges::any_of(
      tasks_, [](const auto& each) { return each.second.gauge->awaits_news.load(); });
}

void Children::fill_in(TaskId task, TaskProgress& progress) const {
  const auto running = tasks_.find(task);
  if (running == tasks_.end()) return;
  const auto [lock, news] = running->second.gauge->news.lock();
  for (const TaskProgress::Input& input : progress.inputs) {
    const auto known = news.inputs.find(input.topic);
    if (known == news.inputs.end() || known->second.offset < 0) return;
  }
  progress.times = news.times;
  for (TaskProgress::Input& input : progress.inputs) {
    const TaskNews::Input& known = news.inputs.at(input.topic);
    input.offset = known.offset;
    input.reached = known.reached;
  }
}

cluster::TaskSet Children::blocked(Duration limit) const {
  const Instant since = steady_now() - limit;
  cluster::TaskSet blocked;
  for (const auto& [task, running] : tasks_) {
    if (running.gauge->busy_since.load() < since) blocked.insert(task);
  }
  return blocked;
}

}  // namespace weir::detail
