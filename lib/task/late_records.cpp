// What a task does with records that come too late.

#include "task/late_records.hpp"

#include <algorithm>

#include "base/row_number.hpp"
#include "base/text.hpp"
#include "task/processor_site.hpp"

namespace weir {
namespace detail {

Failure LateRefusal::failure() const {
  return {Stage::processing,
          std::string{refuser},
          std::string{origin.topic},
          origin.partition,
          origin.offset,
          std::nullopt,
          std::nullopt,
          fmt::format("it is {} too late for {}; see late.record.action",
                      format_duration(lateness.value_or(Duration{0})), setting),
          nullptr};
}

void TaskCore::refuse_as_late(LateRefusal refusal) {
  if (current == nullptr || environment.config.late_action == LateAction::drop) return;
  const std::span own = std::span{refusals_}.subspan(first_refusal_);
  if (std::ranges::count(own, refusal.refuser, &LateRefusal::refuser) > 0) return;
  refusal.origin = *current->origin;
  refusals_.push_back(std::move(refusal));
}

void TaskCore::on_expired_write(const StoreSpec& store) {
  if (current != callback && environment.config.late_action == LateAction::keep)
    refuse_as_late({store.name, {}});
}

void TaskCore::handle_late(std::size_t first,
                           const std::function<Headers(Failure&)>& name_culprit) {
  const std::span own = std::span{refusals_}.subspan(first);
  const auto is_of_step = [](const LateRefusal& each) { return each.lateness.has_value(); };
  // A step says better what its stores would.
  const bool has_step = std::ranges::any_of(own, is_of_step);
  for (const LateRefusal& refusal : own) {
    if (is_of_step(refusal) != has_step) continue;
    Failure failure = refusal.failure();
    const Headers headers = name_culprit(failure);
    const LateAction action = environment.config.late_action;
    if (action == LateAction::fail) throw FinalRecordError{failure};
    if (action == LateAction::dead_letter)
      return errors.dead_letter(failure, headers, environment.wall_clock(), dead_letters);
    if (refusal.is_taken) continue;
    errors.keep_late(failure, headers, refusal.lateness, environment.wall_clock(),
                     output.transactional);
  }
}

void ProcessorSite::warn_of_lateness(bool is_last_chance) {
  const Config& config = core.environment.config;
  if (!lateness.should_warn(core.environment.wall_clock(), is_last_chance)) return;
  const bool is_kept = config.late_action == LateAction::keep;
  const LogScope scope{core.id, name()};
  config.log.warning(
      "'{}' in task {} {}, so far up to {} too late. Raise {} by at least that, unless time has "
      "moved too far. It was moved by {}",
      name(), core.id.name(),
      is_kept ? "sends late records to " + (core.environment.blueprint.takes_own_late_records(node)
                                                ? "its output `late`"
                                                : config.late_topic())
              : "drops late records",
      format_duration(lateness.worst()), lateness.setting, lateness.time_mover);
}

}  // namespace detail

void Context::drop_late(Duration lateness, std::string_view setting) {
  drop("late");
  detail::TaskCore& core = site_->core;
  if (site_->lateness.on_refusal(lateness)) {
    site_->lateness.setting = setting;
    const Origin& mover = core.time_mover;
    const bool is_own = mover.offset >= 0 && (site_->own_clock == nullptr ||
                                              site_->own_clock->watermark <= stream_time());
    site_->lateness.time_mover =
        is_own
            ? fmt::format("{}[{}] offset {}, to {}", mover.topic, mover.partition,
                          detail::RowPlace{mover.offset}.text(), detail::format_time(stream_time()))
            : "other partitions' records, or an earlier run's; see idle.after.ms";
  }
  if (core.environment.config.late_action != detail::LateAction::fail) site_->warn_of_lateness();
  core.refuse_as_late({site_->name(),
                       {},
                       lateness,
                       std::string{setting},
                       core.environment.blueprint.takes_own_late_records(site_->node)});
}

}  // namespace weir
