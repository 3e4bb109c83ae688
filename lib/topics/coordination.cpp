#include "topics/coordination.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "cluster/versions.hpp"
#include "topics/fencing.hpp"
#include "topics/shape.hpp"
#include "upgrade/earlier_processes.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

std::set<std::int32_t> with_unlogged_stores(const Blueprint& blueprint) {
  std::set<std::int32_t> found;
  for (std::int32_t index = 0; const Subtopology& part : blueprint.subtopologies()) {
    for (const std::size_t store : part.stores) {
      if (!blueprint.stores()[store].options.logged) found.insert(index);
    }
    ++index;
  }
  return found;
}

cluster::MemberSettings settings_of(const Config& config, const Blueprint& blueprint,
                                    const std::string& name, std::int64_t state_directory) {
  return {{name, state_directory, config.endpoint},
          config.session_timeout,
          {{static_cast<std::size_t>(config.standby_replicas),
            static_cast<std::size_t>(config.warmup_replicas), config.acceptable_lag},
           config.task_timeout,
           std::max(10 * config.purge_interval, 2 * config.session_timeout)},
          with_unlogged_stores(blueprint),
          config.tags};
}

/// As Clients names them.
bool is_weirs_name(std::string_view client_id) {
  constexpr std::size_t digits = 16;
  return client_id.size() > digits &&
         client_id.find_last_not_of("0123456789abcdef") == client_id.size() - digits - 1 &&
         client_id[client_id.size() - digits - 1] == '-';
}

std::int64_t log_edge(broker::Admin& admin, const TopicPartition& log, broker::Edge edge) {
  return admin.list_offsets({log}, edge, broker::call_timeout).at(log);
}

}  // namespace

Coordination::Coordination(const Config& config, const Blueprint& blueprint,
                           broker::Clients& clients, const broker::AsyncCalls& calls,
                           const Partitioning& partitioning, Process process)
    : config_{config},
      blueprint_{blueprint},
      clients_{clients},
      calls_{calls},
      process_{std::move(process)},
      log_{config.coordination_topic(), 0},
      shape_{shape_of(blueprint, partitioning)},
      member_{settings_of(config, blueprint, clients.member_name(), process_.state_directory),
              shape_, *this},
      election_{config, clients, calls, process_.wake} {
  member_.renew("");
  open_producer();
}

void Coordination::open_producer() {
  producer_ = clients_.make_producer(
      {"coordination",
       {{"message.timeout.ms", std::to_string(config_.session_timeout.count())}},
       std::nullopt,
       // A Status that lingers would look like silence.
       {{"linger.ms", "0"}, {"queue.buffering.max.ms", "0"}}});
  pulses_.clear();
}

void Coordination::set_partitioning(const Partitioning& partitioning) {
  shape_ = shape_of(blueprint_, partitioning);
  member_.set_shape(shape_);
  if (member_.is_placed()) assign(cluster::TaskSet{active_}, cluster::TaskSet{standby_});
}

Instant Coordination::step() {
  if (const auto change = election_.step()) member_.on_rebalance(change->is_leader);
  reader_ ? read_log() : open_reader();
  poll_producer();
  read_heartbeats();
  const bool was_watching = member_.is_watching();
  member_.step(reader_ ? reader_->position() : -1, steady_now());
  if (member_.is_watching() != was_watching) read_heartbeats();
  say_what_is_awaited();
  // No acknowledgement wakes anyone, and a late one would cut the lease short.
  if (pulses_.empty()) return member_.next_step();
  const Instant now = steady_now();
  return std::min(member_.next_step(), now + std::max<Instant::duration>(now - last_pulse_, 50ms));
}

void Coordination::poll_producer() {
  producer_->poll(0ms);
  const auto written = std::ranges::find_if(pulses_ | std::views::reverse, &SentPulse::end).base();
  if (written != pulses_.begin())
    member_.on_pulse_written(std::prev(written)->sequence, steady_now());
  pulses_.erase(pulses_.begin(), written);
  if (!producer_->has_refusals()) return;
  last_refusal_ = steady_now();
  if (log_warning_.allows(system_now()))
    config_.log.warning("{}", producer_->take_refusals().front().reason);
  open_producer();
  member_.on_append_refused();
}

void Coordination::read_heartbeats() {
  const auto take = [this](const InputRecord& record) {
    if (const auto decoded = cluster::decode_log_record(record.value.value_or("")))
      member_.on_heartbeat(*decoded, steady_now());
  };
  if (!heartbeat_reader_.step(member_.is_watching(), calls_, take)) member_.on_heartbeats_skipped();
}

void Coordination::open_reader() {
  if (!reader_pace_.try_begin(steady_now())) return;
  calls_.run(
      [&admin = clients_.admin(), log = log_] { return log_edge(admin, log, broker::Edge::start); },
      [this](std::optional<std::int64_t> start) {
        reader_pace_.rest_until(steady_now() + 50ms);
        if (!start) return;
        reader_ = clients_.coordination().read(log_, *start, process_.wake, {});
      });
}

void Coordination::read_log() {
  do {
    for (const InputBatch batch = reader_->poll(1024); const InputRecord& record : batch.records) {
      if (const auto decoded = cluster::decode_log_record(record.value.value_or(""))) {
        member_.on_record(*decoded, record.offset, steady_now());
      } else if (!upgrade::is_earlier_record(record.value.value_or("")) &&
                 log_warning_.allows(system_now())) {
        config_.log.warning("ignoring offset {} of {}, which Weir did not write", record.offset,
                            log_.topic);
      }
      if (must_read_again_) break;
    }
  } while (!must_read_again_ && !reader_->is_drained());
  if (!must_read_again_ && reader_->is_out_of_range()) member_.on_log_lost();
  if (!std::exchange(must_read_again_, false)) return;
  reader_.reset();
  if (read_again_from_) {
    reader_ = clients_.coordination().read(log_, *read_again_from_, process_.wake, {});
  }
  // A re-created topic does not know the old producer's sequence numbers.
  open_producer();
}

void Coordination::say_what_is_awaited() {
  const std::string& group = config_.application_id;
  // The broker lets in strangers that share an assignor, and the first plan waits to hear from all.
  const bool has_strangers =
      !member_.log().plan() && member_.leader() != nullptr && !strangers_.empty();
  if (clients_.group().is_shut_out() || has_strangers) {
    if (!waiting_notice_.allows(system_now())) return;
    return config_.log.warning(
        "waiting for members that are not Weir's, such as a Java application's (they linger for "
        "their session timeout after they stop), to leave the group {}{}",
        group, has_strangers ? fmt::format(": {}", fmt::join(strangers_, ", ")) : "");
  }
  if (!member_.is_placed() || member_.plan()) return;
  const auto why = cluster::why_kept_out(member_.log(), shape_);
  if (!why || !waiting_notice_.allows(system_now())) return;
  config_.log.warning(
      "waiting for the processes that run another topology to leave the group {}: {}", group, *why);
}

void Coordination::on_suspect(const cluster::Process& process) {
  config_.log.warning("{} has fallen silent, so its standbys take over", printable(process.name));
}

void Coordination::halt_application(const std::string& reason) {
  append(cluster::Halt{printable(reason)});
}

void Coordination::leave(bool is_clean) {
  if (is_clean) {
    member_.set_presence(cluster::Presence::left);
    member_.step(-1, steady_now());
  }
  producer_->flush(broker::call_timeout);
}

void Coordination::write(const TopicPartition& place, const cluster::LogRecord& record,
                         std::int64_t* end) {
  // A record that finds no room is lost like any other, and the protocol repeats it.
  producer_->send(producer_->topic(place.topic), 0, {std::nullopt, encode(record), system_now()},
                  {}, end);
}

void Coordination::send_pulse(const cluster::Pulse& pulse) {
  last_pulse_ = steady_now();
  write(heartbeats_, pulse, &pulses_.emplace_back(pulse.sequence).end);
}

template <class Job, class Then>
void Coordination::ask_for_leader(Job job, Then then) {
  calls_.run(std::move(job), [this, then](const auto& answer) {
    cluster::Leader* leader = member_.leader();
    if (leader == nullptr) return;
    answer ? then(*leader, *answer) : leader->on_trouble(steady_now());
  });
}

void Coordination::find_log_end(std::int64_t round) {
  ask_for_leader(
      [&admin = clients_.admin(), log = log_] { return log_edge(admin, log, broker::Edge::end); },
      [round](cluster::Leader& leader, std::int64_t end) { leader.on_log_end(round, end); });
}

void Coordination::describe_group(std::int64_t round) {
  ask_for_leader([&admin = clients_.admin(),
                  &group = config_.application_id] { return admin.describe_group(group).members; },
                 [this, round](cluster::Leader& leader, const std::set<std::string>& members) {
                   strangers_.clear();
                   std::ranges::remove_copy_if(members, std::back_inserter(strangers_),
                                               is_weirs_name);
                   leader.on_group(round, members);
                 });
}

void Coordination::fence(cluster::Incarnation incarnation) {
  // On a slow link a try outlasts the leader's round, and a second would only fence the first.
  if (!being_fenced_.insert(incarnation).second) return;
  calls_.run(
      [incarnation, &config = config_, &clients = clients_, &has_stopped = process_.has_stopped] {
        const std::string id = transactional_id(config, incarnation);
        fence_producer(config, clients, id, has_stopped);
        config.log.info("fenced {}", id);
        return incarnation;
      },
      [this, incarnation](std::optional<cluster::Incarnation> fenced) {
        being_fenced_.erase(incarnation);
        cluster::Leader* leader = member_.leader();
        if (leader == nullptr) return;
        fenced ? leader->on_fenced(incarnation) : leader->on_trouble(steady_now());
      });
}

void Coordination::assign(const cluster::TaskSet& active, const cluster::TaskSet& standby) {
  if (active != active_ || standby != standby_) {
    config_.log.info("tasks: active {}, standby {}", cluster::names_of(active),
                     cluster::names_of(standby));
  }
  active_ = active;
  standby_ = standby;
  const auto is_unknown = [&](TaskId task) {
    const auto part = static_cast<std::size_t>(task.subtopology);
    return part >= shape_.parts.size() || task.partition >= shape_.parts[part].tasks;
  };
  cluster::TaskSet known_active = active;
  cluster::TaskSet known_standby = standby;
  is_behind_on_partitions_ =
      std::erase_if(known_active, is_unknown) + std::erase_if(known_standby, is_unknown) > 0;
  process_.supervisor.assign(std::move(known_active), std::move(known_standby));
}

void Coordination::begin_incarnation(cluster::Incarnation next, std::string_view why) {
  if (!why.empty()) config_.log.warning("going back to the last commit: {}", why);
  active_.clear();
  process_.supervisor.begin_incarnation(next);
}

void Coordination::read_log_again(std::optional<std::int64_t> offset) {
  must_read_again_ = true;
  read_again_from_ = offset;
}

}  // namespace weir::detail
