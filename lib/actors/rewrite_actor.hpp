#pragma once

#include "actors/changelog_actor.hpp"
#include "actors/task_actor.hpp"

namespace weir::detail {

/// Holds a task while its changelogs are rewritten. It then stops, and the task starts afresh.
class RewriteActor final : public Actor<TaskMessage> {
 public:
  RewriteActor(Services& services, Restored restored, TaskPeers peers)
      : services_{services}, restored_{std::move(restored)}, peers_{std::move(peers)} {}

 private:
  void handle(TaskMessage& message) override {
    if (std::holds_alternative<Start>(message)) {
      environment_.emplace(
          replica_environment(services_, [address = self()] { address.send(Wake{}); }));
      rewrite_.emplace(*environment_, restored_.start, restored_.rewrites);
    } else if (const auto* done = std::get_if<CommitDone>(&message)) {
      is_committing_ = false;
      rewrite_->on_committed(done->checkpoint);
    }
    is_closing_ = is_closing_ || std::holds_alternative<Close>(message) || rewrite_->is_done();
    if (std::holds_alternative<Abandon>(message) || (is_closing_ && !is_committing_))
      return on_exception({});
    auto request = is_committing_ ? std::nullopt : rewrite_->next();
    if (!request) return;
    is_committing_ = true;
    CommitListeners listeners{restored_.generation, self()};
    if (!request->checkpoint.inputs.empty()) listeners.changelog = peers_.changelog;
    peers_.writer.send(Commit{std::move(*request), std::move(listeners)});
  }

  void on_exception(const std::exception_ptr& error) override {
    rewrite_.reset();
    restored_.start.stores.clear();
    peers_.coordinator.send(TaskStopped{restored_.start.task, error});
    end();
  }

  Services& services_;
  Restored restored_;
  TaskPeers peers_;
  std::optional<ReplicaEnvironment> environment_;
  std::optional<TaskRewrite> rewrite_;
  bool is_committing_ = false;
  bool is_closing_ = false;
};

}  // namespace weir::detail
