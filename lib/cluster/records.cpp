#include "cluster/records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/clock.hpp"
#include "base/format_version.hpp"
#include "coordination.pb.h"

namespace weir::detail::cluster {
namespace {

constexpr std::uint32_t coordination_format = 2;

void write(TaskId task, format::Task& out) {
  out.set_subtopology(task.subtopology);
  out.set_partition(task.partition);
}

TaskId read(const format::Task& in) { return {in.subtopology(), in.partition()}; }

void write(const TaskSet& tasks, format::Tasks& out) {
  for (const TaskId task : tasks) {
    out.add_numbers(task.subtopology);
    out.add_numbers(task.partition);
  }
}

TaskSet read(const format::Tasks& in) {
  TaskSet tasks;
  for (int at = 1; at < in.numbers_size(); at += 2)
    tasks.insert(tasks.end(), {in.numbers(at - 1), in.numbers(at)});
  return tasks;
}

void write(const Shape& shape, format::Shape& out) {
  out.set_hash(shape.hash);
  for (const Shape::Part& part : shape.parts) {
    auto& added = *out.add_subtopologies();
    added.set_tasks(part.tasks);
    added.set_has_changelogs(part.has_changelogs);
    added.mutable_sources()->Add(part.sources.begin(), part.sources.end());
    added.mutable_changelogs()->Add(part.changelogs.begin(), part.changelogs.end());
  }
}

Shape read(const format::Shape& in) {
  Shape shape{in.hash(), {}};
  for (const auto& part : in.subtopologies()) {
    shape.parts.push_back({part.tasks(),
                           part.has_changelogs(),
                           {part.sources().begin(), part.sources().end()},
                           {part.changelogs().begin(), part.changelogs().end()}});
  }
  return shape;
}

void write(const Process& process, format::Process& out) {
  out.set_name(process.name);
  out.set_state_directory(process.state_directory);
  out.set_endpoint(process.endpoint);
}

Process read(const format::Process& in) { return {in.name(), in.state_directory(), in.endpoint()}; }

void write(const Status& status, format::Status& out) {
  out.set_incarnation(static_cast<std::int64_t>(status.incarnation));
  write(status.process, *out.mutable_process());
  write(status.shape, *out.mutable_shape());
  out.set_sequence(status.sequence);
  out.set_epoch(static_cast<std::int64_t>(status.epoch));
  write(status.held, *out.mutable_held());
  for (const auto& [task, copy] : status.copies) {
    auto& added = *out.add_copies();
    write(task, *added.mutable_task());
    added.set_position(copy.position);
    added.set_is_warm(copy.is_warm);
    added.set_key_fits(copy.key_fits);
    added.set_fit_partitions(copy.fit_partitions);
  }
  out.set_presence(static_cast<format::Status::Presence>(status.presence));
  out.set_predecessor(static_cast<std::int64_t>(status.predecessor));
  out.mutable_tags()->insert(status.tags.begin(), status.tags.end());
  out.set_silence_limit_ms(status.silence_limit.count());
}

SharedStatus read(const format::Status& in) {
  Status status{Incarnation{in.incarnation()},
                read(in.process()),
                read(in.shape()),
                in.sequence(),
                Epoch{in.epoch()},
                read(in.held())};
  for (const auto& copy : in.copies()) {
    status.copies[read(copy.task())] = {copy.position(), copy.is_warm(), copy.key_fits(),
                                        copy.fit_partitions()};
  }
  status.presence = static_cast<Presence>(in.presence());
  status.predecessor = Incarnation{in.predecessor()};
  status.tags = {in.tags().begin(), in.tags().end()};
  status.silence_limit = Duration{in.silence_limit_ms()};
  return std::make_shared<Status>(std::move(status));
}

void write(const Plan& plan, format::Plan& out) {
  out.set_log_id(plan.log_id);
  out.set_epoch(static_cast<std::int64_t>(plan.epoch));
  write(plan.shape, *out.mutable_shape());
  for (const auto& [incarnation, assignment] : plan.assignments) {
    auto& added = *out.add_assignments();
    added.set_incarnation(static_cast<std::int64_t>(incarnation));
    write(assignment.process, *added.mutable_process());
    write(assignment.active, *added.mutable_active());
    write(assignment.standby, *added.mutable_standby());
  }
  for (const auto& [task, revocation] : plan.revocations) {
    auto& added = *out.add_releases();
    write(task, *added.mutable_task());
    added.set_holder(static_cast<std::int64_t>(revocation.holder));
    added.set_epoch(static_cast<std::int64_t>(revocation.epoch));
  }
  for (const auto& [task, target] : plan.moves) {
    auto& added = *out.add_moves();
    write(task, *added.mutable_task());
    added.set_target(static_cast<std::int64_t>(target));
  }
  for (const TopologyVersion& version : plan.versions) {
    auto& added = *out.add_versions();
    added.set_hash(version.hash);
    for (const Incarnation each : version.incarnations)
      added.add_incarnations(static_cast<std::int64_t>(each));
  }
}

SharedPlan read(const format::Plan& in) {
  Plan plan{in.log_id(), Epoch{in.epoch()}, read(in.shape()), {}, {}, {}};
  for (const auto& each : in.assignments()) {
    plan.assignments[Incarnation{each.incarnation()}] = {read(each.process()), read(each.active()),
                                                         read(each.standby())};
  }
  for (const auto& each : in.releases()) {
    plan.revocations[read(each.task())] = {Incarnation{each.holder()}, Epoch{each.epoch()}};
  }
  for (const auto& each : in.moves()) plan.moves[read(each.task())] = Incarnation{each.target()};
  for (const auto& each : in.versions()) {
    TopologyVersion& version = plan.versions.emplace_back(TopologyVersion{each.hash()});
    for (const std::int64_t id : each.incarnations()) version.incarnations.insert(Incarnation{id});
  }
  return std::make_shared<Plan>(std::move(plan));
}

void write(const SentHeartbeat& sent, format::Heartbeat& out) {
  out.set_incarnation(static_cast<std::int64_t>(sent.sender));
  out.set_coverage(sent.heartbeat.coverage);
  for (const auto& [topic, source] : sent.heartbeat.sources) {
    auto& added = *out.add_sources();
    added.set_topic(static_cast<std::uint32_t>(topic));
    if (source.promised != Timestamp::max()) added.set_promised(millis(source.promised));
    if (source.unread != Timestamp::max()) added.set_unread(millis(source.unread));
    if (source.behind != Timestamp::max()) added.set_behind(millis(source.behind));
    if (source.hold != Timestamp::max()) added.set_hold(millis(source.hold));
    added.set_highest(millis(source.highest));
    added.set_is_receiving(source.is_receiving);
    added.set_is_filling(source.is_filling);
  }
}

SentHeartbeat read(const format::Heartbeat& in) {
  const auto bound = [](bool is_set, std::int64_t time) {
    return is_set ? timestamp(time) : Timestamp::max();
  };
  SentHeartbeat sent{Incarnation{in.incarnation()}, {in.coverage()}};
  for (const auto& each : in.sources()) {
    sent.heartbeat.sources[NameHash{each.topic()}] = {bound(each.has_promised(), each.promised()),
                                                      bound(each.has_unread(), each.unread()),
                                                      bound(each.has_behind(), each.behind()),
                                                      timestamp(each.highest()),
                                                      bound(each.has_hold(), each.hold()),
                                                      each.is_receiving(),
                                                      each.is_filling()};
  }
  return sent;
}

void write(const Pulse& pulse, format::Pulse& out) {
  out.set_incarnation(static_cast<std::int64_t>(pulse.sender));
  out.set_state_directory(pulse.state_directory);
  out.set_sequence(pulse.sequence);
}

Pulse read(const format::Pulse& in) {
  return {Incarnation{in.incarnation()}, in.state_directory(), in.sequence()};
}

void write(const Digest& digest, format::Digest& out) {
  out.set_incarnation(static_cast<std::int64_t>(digest.sender));
  out.set_coverage(digest.coverage);
  for (const SentHeartbeat& part : digest.parts) write(part, *out.add_parts());
}

Digest read(const format::Digest& in) {
  Digest digest{Incarnation{in.incarnation()}, in.coverage()};
  for (const auto& part : in.parts()) digest.parts.push_back(read(part));
  return digest;
}

}  // namespace

std::string names_of(const TaskSet& tasks) {
  std::vector<std::string> names;
  names.reserve(tasks.size());
  for (const TaskId task : tasks) names.push_back(task.name());
  return fmt::format("[{}]", fmt::join(names, " "));
}

bool differs_materially(const Status& a, const Status& b) {
  const auto facts = [](const Status& status) {
    return std::tie(status.incarnation, status.shape, status.held, status.presence,
                    status.silence_limit);
  };
  return facts(a) != facts(b) ||
         !std::ranges::equal(a.copies, b.copies, [](const auto& one, const auto& other) {
           return one.first == other.first && one.second.is_warm == other.second.is_warm &&
                  one.second.key_fits == other.second.key_fits &&
                  one.second.fit_partitions == other.second.fit_partitions;
         });
}

std::vector<SentHeartbeat> condense(std::vector<SentHeartbeat> heartbeats) {
  std::vector<SentHeartbeat> parts(1);
  const auto backlog = [](const SentHeartbeat& each) { return each.heartbeat.slowest_backlog(); };
  const auto slowest = std::ranges::min_element(heartbeats, {}, backlog);
  if (slowest != heartbeats.end() && backlog(*slowest) != Timestamp::max()) {
    parts.push_back(std::move(*slowest));
    heartbeats.erase(slowest);
  }
  for (const SentHeartbeat& each : heartbeats) parts.front().heartbeat.include(each.heartbeat);
  return parts;
}

std::string encode(const LogRecord& record) {
  format::CoordinationRecord out;
  out.set_format(coordination_format);
  if (const auto* status = std::get_if<SharedStatus>(&record)) {
    write(**status, *out.mutable_status());
  } else if (const auto* plan = std::get_if<SharedPlan>(&record)) {
    write(**plan, *out.mutable_plan());
  } else if (const auto* heartbeat = std::get_if<SentHeartbeat>(&record)) {
    write(*heartbeat, *out.mutable_heartbeat());
  } else if (const auto* pulse = std::get_if<Pulse>(&record)) {
    write(*pulse, *out.mutable_pulse());
  } else if (const auto* digest = std::get_if<Digest>(&record)) {
    write(*digest, *out.mutable_digest());
  } else if (const auto* pause = std::get_if<Pause>(&record)) {
    out.mutable_pause()->set_millis(pause->length.count());
  } else {
    out.mutable_halt()->set_reason(std::get<Halt>(record).reason);
  }
  return out.SerializeAsString();
}

std::optional<LogRecord> decode_log_record(std::string_view bytes) {
  format::CoordinationRecord in;
  if (!in.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return std::nullopt;
  check_format("a record in the coordination topic", in.format(), coordination_format);
  if (in.format() < coordination_format) return std::nullopt;
  if (in.has_status()) return read(in.status());
  if (in.has_plan()) return read(in.plan());
  if (in.has_heartbeat()) return read(in.heartbeat());
  if (in.has_pulse()) return read(in.pulse());
  if (in.has_digest()) return read(in.digest());
  if (in.has_pause()) return Pause{Duration{in.pause().millis()}};
  if (in.has_halt()) return Halt{in.halt().reason()};
  return std::nullopt;
}

}  // namespace weir::detail::cluster
