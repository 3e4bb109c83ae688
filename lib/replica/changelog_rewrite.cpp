#include "replica/changelog_rewrite.hpp"

#include "base/stored_data_error.hpp"
#include "base/task_errors.hpp"
#include "base/text.hpp"
#include "replica/changelog_records.hpp"
#include "task/error_policy.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t records_a_step = 4096;
constexpr std::size_t bytes_a_step = 1U << 20U;

}  // namespace

ChangelogRewrite::ChangelogRewrite(const ReplicaEnvironment& environment, const StoreBase& copy,
                                   RewritePlan plan)
    : environment_{environment},
      spec_{environment.blueprint.stores()[plan.store]},
      layout_{spec_},
      copy_{copy},
      copy_reader_{copy_.storage->reader()},
      plan_{std::move(plan)} {}

Changes ChangelogRewrite::next() {
  while (gathered_.bytes() < bytes_a_step && gather()) {
  }
  copy_reader_->release();
  return std::make_shared<const RecordBuffer>(std::exchange(gathered_, {}));
}

bool ChangelogRewrite::is_done() const {
  return plan_.overwritten.from >= plan_.overwritten.to && !plan_.writes_copy &&
         (!plan_.source || plan_.source->from >= plan_.source->to);
}

bool ChangelogRewrite::gather() {
  if (plan_.overwritten.from < plan_.overwritten.to)
    return read(plan_.overwritten, &ChangelogRewrite::overwrite);
  if (plan_.writes_copy) {
    read_copy();
    return true;
  }
  return plan_.source && plan_.source->from < plan_.source->to &&
         read(*plan_.source, &ChangelogRewrite::copy_from_source);
}

bool ChangelogRewrite::read(RewritePlan::Span& span, Convert convert) {
  if (!reader_) reader_ = environment_.read(span.place, span.from, {});
  for (InputBatch batch = reader_->poll(records_a_step); InputRecord & record : batch.records) {
    if (record.key && record.offset < span.to) (this->*convert)(record);
  }
  if (reader_->is_out_of_range()) {
    throw Superseded{fmt::format("{} has changed while it was being read", span.place.name())};
  }
  span.from = reader_->position();
  const bool has_more = !reader_->is_drained() || span.from >= span.to;
  if (span.from >= span.to) reader_.reset();
  return has_more;
}

void ChangelogRewrite::log(const RecordBuffer::View& change) {
  splitter_.add(change, environment_.config.max_record_bytes, gathered_);
}

void ChangelogRewrite::overwrite(InputRecord& record) {
  if (is_part(record.key.value_or(""))) {
    if (record.value) gathered_.add(record.key, std::nullopt, record.time);
    return;
  }
  const std::string_view key = entry_key_of(record.key.value_or(""));
  if (layout_.is_versioned()) return overwrite_version(key, std::max(record.time, Timestamp{}));
  std::optional<Stored> stored;
  if (const auto parts = layout_.parse_changelog(key, record.time)) {
    std::string local;
    layout_.append_local(*parts, local);
    stored = copy_reader_->get(copy_.table, local);
  }
  log({key, stored ? NullableBytes{stored->value} : std::nullopt,
       stored ? stored->time : record.time});
}

/// A changelog cannot take a version back, so it gets the value that was in force at its time. The
/// latest version follows, since compaction keeps a key's last record.
void ChangelogRewrite::overwrite_version(std::string_view key, Timestamp time) {
  const std::string versions = KeyLayout::versions_of(key);
  std::string local;
  layout_.append_local({key, millis(time)}, local);
  const KeyRange earlier{versions, local + '\0', true};
  const KeyRange later{local + '\0', prefix_end(versions), true};
  const auto in_force = copy_reader_->cursor(copy_.table, earlier);
  const bool has_value = in_force->next() && in_force->stored().time != erasure_time;
  log({key, has_value ? NullableBytes{in_force->stored().value} : std::nullopt, time});
  if (const auto latest = copy_reader_->cursor(copy_.table, later); latest->next()) add(*latest);
}

void ChangelogRewrite::add(const StorageCursor& entry) {
  std::string scratch;
  std::string key;
  const KeyLayout::Parts parts = layout_.parse_local(entry.key(), scratch);
  layout_.append_changelog(parts, key);
  const auto [value, time] = entry.stored();
  if (layout_.is_versioned() && time == erasure_time)
    return log({key, std::nullopt, timestamp(parts.time)});
  log({key, value, time});
}

void ChangelogRewrite::copy_from_source(InputRecord& record) {
  try {
    add_row(environment_.blueprint, plan_.store, record, gathered_);
  } catch (...) {
    if (is_no_records_fault(std::current_exception())) throw;
    // Its offset is committed, so whoever processed it had been told to go on without it.
    if (!environment_.config.may_leave_out(Stage::decoding)) {
      throw Error{
          fmt::format("store '{}' cannot be filled from offset {} of {}: {}. Set "
                      "deserialization.exception.handler=skip to leave out such records",
                      spec_.name, record.offset, plan_.source->place.name(),
                      message_of(std::current_exception()))};
    }
    environment_.tally.add({0, 0, {{std::string{drop_reason(Stage::decoding)}, 1}}});
  }
}

void ChangelogRewrite::read_copy() {
  const KeyRange rest{next_local_key_};
  for (const auto cursor = copy_reader_->cursor(copy_.table, rest); cursor->next();) {
    if (gathered_.bytes() >= bytes_a_step) {
      next_local_key_ = cursor->key();
      return;
    }
    add(*cursor);
  }
  plan_.writes_copy = false;
}

TaskRewrite::TaskRewrite(const ReplicaEnvironment& environment, const TaskStart& start,
                         const std::vector<RewritePlan>& plans)
    : task_{start.task}, checkpoint_{start.checkpoint} {
  for (const RewritePlan& plan : plans)
    rewrites_.emplace_back(environment, start.stores.at(plan.store), plan);
}

std::optional<CommitRequest> TaskRewrite::next() {
  for (; !rewrites_.empty(); rewrites_.pop_front()) {
    ChangelogRewrite& rewrite = rewrites_.front();
    if (Changes changes = rewrite.next(); !changes->empty()) {
      CommitRequest request{task_};
      request.seal.changes[rewrite.store()] = std::move(changes);
      request.checkpoint.changelogs = checkpoint_.changelogs;
      return request;
    }
    if (!rewrite.is_done()) return std::nullopt;
  }
  return CommitRequest{task_, {}, checkpoint_};
}

void TaskRewrite::on_committed(const Checkpoint& checkpoint) {
  checkpoint_.changelogs = checkpoint.changelogs;
  is_done_ = rewrites_.empty();
}

}  // namespace weir::detail
