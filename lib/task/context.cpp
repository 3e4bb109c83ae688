#include "weir/context.hpp"

#include <algorithm>
#include <cmath>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "task/dataflow.hpp"
#include "weir/detail/following.hpp"
#include "weir/detail/offset_order.hpp"
#include "weir/detail/undo.hpp"

namespace weir {
namespace {

/// Upstream hooks run first, so that what they forward is seen by those downstream.
void add_hook(std::vector<detail::Hook>& hooks, detail::ProcessorSite* site,
              std::function<void()> callback) {
  detail::Hook hook{site, std::make_shared<std::function<void()>>(std::move(callback))};
  const auto depth = [](const detail::Hook& each) {
    return each.site->core.environment.blueprint.depth(each.site->node);
  };
  const auto place = std::ranges::upper_bound(hooks, depth(hook), {}, depth);
  hooks.insert(place, std::move(hook));
}

template <class Value>
Value& metric_named(detail::TaskCore::Named<Value>& metrics, std::string_view name) {
  if (const auto known = metrics.find(name); known != metrics.end()) return known->second;
  constexpr std::size_t most_metrics = 1000;
  if (name.empty() || name.size() > 200 || name.ends_with("total") ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string_view::npos) {
    throw Error{
        fmt::format("the metric name {} must be 1 to 200 lower-case letters, digits or '_', and "
                    "not end in 'total'",
                    detail::in_quotes(name))};
  }
  if (metrics.size() >= most_metrics) {
    throw Error{fmt::format("a task can have at most {} metrics of a kind", most_metrics)};
  }
  return metrics[std::string{name}];
}

}  // namespace

Schedule Context::schedule(Duration interval, Clock clock, Punctuator callback) {
  const Timestamp first =
      clock == Clock::wall ? detail::saturating_add(wall_time(), interval) : Timestamp{};
  return schedule(std::max(first, Timestamp{}), interval, clock, std::move(callback));
}

Schedule Context::schedule(Timestamp start, Duration interval, Clock clock, Punctuator callback) {
  if (interval.count() < 1) {
    throw Error{fmt::format("a schedule's interval must be at least 1ms, not {}",
                            detail::format_duration(interval))};
  }
  if (start < Timestamp{}) throw Error{"a schedule cannot start at a negative time"};
  if (clock == Clock::watermark)
    detail::check_order_is_stated(site_->core.environment.blueprint, site_->node);
  if (!callback) callback = [site = site_](const Tick& tick) { site->processor->punctuate(tick); };
  detail::Schedules& schedules =
      clock == Clock::watermark ? site_->clock().schedules : site_->core.schedules(clock);
  return detail::Access::make<Schedule>(
      schedules.add({site_, std::move(callback), start, interval}));
}

void Context::before_commit(std::function<void()> callback) {
  add_hook(site_->core.before_commit, site_, std::move(callback));
}

void Context::at_end(std::function<void()> callback) {
  add_hook(site_->core.at_end, site_, std::move(callback));
}

void Context::on_idle(std::function<void()> callback) {
  add_hook(site_->core.on_idle, site_, std::move(callback));
}

bool Context::run_isolated(const detail::RowPart& key, const detail::RowPart& value, Timestamp time,
                           const std::function<void()>& work) {
  return detail::run_isolated(site_->core, site_->node, key, value, time, work);
}

bool detail::is_undoable(const Context& context) { return Access::site(context).core.is_undoable; }

void detail::on_undo(const Context& context, std::function<void()> restore) {
  Access::site(context).core.undo_log.on_undo(std::move(restore));
}

void detail::only_follow_time(const Context& context) {
  Access::site(context).core.only_follows_time = true;
}

void Executor::execute(std::function<void()> callback) const {
  if (queue_) queue_->add({site_, std::move(callback)});
}

Executor Context::executor() const {
  detail::TaskCore& core = site_->core;
  if (!core.callbacks)
    core.callbacks = std::make_shared<detail::CallbackQueue>(core.environment.wake);
  return detail::Access::make<Executor>(core.callbacks, site_);
}

void Context::set_pending(Pending pending) {
  if (pending != site_->pending && site_->core.is_undoable)
    site_->core.undo_log.on_undo(
        [site = site_, before = site_->pending] { site->set_pending(before); });
  site_->set_pending(pending);
}

void Context::request_commit() { site_->core.is_commit_requested = true; }

void Context::drop(std::string_view reason) { site_->core.drop(site_->name(), reason); }

Timestamp Context::watermark() const { return site_->clock().watermark; }

bool Context::has_input_ended() const {
  return site_->clock().end != no_time &&
         site_->core.stores.environment().call_time > stream_time();
}

void Context::hold_watermark(Timestamp time) {
  Timestamp& hold = site_->clock_to_hold().hold;
  const Timestamp before = std::exchange(hold, time);
  if (before != time && site_->core.is_undoable)
    site_->core.undo_log.on_undo([&hold, before] { hold = before; });
}

bool detail::keeps_offset_order(const Context& context) {
  const ProcessorSite& site = Access::site(context);
  const Blueprint& blueprint = site.core.environment.blueprint;
  const Ordering& ordering = blueprint.subtopology(site.core.id.subtopology).ordering;
  return !ordering.store ||
         std::ranges::find_first_of(blueprint.sources_of(site.node), ordering.sources) ==
             blueprint.sources_of(site.node).end();
}

void Context::count(std::string_view name, double amount) {
  if (std::isnan(amount) || amount < 0) throw Error{"a counter can only grow"};
  metric_named(site_->core.counters, name) += amount;
}

void Context::gauge(std::string_view name, double value) {
  metric_named(site_->core.gauges, name) = value;
}

void Context::observe(std::string_view name, double value) {
  if (!std::isfinite(value)) throw Error{"a histogram takes only finite values"};
  metric_named(site_->core.histograms, name).add(value);
}

std::int64_t Context::lineage() const { return static_cast<std::int64_t>(site_->core.lineage); }

std::int64_t& Context::saved(std::string_view name, std::int64_t initial) {
  if (name.starts_with(detail::reserved_name_prefix)) {
    throw Error{fmt::format("the saved name {} is reserved", detail::in_quotes(name))};
  }
  return site_->core.saved.emplace(name, initial).first->second;
}

void Context::merge_saved(std::string_view name, detail::SavedMerges::mapped_type merge) {
  site_->core.merges[std::string{name}] = std::move(merge);
}

Timestamp Context::stream_time() const { return site_->core.stream_time(); }
Timestamp Context::wall_time() const { return site_->core.environment.wall_clock(); }
std::string_view Context::name() const { return site_->name(); }
std::int32_t Context::partition() const { return site_->core.id.partition; }

std::int32_t Context::partition_count() const {
  const detail::TaskEnvironment& environment = site_->core.environment;
  std::int32_t count = 0;
  for (const std::size_t source : environment.blueprint.sources_of(site_->node)) {
    count = std::max(count, environment.count_as_input(environment.blueprint.topic(source)));
  }
  return count;
}

std::string_view Context::application_id() const {
  return site_->core.environment.config.application_id;
}

}  // namespace weir
