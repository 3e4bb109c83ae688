#pragma once

#include <fmt/format.h>

#include <deque>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.hpp"
#include "traffic.hpp"

namespace weir::simulation {

using namespace std::chrono_literals;
using detail::Instant;
using Span = Instant::duration;
using Action = std::function<void()>;
class Thread;

/// Where things happen: one life of a process, or the broker.
struct Host {
  /// Counts a request, a reply or a write to disk, at any of which a fault can strike.
  void step() {
    if (fault && steps_until_fault-- == 0) std::exchange(fault, {})();
  }

  std::string name;
  /// It has no more effect on anything outside itself.
  bool is_dead = false;
  Instant paused_until = {};
  /// Requests and replies are all lost until the first, and often lost or late until the second.
  Instant cut_off_until = {};
  Instant unreliable_until = {};
  Action fault = {};
  std::int64_t steps_until_fault = 0;
  /// Marks what it sends, for the audit.
  std::function<std::int64_t()> incarnation = [] { return 0; };
  Traffic traffic = {};
  /// Of the real machine, while `Scheduler::times_hosts` is set.
  Span cpu = {};
};

/// One thread at a time can wait for it.
struct Signal {
  void notify();

  Thread* waiter = nullptr;
  std::uint64_t waits = 0;
};

/// Simulated time, chance and order. While one exists, Weir's clock and random ids come from it.
class Scheduler {
 public:
  Scheduler(std::uint64_t seed, bool is_logging);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  Host& add_host(std::string name) { return hosts_.emplace_back(Host{std::move(name)}); }
  /// Is never paused.
  Host& outside() { return hosts_.front(); }

  /// Whose action is running.
  [[nodiscard]] const Host& current_host() const { return *current_host_; }

  [[nodiscard]] Instant now() const { return now_; }
  /// Work takes no time, unless it says so.
  void spend(Span time) { now_ += time; }
  /// A paused host's actions wait, and keep their order.
  void at(Instant time, Host& host, Action action);
  void after(Span delay, Host& host, Action action) { at(now_ + delay, host, std::move(action)); }
  /// Whether `is_done` came true in time. It is asked every 20 ms.
  bool run_until(const std::function<bool()>& is_done, Span patience);
  void run_for(Span time);

  /// For a job that may block.
  void start_thread(Host& host, Action job);
  /// Blocks the present thread until it is notified, or until the deadline.
  void wait(const std::shared_ptr<Signal>& signal, Instant deadline);
  [[nodiscard]] std::size_t threads() const { return threads_; }

  // The standard's distributions differ between libraries, and a seed must not.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(high - low + 1));
  }
  Span between(Span low, Span high) { return Span{between(low.count(), high.count())}; }
  bool percent(std::int64_t chance) { return between(0, 99) < chance; }
  template <class Items>
  auto& one_of(Items& items) {
    return items[static_cast<std::size_t>(between(0, std::ssize(items) - 1))];
  }

  [[nodiscard]] bool is_logging() const { return is_logging_; }
  template <class... Args>
  void log(const Host& host, fmt::format_string<Args...> format, Args&&... args) const {
    if (!is_logging_) return;
    fmt::print("{:10.6f} {:8} {}\n", std::chrono::duration<double>{now_ - start}.count(), host.name,
               fmt::format(format, std::forward<Args>(args)...));
  }
  /// A hash of the times of all events.
  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }
  [[nodiscard]] std::int64_t events() const { return events_; }

  bool times_hosts = false;

  static constexpr Instant start{1000s};

 private:
  struct Event {
    Instant time;
    Instant first_due;
    std::uint64_t number;
    Host* host;
    Action action;
  };

  static bool is_later(const Event& a, const Event& b);
  void push(Event event);

  std::mt19937_64 random_;
  bool is_logging_;
  Instant now_ = start;
  std::deque<Host> hosts_;
  Host* current_host_ = nullptr;
  std::vector<Event> queue_;
  std::uint64_t next_number_ = 0;
  std::size_t threads_ = 0;
  std::int64_t events_ = 0;
  std::uint64_t fingerprint_ = 0;
};

Scheduler& scheduler();

}  // namespace weir::simulation
