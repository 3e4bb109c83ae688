#include "replica/global_feed.hpp"

#include <algorithm>

namespace weir::detail {
namespace {

/// Every process reads every record, so each would write the same dead letter.
Config without_dead_letters(Config config) {
  const auto skipping = [](ErrorAction action) {
    return action == ErrorAction::fail ? action : ErrorAction::skip;
  };
  config.dead_letter_topic.clear();
  for (ErrorAction& action : config.error_actions) action = skipping(action);
  if (config.late_action != LateAction::fail) config.late_action = LateAction::drop;
  if (const auto choose = config.handlers.on_record_error) {
    config.handlers.on_record_error = [=](const Failure& failure) {
      return skipping(choose(failure));
    };
  }
  return config;
}

}  // namespace

GlobalFeed::GlobalFeed(const Blueprint& blueprint, std::size_t store, Config config,
                       const StoreBase& base, std::function<Timestamp()> wall_clock, Tally& tally)
    : config_{without_dead_letters(std::move(config))},
      blueprint_{*blueprint.stores()[store].feed, config_.application_id},
      tally_{tally},
      task_{{.blueprint = blueprint_,
             .config = config_,
             .wall_clock = std::move(wall_clock),
             .partition_count = [](const std::string&) { return 1; },
             .writes_changelogs = false},
            {0, 0},
            {{0, base}},
            {.inputs = {{blueprint.changelog(store), {}}}}} {
  task_.stores().release();
  if (task_.next_wake() == Timestamp::max()) return;
  throw UsageError{fmt::format("the processor of the global store '{}' cannot use the wall clock",
                               blueprint.stores()[store].name)};
}

GlobalFeed::~GlobalFeed() {
  try {
    task_.close();
  } catch (const std::exception& error) {
    config_.log.warning("{}", error.what());
  }
}

void GlobalFeed::process(std::int32_t partition, InputBatch batch, RecordBuffer& changes) {
  InputQueue& input = task_.inputs().front();
  input.set_partition(partition);
  input.add(std::move(batch));
  // The pace of flushes bounds what is written, so the task need never stop for room.
  task_.stores().set_limit(SIZE_MAX);
  while (!input.empty()) task_.process(SIZE_MAX, Timestamp{});
  Checkpoint unused;
  const Seal seal = task_.seal(unused);
  task_.stores().release();
  last_seal_ = seal.number;
  const RecordBuffer& written = *seal.changes.at(0);
  for (std::size_t i = 0; i < written.size(); ++i)
    changes.add(written[i].key, written[i].value, written[i].time);
  tally_.add({0, 0, task_.take_totals().dropped});
}

void GlobalFeed::on_flushed() {
  constexpr std::size_t cached_bytes = 1U << 20U;
  task_.stores().set_limit(cached_bytes);
  task_.stores().on_durable(last_seal_);
}

}  // namespace weir::detail
