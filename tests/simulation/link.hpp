#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "broker.hpp"
#include "group.hpp"

namespace weir::simulation {

/// What all processes share.
struct Site {
  Site(std::uint64_t seed, bool can_fence) : world{seed}, broker{world, can_fence}, group{world} {}

  /// Every task's input grows at the same pace.
  [[nodiscard]] std::int64_t input_end() const {
    return (world.now() - start) / std::chrono::milliseconds{50};
  }

  World world;
  Instant start = world.now();
  Broker broker;
  Group group;
  /// Of requests, and again of replies.
  std::int64_t percent_lost = 0;
};

/// One process's way to the broker, and all that can befall the process.
class Link {
 public:
  static constexpr Duration longest_trip{80};

  explicit Link(Site& site) : site_{site} {}

  /// Runs `job` at the broker, and then `then` in the process with its result, if that arrives.
  template <class Job, class Then>
  void call(Job job, Then then) {
    site_.world.after(trip(), [this, job = std::move(job), then = std::move(then)]() mutable {
      std::optional<decltype(job())> reply;
      if (!is_lost()) reply = job();
      if (is_lost()) reply.reset();
      site_.world.after(reply ? trip() : 4 * longest_trip,
                        [this, then, reply] { deliver([then, reply] { then(reply); }); });
    });
  }

  void deliver(std::function<void()> event) {
    if (is_dead) return;
    is_paused_ ? inbox_.push_back(std::move(event)) : event();
  }

  void pause() { is_paused_ = true; }
  void resume() {
    is_paused_ = false;
    for (auto& event : std::exchange(inbox_, {})) deliver(std::move(event));
  }

  bool is_dead = false;
  bool is_cut = false;

 private:
  Duration trip() { return site_.world.between(Duration{1}, longest_trip); }
  bool is_lost() { return is_cut || site_.world.percent(site_.percent_lost); }

  Site& site_;
  bool is_paused_ = false;
  std::vector<std::function<void()>> inbox_;
};

}  // namespace weir::simulation
