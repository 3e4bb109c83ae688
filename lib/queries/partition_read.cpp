#include "queries/partition_read.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "base/format_version.hpp"
#include "base/text.hpp"
#include "state/task_store.hpp"
#include "weir/queries.hpp"
#include "weir/serde.hpp"

namespace weir::detail {
namespace {

std::unique_ptr<Scan> open_scan(TaskStore& store, const format::PartitionQuery& query) {
  if (store.spec().subkey) {
    return store.scan_elements(
        query.key(), query.subkey(),
        query.has_end_subkey() ? std::optional{query.end_subkey()} : std::nullopt, false);
  }
  if (!store.spec().has_windows()) {
    return store.scan_keys(
        query.key(), query.has_end_key() ? std::optional{query.end_key()} : std::nullopt, false);
  }
  const bool has_sessions = store.spec().kind == StoreKind::session;
  const Timestamp to = timestamp(query.to());
  return store.scan_windows({query.key(), timestamp(query.from()),
                             has_sessions ? Timestamp::max() : to,
                             has_sessions ? to : Timestamp::max()});
}

format::PartitionAnswer read_page(const Blueprint& blueprint, std::size_t index,
                                  const CopyView& copy, const format::PartitionQuery& query) {
  // The same store with bytes for values, so that no user's serde runs on a storage thread.
  StoreSpec spec = blueprint.stores()[index];
  spec.codecs.value = codec_of(serde::string);
  StoreEnvironment environment;
  environment.stream_time = copy.stream_time;
  // Only what has expired by the last commit is hidden.
  environment.is_expiry_deferred = true;
  const StoreBase& base = copy.stores.at(index);
  const auto reader = base.storage->reader();
  const auto store =
      TaskStore::make({spec, blueprint.serde_topic(index), base, *reader, environment});

  format::PartitionAnswer answer;
  if (copy.standby_lag) answer.set_standby_lag(*copy.standby_lag);
  const auto limit = static_cast<int>(std::min<std::size_t>(query.limit(), most_rows_a_page + 1));
  std::size_t bytes = 0;
  for (const auto scan = open_scan(*store, query); scan->next();) {
    answer.set_has_more(answer.rows_size() >= limit || bytes >= most_bytes_a_page);
    if (answer.has_more()) break;
    const StoreKey key = scan->key();
    auto& row = *answer.add_rows();
    row.set_key(std::string{spec.subkey ? key.subkey : key.bytes});
    row.set_value(*static_cast<const std::string*>(scan->value()));
    row.set_time(millis(scan->time()));
    row.set_window_start(millis(key.window.start));
    row.set_window_end(millis(key.window.end));
    bytes += row.key().size() + row.value().size();
  }
  return answer;
}

/// A process that has been out of touch may have lost its tasks without knowing.
bool is_surely_owner(Services& services, TaskId task) {
  const auto [plan, own] = services.locator.placement.get();
  return plan && plan->assignments.contains(own) &&
         plan->assignments.at(own).active.contains(task) &&
         steady_now() < services.leases.owner_until.load();
}

}  // namespace

std::size_t find_queryable(const Blueprint& blueprint, std::string_view name) {
  const auto found = std::ranges::find(blueprint.stores(), name, &StoreSpec::name);
  if (found == blueprint.stores().end() || !found->options.queryable) {
    throw UsageError{fmt::format("there is no queryable store {}", in_quotes(name))};
  }
  return static_cast<std::size_t>(found - blueprint.stores().begin());
}

std::optional<TaskId> task_holding(const Blueprint& blueprint, std::size_t store,
                                   std::int32_t partition) {
  for (std::int32_t part = 0; part < std::ssize(blueprint.subtopologies()); ++part) {
    if (std::ranges::count(blueprint.subtopology(part).stores, store) > 0)
      return {{part, partition}};
  }
  return std::nullopt;
}

format::PartitionAnswer read_partition(Services& services, const format::PartitionQuery& query) {
  check_format("the query", query.format(), query_format);
  if (query.application_id() != services.config.application_id) {
    throw TryAgain{"the endpoint now belongs to another application"};
  }
  const std::size_t store = find_queryable(services.blueprint, query.store());
  const auto task = task_holding(services.blueprint, store, query.partition());
  const std::string place = fmt::format("partition {} of '{}'", query.partition(), query.store());

  auto promise = std::make_shared<std::promise<format::PartitionAnswer>>();
  auto future = promise->get_future();
  services.locator.changelog_actor(task).send(
      Inspect{[promise = std::move(promise), &services, store, query](const CopyView& copy) {
        try {
          promise->set_value(read_page(services.blueprint, store, copy, query));
        } catch (...) {
          promise->set_exception(std::current_exception());
        }
      }});
  if (future.wait_for(std::chrono::seconds{3}) != std::future_status::ready) {
    throw TryAgain{place + " is busy"};
  }
  try {
    format::PartitionAnswer answer = future.get();
    if (answer.has_standby_lag() ? query.allow_standby()
                                 : !task || is_surely_owner(services, *task)) {
      return answer;
    }
  } catch (const std::future_error&) {
    throw TryAgain{place + " is being moved or restored"};
  }
  throw TryAgain{place + " may have moved to another process"};
}

}  // namespace weir::detail
