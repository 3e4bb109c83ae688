#include "replica/log_follower.hpp"

#include <algorithm>

#include "broker/on_damage.hpp"
#include "replica/changelog_records.hpp"

namespace weir::detail {
namespace {

/// Small enough to stay in the processor's cache while they are copied.
constexpr std::size_t records_a_poll = 512;
constexpr int polls_a_turn = 16;

}  // namespace

LogFollower::LogFollower(const ReplicaEnvironment& environment, LocalState& state,
                         std::size_t store, TopicPartition place)
    : store{store}, place{std::move(place)}, environment_{environment}, state_{state} {}

std::int64_t LogFollower::position() const {
  return state_.position(store, place.partition).value_or(extent.start);
}

void LogFollower::open(bool is_restoring) {
  close();
  is_foreign = false;
  in_touch_at_ = environment_.clocks.steady();
  const auto& last_records = state_.metadata(store).last_records;
  const auto last = last_records.find(place.partition);
  if (last != last_records.end() && last->second.offset >= extent.start) unverified_ = last->second;
  const bool is_global = environment_.blueprint.stores()[store].global_topic.has_value();
  if (is_restoring && !is_global && has_reached_target()) return;
  reader_ = environment_.read(place, unverified_ ? unverified_->offset : position(),
                              broker::on_damaged_changelog(environment_.config));
}

void LogFollower::measure(const LogExtent& now) {
  extent = now;
  // With nothing to read it has missed nothing, however long it has been away.
  if (position() != extent.end || !reader_ || reader_->is_out_of_range()) return;
  in_touch_at_ = environment_.clocks.steady();
  was_away_ = false;
}

void LogFollower::close() {
  reader_.reset();
  unverified_.reset();
  was_away_ = false;
}

void LogFollower::verify(InputBatch& batch) {
  if (!unverified_ || reader_->position() <= unverified_->offset) return;
  if (batch.records.empty()) {
    // Compaction takes a value only for a later record, and there is none.
    is_foreign = unverified_->has_value;
  } else if (const InputRecord& first = batch.records[0]; first.offset == unverified_->offset) {
    is_foreign = Fingerprint::of(first.offset, first.key, first.value).hash != unverified_->hash;
  }
  unverified_.reset();
  std::erase_if(batch.records, [&](const auto& record) { return record.offset < position(); });
}

bool LogFollower::pump() {
  if (!reader_ || is_foreign) return false;
  const Instant now = environment_.clocks.steady();
  was_away_ = was_away_ || now - in_touch_at_ > longest_absence(extent);
  if (was_away_) return false;
  const std::int64_t before = reader_->position();
  auto changes = std::make_shared<RecordBuffer>();
  for (int poll = 0; poll < polls_a_turn; ++poll) {
    take(*changes);
    if (is_foreign) return false;
    if (reader_->is_drained()) break;
  }
  state_.add(store, std::move(changes));
  state_.advance(store, place.partition,
                 std::min(reader_->position(), void_from.value_or(INT64_MAX)));
  if (reader_->position() > before) in_touch_at_ = now;
  if (lag() == 0)
    state_.mark_caught_up(
        store, environment_.clocks.wall() - std::chrono::ceil<Duration>(now - in_touch_at_));
  return !reader_->is_drained();
}

void LogFollower::take(RecordBuffer& changes) {
  InputBatch batch = reader_->poll(records_a_poll);
  verify(batch);
  if (is_foreign) return;
  if (void_from)
    std::erase_if(batch.records, [&](const auto& record) { return record.offset >= void_from; });
  if (batch.records.empty()) return;
  const InputRecord& last = batch.records.back();
  state_.set_last_record(store, place.partition,
                         Fingerprint::of(last.offset, last.key, last.value));
  state_.set_last_commit({});
  if (feed != nullptr) return feed->process(place.partition, std::move(batch), changes);
  add_changes(environment_.blueprint.stores()[store], batch, changes, environment_.tally);
}

}  // namespace weir::detail
