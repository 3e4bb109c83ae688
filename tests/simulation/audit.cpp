#include "audit.hpp"

#include "broker/packs.hpp"

#include "base/text.hpp"
#include "cluster/versions.hpp"
#include "commit/commit_metadata.hpp"

namespace weir::simulation {
namespace {

namespace cluster = detail::cluster;

/// The task that reads an input, or writes a changelog.
std::optional<TaskId> task_of(const cluster::Plan& plan, const TopicPartition& place) {
  const std::string source = place.topic.starts_with("feed-") ? "/feed-.*/" : place.topic;
  for (std::int32_t number = 0; const cluster::Shape::Part& part : plan.shape.parts) {
    if (part.sources.contains(source) || part.changelogs.contains(place.topic))
      return TaskId{number, place.partition};
    ++number;
  }
  return std::nullopt;
}

std::ptrdiff_t version_of(const cluster::Plan& plan, cluster::Incarnation incarnation) {
  return std::ranges::find_if(plan.versions,
                              [&](const cluster::TopologyVersion& version) {
                                return version.incarnations.contains(incarnation);
                              }) -
         plan.versions.begin();
}

}  // namespace

void Audit::fail(const std::string& violation) {
  if (!violation_.empty()) return;
  violation_ = violation;
  scheduler().log(host_, "VIOLATION: {}", violation);
}

void Audit::check_owner(const TopicPartition& place, Sender sender, bool is_fenced) {
  if (sender == resharder) return;
  if (reshard_phase_ && is_fenced)
    return fail(
        fmt::format("two owners: {:x} has committed {} in a reshard", sender, place.name()));
  const cluster::Incarnation writer{sender};
  if (const auto found = plan_ ? task_of(*plan_, place) : std::nullopt) {
    const TaskId task = *found;
    const auto own = plan_->assignments.find(writer);
    if (own != plan_->assignments.end() && own->second.active.contains(task)) return;
    if (plan_->revocations.contains(task) && plan_->revocations.at(task).holder == writer) return;
  }
  // Its last commit may end after the first plan of the new log. The model judges that.
  if (is_fenced && of_lost_logs_.contains(writer)) return;
  if (is_fenced)
    return fail(
        fmt::format("two owners: {:x} has committed {}, which is not its", sender, place.name()));
  scheduler().log(host_, "{:x} has written {} as a zombie", sender, place.name());
  ++stale_output_;
}

void Audit::on_coordination_log_deleted() {
  log_.start_again();
  of_lost_logs_.insert(log_.former_incarnations().begin(), log_.former_incarnations().end());
}

/// A trim that was meant for the last log may take a new one's plan.
void Audit::on_trimmed(const TopicPartition& place, std::int64_t start) {
  if (place.topic == coordination_topic && !of_lost_logs_.empty() && log_.plan() &&
      start > log_.plan_offset())
    on_coordination_log_deleted();
}

void Audit::on_pack(const TopicPartition& place, const LoggedRecord& record) {
  std::vector<detail::InputRecord> rows;
  broker::Expansions unused;
  broker::unpack({record.key, record.value, record.time, record.offset}, {}, rows, unused);
  for (const detail::InputRecord& row : rows) {
    if (row.value == bad_debit) continue;
    history_.records[place][detail::row_number(row.offset, row.index)] = {
        std::string{row.key.value()}, row.plain_value(), row.time, reshards_};
  }
}

void Audit::on_record(const TopicPartition& place, const LoggedRecord& record, Sender sender) {
  if (place.topic == coordination_topic || place.topic == heartbeat_topic)
    return on_coordination_record(record);
  if (scheduler().is_logging()) {
    scheduler().log(host_, "{} {}: {} = {}", place.name(), record.offset,
                    detail::printable(*record.key),
                    detail::printable(record.value.value_or("null")));
  }
  if (record.key == broker::pack_key) return on_pack(place, record);
  history_.records[place][record.offset] = {*record.key, record.value, record.time, reshards_};
  const bool is_changelog = place.topic.ends_with("-changelog");
  if (is_changelog) check_owner(place, sender, true);
  if (place.topic == "payments") payer_partitions_[*record.key] = place;
  if (place.topic == "receipts")
    check_owner(payer_partitions_.at(*record.key), sender,
                guarantee_ != detail::Guarantee::at_least_once);
}

/// No task sets out for an older version while a process of its own stays.
void Audit::check_versions(const cluster::Plan& next) {
  mixed_plans_ += next.versions.empty() ? 0 : 1;
  if (next.versions.empty() || next.versions != plan_->versions) return;
  for (const auto& [task, revocation] : next.revocations) {
    const auto target = next.moves.find(task);
    const cluster::Status* holder =
        log_.status_of(revocation.holder, next.assignments.at(revocation.holder).process);
    if (revocation.epoch == next.epoch && target != next.moves.end() && holder != nullptr &&
        holder->presence == cluster::Presence::staying &&
        version_of(next, target->second) < version_of(next, revocation.holder))
      fail(fmt::format("task {} goes back to an older version", task.name()));
  }
}

void Audit::count_suspects(const cluster::Plan& next) {
  for (const auto& [directory, heard] : log_.statuses()) {
    const cluster::Status& last = *heard.status;
    if (!plan_->assignments.contains(last.incarnation) ||
        next.assignments.contains(last.incarnation))
      continue;
    if (last.silence_limit > 0ms && last.presence == cluster::Presence::staying &&
        scheduler().now() - heard.time < session_timeout_ - 300ms)
      ++suspects_;
  }
}

void Audit::on_coordination_record(const LoggedRecord& record) {
  const cluster::LogRecord decoded = cluster::decode_log_record(record.value.value()).value();
  if (const auto* status = std::get_if<cluster::SharedStatus>(&decoded))
    log_.add(*status, scheduler().now());
  if (const auto* pulse = std::get_if<cluster::Pulse>(&decoded); pulse != nullptr && log_.plan())
    log_.add(*pulse, scheduler().now());
  const auto* plan = std::get_if<cluster::SharedPlan>(&decoded);
  if (plan == nullptr || log_.add(*plan, record.offset) != cluster::LogView::Verdict::wins) return;
  if (plan_) {
    check_versions(**plan);
    count_suspects(**plan);
  }
  plan_ = *plan;
  if (!scheduler().is_logging()) return;
  std::string text;
  for (const auto& [incarnation, given] : plan_->assignments) {
    text += fmt::format(" {} ({:x}) active {} standby {};",
                        given.process.name.substr(0, given.process.name.find('-')),
                        static_cast<Sender>(incarnation), cluster::names_of(given.active),
                        cluster::names_of(given.standby));
  }
  for (const auto& [task, revocation] : plan_->revocations) text += " revokes " + task.name();
  scheduler().log(host_, "plan {}:{}", static_cast<std::int64_t>(plan_->epoch), text);
}

/// Offsets start again in a new topic. A reshard numbers other partitions' records on from the end.
void Audit::check_offset(const TopicPartition& place, const detail::InputPosition& position) {
  const detail::InputPosition before = std::exchange(committed_[place], position);
  const bool ends_reshard = before.reshard && !position.reshard;
  if (position.place() < before.place() && position.topic_id == before.topic_id && !ends_reshard)
    fail(fmt::format("the offset of {} has gone back from {} to {}", place.name(), before.offset,
                     position.offset));
}

void Audit::on_offsets(const broker::CommittedOffsets& offsets, Sender sender) {
  const bool was_resharding = reshard_phase_.has_value();
  for (const auto& [place, committed] : offsets) {
    scheduler().log(host_, "{} has committed offset {}", place.name(), committed.offset);
    check_owner(place, sender, true);
    const detail::Checkpoint checkpoint = detail::decode_checkpoint({{place, committed}});
    const detail::InputPosition& position = checkpoint.inputs.at(place.topic);
    check_offset(place, position);
    if (sender == resharder)
      reshard_phase_ = position.reshard ? std::optional{position.reshard->phase} : std::nullopt;
    if (!checkpoint.times.has_claimed) processed_[place] = committed.offset;
    for (const std::string& changelog : {changelog_of("payers"), changelog_of("payees")}) {
      if (const auto end = checkpoint.end_of(changelog))
        committed_ends_[{changelog, place.partition}] = end->offset;
    }
  }
  if (was_resharding && !reshard_phase_) ++reshards_;
  if (sender == resharder && on_reshard_commit) on_reshard_commit();
}

void Audit::on_disk_write(TaskId task, const Disk::Files& files) {
  const std::string store = files.tables.contains("payers") ? "payers" : "payees";
  if (!files.tables.contains(store)) return;
  const TopicPartition changelog{changelog_of(store), task.partition};
  const auto& records = history_.records[changelog];
  const auto end = records.lower_bound(committed_ends_[changelog]);
  for (const auto& [key, cell] : files.tables.at(store)) {
    const bool is_committed =
        std::any_of(std::make_reverse_iterator(end), records.rend(), [&](const auto& each) {
          return each.second.key == key && each.second.value == cell.first;
        });
    if (!is_committed)
      fail(fmt::format("the disk is ahead of the commit: it has {} = {}", key, cell.first));
  }
}

}  // namespace weir::simulation
