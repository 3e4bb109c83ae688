#include "scheduler.hpp"

#include <algorithm>

#include "broker/errors.hpp"
#include "thread.hpp"

namespace weir::simulation {
namespace {

Scheduler* present_scheduler = nullptr;

}  // namespace

Scheduler& scheduler() { return *present_scheduler; }

void Signal::notify() {
  if (waiter != nullptr) std::exchange(waiter, nullptr)->resume();
}

Scheduler::Scheduler(std::uint64_t seed, bool is_logging) : random_{seed}, is_logging_{is_logging} {
  present_scheduler = this;
  current_host_ = &add_host("scenario");
}

Scheduler::~Scheduler() { present_scheduler = nullptr; }

bool Scheduler::is_later(const Event& a, const Event& b) {
  if (a.time != b.time) return a.time > b.time;
  return a.first_due != b.first_due ? a.first_due > b.first_due : a.number > b.number;
}

void Scheduler::push(Event event) {
  queue_.push_back(std::move(event));
  std::ranges::push_heap(queue_, is_later);
}

void Scheduler::at(Instant time, Host& host, Action action) {
  push({time, time, next_number_++, &host, std::move(action)});
}

void Scheduler::run_for(Span time) {
  const Instant end = now_ + time;
  while (!queue_.empty() && queue_.front().time <= end) {
    std::ranges::pop_heap(queue_, is_later);
    Event event = std::move(queue_.back());
    queue_.pop_back();
    if (event.time < event.host->paused_until) {
      event.time = event.host->paused_until;
      push(std::move(event));
      continue;
    }
    now_ = std::max(now_, event.time);
    ++events_;
    fingerprint_ = (fingerprint_ * 1'000'003) ^ static_cast<std::uint64_t>((now_ - start).count());
    current_host_ = event.host;
    const auto real_time = [&] {
      return times_hosts ? std::chrono::steady_clock::now() : Instant{};
    };
    const Instant began = real_time();
    event.action();
    event.host->cpu += real_time() - began;
  }
  now_ = std::max(now_, end);
}

bool Scheduler::run_until(const std::function<bool()>& is_done, Span patience) {
  for (const Instant deadline = now_ + patience; !is_done(); run_for(20ms)) {
    if (now_ > deadline) return false;
  }
  return true;
}

void Scheduler::start_thread(Host& host, Action job) {
  ++threads_;
  after(between(5us, 50us), host, [this, job = std::move(job)]() mutable {
    Thread::start([this, job = std::move(job)]() mutable {
      std::exchange(job, {})();
      --threads_;
    });
  });
}

void Scheduler::wait(const std::shared_ptr<Signal>& signal, Instant deadline) {
  Thread& thread = Thread::current();
  signal->waiter = &thread;
  at(deadline, *current_host_, [signal, number = ++signal->waits] {
    if (signal->waits == number) signal->notify();
  });
  thread.suspend();
}

}  // namespace weir::simulation

// These stand in for lib/base/host.cpp.
namespace weir::detail {

Instant steady_now() { return simulation::scheduler().now(); }

Timestamp system_now() {
  return timestamp(1'800'000'000'000) +
         std::chrono::floor<Duration>(steady_now() - simulation::Scheduler::start);
}

void sleep_for(Duration pause) {
  simulation::scheduler().wait(std::make_shared<simulation::Signal>(), steady_now() + pause);
  // A thread that only polls would otherwise outlive its process.
  if (simulation::scheduler().current_host().is_dead)
    throw broker::PermanentError{"the process is dead"};
}

std::int64_t random_id() { return simulation::scheduler().between(1, INT64_MAX - 1); }

}  // namespace weir::detail
