#include "actors/supervisor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "actors/global_actor.hpp"
#include "base/text.hpp"

namespace weir::detail {

using namespace std::chrono_literals;

void Supervisor::BackOff::fail() {
  constexpr Duration longest = 30s;
  const Instant now = steady_now();
  pause_ = now - until_ > 2 * longest ? 100ms : std::clamp<Duration>(2 * pause_, 100ms, longest);
  until_ = now + pause_;
}

Supervisor::Supervisor(Runtime& runtime, ActorSystem& actors,
                       Address<CoordinatorMessage> coordinator, Events events)
    : runtime_{runtime},
      actors_{actors},
      coordinator_{std::move(coordinator)},
      events_{std::move(events)} {
  runtime_.meter.add(metric::failures, {}, 0);
  find_copies_on_disk();
  if (runtime.blueprint.global_stores().empty()) {
    global_bases_.emplace();
  } else {
    globals_ = actors_.spawn<GlobalActor>(Pool::storage, runtime_, actors_, coordinator_);
    runtime_.roster.set_keeper(std::nullopt, *globals_);
  }
}

void Supervisor::find_copies_on_disk() {
  const Blueprint& blueprint = runtime_.blueprint;
  for (const TaskId id : runtime_.directory->tasks()) {
    unused_since_[id] = steady_now();
    if (id.subtopology >= std::ssize(blueprint.subtopologies())) continue;
    const auto state = open_local_state(blueprint, blueprint.subtopology(id.subtopology).stores,
                                        runtime_.directory->of(id), runtime_.config.log);
    copies_[id] = std::make_shared<CopyGauge>();
    for (const auto& [name, store] : state->metadata().stores) {
      for (const auto& [partition, offset] : store.positions) copies_[id]->position += offset;
    }
  }
}

void Supervisor::begin_incarnation(std::int64_t incarnation) {
  incarnation_ = incarnation;
  active_.clear();
  drop_uncommitted_work();
  reconcile();
}

void Supervisor::drop_uncommitted_work() {
  is_clean_ = false;
  if (writer_) {
    writer_->control->is_abandoned = true;
    writer_->is_ready = false;
    writer_->address.send(Close{});
  }
  for (auto& [id, slot] : slots_) {
    if (slot.phase == Phase::restoring) slot.phase = Phase::idle;
    if (slot.phase != Phase::running && slot.phase != Phase::stopping) continue;
    slot.phase = Phase::stopping;
    slot.task.send(Abandon{});
  }
}

void Supervisor::assign(std::set<TaskId> active, std::set<TaskId> standby) {
  if (is_closing_ || (active == active_ && standby == standby_)) return;
  active_ = std::move(active);
  standby_ = std::move(standby);
  runtime_.meter.set(metric::tasks, {{"role", "active"}}, static_cast<double>(active_.size()),
                     this);
  runtime_.meter.set(metric::tasks, {{"role", "standby"}}, static_cast<double>(standby_.size()),
                     this);
  reconcile();
  share_limits();
}

void Supervisor::restart(std::int32_t subtopology) {
  for (auto& [id, slot] : slots_) {
    if (id.subtopology != subtopology) continue;
    if (slot.phase == Phase::restoring) slot.phase = Phase::idle;
    if (slot.phase != Phase::running) continue;
    slot.phase = Phase::stopping;
    slot.task.send(Release{});
  }
  reconcile();
}

void Supervisor::close() {
  if (std::exchange(is_closing_, true)) return;
  active_.clear();
  standby_.clear();
  reconcile();
}

void Supervisor::abandon() {
  drop_uncommitted_work();
  reconcile();
}

void Supervisor::reconcile() {
  for (const TaskId id : active_) slots_.try_emplace(id);
  for (const TaskId id : standby_) slots_.try_emplace(id);
  for (auto& [id, slot] : slots_) reconcile(id, slot);
  std::erase_if(slots_, [](const auto& entry) {
    return entry.second.phase == Phase::idle && !entry.second.changelog;
  });
  reconcile_writer();
  if (is_closing_ && slots_.empty() && globals_) globals_->send(Close{});
}

void Supervisor::reconcile(TaskId id, Slot& slot) {
  const bool is_active = active_.contains(id);
  if (slot.phase == Phase::running && !is_active) {
    slot.phase = Phase::stopping;
    slot.task.send(Release{});
  }
  if (slot.phase == Phase::running || slot.phase == Phase::stopping ||
      slot.phase == Phase::closing || (slot.phase == Phase::restoring && is_active)) {
    return;
  }
  if (!is_active && !standby_.contains(id)) {
    slot.phase = slot.changelog ? Phase::closing : Phase::idle;
    if (slot.changelog) slot.changelog->send(Close{});
    return;
  }
  if (back_offs_.contains(id) && !back_offs_[id].is_over()) return;
  if (!slot.changelog) {
    unused_since_.erase(id);
    auto& gauge = copies_.try_emplace(id, std::make_shared<CopyGauge>()).first->second;
    slot.changelog =
        actors_.spawn<ChangelogActor>(Pool::storage, runtime_, actors_, id, gauge, coordinator_);
    runtime_.roster.set_keeper(id, *slot.changelog);
  }
  if (is_active && writer_ && writer_->is_ready && global_bases_) {
    slot.phase = Phase::restoring;
    slot.generation = ++generation_;
    slot.changelog->send(Promote{slot.generation});
  } else if (std::exchange(slot.phase, Phase::standby) != Phase::standby) {
    slot.changelog->send(Follow{});
  }
}

void Supervisor::reconcile_writer() {
  if (writer_) {
    writer_->control->running_tasks = held().size();
    if (!is_closing_ || !held().empty()) return;
    writer_->control->is_abandoned = true;
    writer_->address.send(Close{});
  } else if (!is_closing_ && incarnation_ != 0 && writer_back_off_.is_over()) {
    auto control = std::make_shared<WriterControl>();
    writer_ = {
        actors_.spawn<WriterActor>(Pool::own_thread, runtime_, incarnation_, control, coordinator_),
        control};
  }
}

Limits Supervisor::limits() const {
  const Config& config = runtime_.config;
  const auto stateful = std::ranges::count_if(active_, [&](TaskId id) {
    return !runtime_.blueprint.subtopology(id.subtopology).stores.empty();
  });
  // With less than these, a task would commit for every few records.
  constexpr std::size_t least_cache = 1U << 20U;
  constexpr std::size_t least_output = 64U << 10U;
  // Output that need not wait for a commit only has to keep the writer busy.
  const std::size_t most_output = config.exactly_once() ? SIZE_MAX : 1U << 20U;
  return {std::max(config.cache_bytes / std::max<std::size_t>(stateful, 1), least_cache),
          std::clamp(config.output_bytes / std::max<std::size_t>(active_.size(), 1), least_output,
                     most_output)};
}

void Supervisor::share_limits() {
  const Limits each = limits();
  for (const auto& [id, task] : running()) task.address.send(each);
}

void Supervisor::receive(Restored& restored) {
  const auto found = slots_.find(restored.task);
  if (found == slots_.end()) return;
  Slot& slot = found->second;
  if (slot.phase != Phase::restoring || slot.generation != restored.generation || !writer_ ||
      !slot.changelog) {
    return;
  }
  for (const std::size_t store :
       runtime_.blueprint.subtopology(restored.task.subtopology).global_stores) {
    restored.stores[store] = global_bases_.value_or(StoreBases{}).at(store);
  }
  slot.phase = Phase::running;
  slot.busy_since = std::make_shared<BusySince>(Instant::max());
  slot.task = actors_.spawn<TaskActor>(
      Pool::tasks, runtime_, std::move(restored), limits(),
      TaskActor::Peers{coordinator_, writer_->address, *slot.changelog, slot.busy_since});
  reconcile_writer();
}

void Supervisor::receive(const CopyClosed& closed) {
  Slot& slot = slots_.at(closed.task);
  slot.changelog.reset();
  runtime_.roster.set_keeper(closed.task, {});
  copies_.at(closed.task)->is_warm = false;
  unused_since_[closed.task] = steady_now();
  if (slot.phase == Phase::running) slot.task.send(Release{});
  const bool has_task = slot.phase == Phase::running || slot.phase == Phase::stopping;
  slot.phase = has_task ? Phase::stopping : Phase::idle;
  if (closed.error) handle_failure(closed.task, closed.error);
  reconcile();
}

void Supervisor::receive(const TaskStopped& stopped) {
  Slot& slot = slots_.at(stopped.task);
  slot.phase = Phase::idle;
  slot.task = {};
  slot.busy_since.reset();
  if (stopped.error) handle_failure(stopped.task, stopped.error);
  reconcile();
}

void Supervisor::handle_failure(TaskId id, const std::exception_ptr& error) {
  back_offs_[id].fail();
  runtime_.meter.add(metric::failures, {}, 1);
  if (is_closing_) return events_.on_fatal(error);
  if (!events_.should_restart(error)) return;
  runtime_.config.log.warning("task {} failed and will be restarted: {}", id.name(),
                              message_of(error));
}

void Supervisor::receive(GlobalsReady& ready) {
  global_bases_ = std::move(ready.stores);
  reconcile();
}

void Supervisor::receive(const GlobalsClosed& closed) {
  globals_.reset();
  if (closed.error) events_.on_fatal(closed.error);
}

void Supervisor::receive(const WriterReady& ready) {
  if (!writer_ || ready.incarnation != incarnation_ || writer_->control->is_abandoned) return;
  writer_->is_ready = is_clean_ = true;
  events_.on_writer_ready(incarnation_);
  reconcile();
}

void Supervisor::receive(const WriterClosed& closed) {
  const bool was_wanted = writer_ && !writer_->control->is_abandoned;
  writer_.reset();
  if (was_wanted && closed.error) {
    active_.clear();
    drop_uncommitted_work();
    // Initializing the same id again would undo its fencing.
    incarnation_ = 0;
    if (closed.is_permanent) writer_back_off_.fail();
    if (is_closing_) {
      events_.on_fatal(closed.error);
    } else if (!closed.is_permanent || events_.should_restart(closed.error)) {
      events_.on_writer_lost(message_of(closed.error));
    }
  }
  reconcile();
}

void Supervisor::report_blockage() {
  constexpr Duration long_call = 3s;
  std::vector<std::string> names;
  for (const auto& [id, slot] : slots_) {
    if (slot.is_wedged(long_call)) names.push_back(id.name());
  }
  std::string text;
  if (std::ssize(names) >= runtime_.config.threads) {
    text = fmt::format(
        "no task can run: for over {}, processors of tasks [{}] have held every thread "
        "(num.stream.threads={})",
        format_duration(long_call), fmt::join(names, " "), runtime_.config.threads);
    if (blockage_warning_.allows(system_now())) runtime_.config.log.warning("{}", text);
  }
  runtime_.roster.set_blockage(std::move(text));
}

void Supervisor::tick() {
  reconcile();
  report_blockage();
  std::erase_if(unused_since_, [&](const auto& entry) {
    const auto& [id, since] = entry;
    if (is_closing_ || slots_.contains(id) || active_.contains(id) || standby_.contains(id) ||
        !is_all_running() || steady_now() - since < runtime_.config.cleanup_delay) {
      return false;
    }
    std::error_code error;
    if (std::filesystem::remove_all(runtime_.directory->of(id), error) > 0 && !error) {
      runtime_.config.log.info("deleted the local state of task {}, which runs elsewhere",
                               id.name());
    }
    copies_.erase(id);
    return true;
  });
}

std::set<TaskId> Supervisor::held() const {
  std::set<TaskId> held;
  for (const auto& [id, slot] : slots_) {
    if (slot.phase == Phase::running || slot.phase == Phase::stopping) held.insert(id);
  }
  return held;
}

std::map<TaskId, Supervisor::RunningTask> Supervisor::running() const {
  std::map<TaskId, RunningTask> running;
  for (const auto& [id, slot] : slots_) {
    if (slot.phase == Phase::running) running[id] = {slot.task, slot.generation};
  }
  return running;
}

bool Supervisor::is_all_running() const {
  return writer_ && writer_->is_ready && global_bases_ &&
         std::ranges::all_of(active_, [&](TaskId id) {
           return slots_.contains(id) && slots_.at(id).phase == Phase::running;
         });
}

bool Supervisor::is_closed() const {
  return is_closing_ && slots_.empty() && !writer_ && !globals_;
}

bool Supervisor::holds_only_wedged(Duration limit) const {
  return wedged(limit) &&
         std::ranges::all_of(held(), [&](TaskId id) { return slots_.at(id).is_wedged(limit); });
}

std::optional<TaskId> Supervisor::wedged(Duration limit) const {
  for (const auto& [id, slot] : slots_) {
    if (slot.is_wedged(limit)) return id;
  }
  return std::nullopt;
}

}  // namespace weir::detail
