#include "broker.hpp"

#include <fmt/format.h>

namespace weir::simulation {

Broker::Transaction& Broker::open(Incarnation producer) {
  const auto [entry, is_new] = transactions_.try_emplace(producer, Transaction{world_.now()});
  if (!is_new) return entry->second;
  constexpr std::chrono::seconds transaction_timeout{10};
  world_.after(transaction_timeout, [this, producer, began = world_.now()] {
    if (!transactions_.contains(producer) || transactions_.at(producer).began != began) return;
    fenced_.insert(producer);
    end(producer, Fate::aborted);
  });
  return entry->second;
}

bool Broker::write_changelogs(Incarnation producer, std::map<TaskId, Work>& work) {
  if (fenced_.contains(producer)) return false;
  Transaction& transaction = open(producer);
  for (auto& [task, done] : work) {
    auto& changelog = tasks_[task].changelog;
    const auto [place, is_new] = transaction.changes.try_emplace(task, changelog.size());
    if (is_new) changelog.push_back({done.state, Fate::open});
    done.history.ends["changelog"] = static_cast<std::int64_t>(place->second) + 1;
  }
  return true;
}

bool Broker::send_offsets(Incarnation producer, const std::map<TaskId, Work>& work) {
  if (fenced_.contains(producer)) return false;
  open(producer).offsets = work;
  for (const auto& entry : work) tasks_[entry.first].unstable.insert(producer);
  return true;
}

bool Broker::commit(Incarnation producer) {
  if (fenced_.contains(producer)) return false;
  end(producer, Fate::committed);
  return true;
}

void Broker::fence(Incarnation producer) {
  if (!can_fence_) return;
  fenced_.insert(producer);
  end(producer, Fate::aborted);
}

void Broker::end(Incarnation producer, Fate fate) {
  const auto transaction = transactions_.extract(producer);
  if (!transaction) return;
  for (const auto& [task, place] : transaction.mapped().changes) {
    tasks_[task].changelog[place].fate = fate;
  }
  for (const auto& [task, work] : transaction.mapped().offsets) {
    Partition& partition = tasks_[task];
    partition.unstable.erase(producer);
    if (fate == Fate::aborted) continue;
    if (work.from != partition.committed.offset) {
      throw Violation{fmt::format("task {} committed output from offset {}, after output up to {}",
                                  task.name(), work.from, partition.committed.offset)};
    }
    if (work.state != work.to) {
      throw Violation{fmt::format("task {} committed the state {}, but a replay gives {}",
                                  task.name(), work.state, work.to)};
    }
    partition.committed.offset = work.to;
    partition.committed.positions["input"].offset = work.to;
    work.history.write_to(partition.committed.positions, true);
  }
}

std::optional<Broker::Committed> Broker::stable_offset(TaskId task) {
  if (!tasks_[task].unstable.empty()) return std::nullopt;
  return tasks_[task].committed;
}

detail::LogExtent Broker::extent(TaskId task) {
  return {tasks_[task].start, std::ssize(tasks_[task].changelog)};
}

void Broker::follow(TaskId task, LocalCopy& copy, std::int64_t most) {
  const auto& changelog = tasks_[task].changelog;
  for (; most > 0 && copy.position < std::ssize(changelog); --most, ++copy.position) {
    const Change& change = changelog[static_cast<std::size_t>(copy.position)];
    if (change.fate == Fate::open) return;
    if (change.fate == Fate::committed) copy.state = change.state;
  }
}

void Broker::trim_changelog(TaskId task) {
  Partition& partition = tasks_[task];
  for (std::int64_t place = 0; const Change& change : partition.changelog) {
    if (change.fate == Fate::open) return;
    if (change.fate == Fate::committed) partition.start = place;
    ++place;
  }
}

void Broker::hold(TaskId task, Incarnation producer) {
  std::set<Incarnation>& holders = tasks_[task].holders;
  std::erase_if(holders, [&](Incarnation holder) { return fenced_.contains(holder); });
  if (!fenced_.contains(producer)) holders.insert(producer);
  if (holders.size() > 1) {
    throw Violation{fmt::format("task {} has two owners that are not fenced", task.name())};
  }
}

}  // namespace weir::simulation
