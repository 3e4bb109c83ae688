#include "process.hpp"

namespace weir::simulation {

using namespace std::chrono_literals;
namespace cluster = detail::cluster;

Process::Process(Site& site, const std::shared_ptr<Disk>& disk, const cluster::Shape& shape,
                 const cluster::LeaderSettings& settings)
    : site_{site},
      link_{site},
      name_{std::to_string(site.world.between(1, INT64_MAX - 1))},
      worker_{site, link_, disk, [this] { member_.renew("the commit failed"); }},
      member_{{{name_, disk->id, true}, session_timeout, settings}, shape, *this},
      position_{site.broker.coordination_start} {
  member_.renew("");
  tick();
}

void Process::crash() {
  link_.is_dead = true;
  worker_.begin_incarnation(0);
}

void Process::stop() {
  link_.deliver([this] {
    if (!stop_by_) stop_by_ = site_.world.now() + 5s;
    member_.set_presence(cluster::Presence::leaving);
  });
}

void Process::tick() {
  // In either order, as a process that wakes may commit before it reads of its fate.
  const bool works_first = site_.world.percent(50);
  if (works_first) worker_.tick();
  if (!link_.is_cut) {
    site_.group.heartbeat(name_, [this](bool is_leader) {
      link_.deliver([this, is_leader] { member_.on_rebalance(is_leader); });
    });
    if (site_.world.percent(90)) read_log();
  }
  if (!works_first) worker_.tick();
  member_.step(position_, site_.world.now());
  if (stop_by_) advance_stop();
  site_.world.after(site_.world.between(50ms, 200ms),
                    [this] { link_.deliver([this] { tick(); }); });
}

void Process::read_log() {
  const Broker& broker = site_.broker;
  while (position_ < std::ssize(broker.coordination)) {
    if (position_ < broker.coordination_start) return member_.on_log_lost();
    const std::int64_t offset = position_++;
    member_.on_record(broker.coordination[static_cast<std::size_t>(offset)], offset,
                      site_.world.now());
  }
}

void Process::advance_stop() {
  is_closing_ = is_closing_ || member_.has_handed_over() || site_.world.now() >= stop_by_;
  if (!is_closing_) return;
  worker_.assign({}, {});
  if (!worker_.held().empty()) return;
  member_.set_presence(cluster::Presence::left);
  member_.step(-1, site_.world.now());
  if (!link_.is_cut) site_.group.leave(name_);
  crash();
}

void Process::append(cluster::LogRecord record) {
  World& world = site_.world;
  if (link_.is_cut || world.percent(site_.percent_lost)) return;
  // Now and then one is held up for long, as by a broker that is away.
  const Duration trip = world.percent(site_.percent_lost / 4) ? 3s : Link::longest_trip;
  last_append_ = std::max(last_append_, world.now() + world.between(1ms, trip));
  world.after(std::chrono::ceil<Duration>(last_append_ - world.now()),
              [this, record = std::move(record)] { site_.broker.coordination.push_back(record); });
}

template <class Job, class Then>
void Process::ask_for_leader(Job job, Then then) {
  link_.call(job, [this, then](const auto& answer) {
    cluster::Leader* leader = member_.leader();
    if (leader == nullptr) return;
    answer ? then(*leader, *answer) : leader->on_trouble(site_.world.now());
    member_.step(position_, site_.world.now());
  });
}

void Process::find_log_end(std::int64_t round) {
  ask_for_leader([this] { return std::ssize(site_.broker.coordination); },
                 [round](cluster::Leader& leader, auto end) { leader.on_log_end(round, end); });
}

void Process::describe_group(std::int64_t round) {
  ask_for_leader(
      [this] { return site_.group.describe(); },
      [round](cluster::Leader& leader, const auto& members) { leader.on_group(round, members); });
}

void Process::fence(Incarnation incarnation) {
  ask_for_leader(
      [this, incarnation] {
        site_.broker.fence(incarnation);
        return incarnation;
      },
      [](cluster::Leader& leader, Incarnation fenced) { leader.on_fenced(fenced); });
}

void Process::trim_log(std::int64_t offset) {
  std::int64_t& start = site_.broker.coordination_start;
  link_.call([&start, offset] { return start = std::max(start, offset); }, [](const auto&) {});
}

void Process::assign(const TaskSet& active, const TaskSet& standby) {
  if (!is_closing_) worker_.assign(active, standby);
}

void Process::begin_incarnation(Incarnation next, std::string_view /*why*/) {
  worker_.begin_incarnation(next);
  site_.world.after(site_.world.between(10ms, 500ms),
                    [this, next] { link_.deliver([this, next] { member_.on_ready(next); }); });
}

void Process::read_log_again(std::optional<std::int64_t> offset) {
  position_ = offset.value_or(site_.broker.coordination_start);
}

}  // namespace weir::simulation
