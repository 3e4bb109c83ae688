#include "queries/local_read.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/format_version.hpp"
#include "base/text.hpp"
#include "state/task_store.hpp"
#include "weir/queries.hpp"
#include "weir/serde.hpp"

namespace weir::detail {
namespace {

using Answer = format::PeerAnswer;

/// A copy takes no commits while it writes to a slow disk. Its answers may be this much out of
/// date.
constexpr std::chrono::seconds longest_trail{3};

std::size_t bytes_of(const Answer::Row& row) { return row.key().size() + row.value().size(); }

bool is_before(const Answer::Row* one, const Answer::Row* other) {
  const auto order = one->key() <=> other->key();
  return std::is_eq(order) ? one->partition() < other->partition() : std::is_lt(order);
}

class LocalRead {
 public:
  LocalRead(Services& services, const format::PeerQuery& query)
      : services_{services}, query_{query} {
    // No user's serde runs while a copy is locked.
    spec_.codecs.value = codec_of(serde::string);
  }

  Answer run() {
    query_.keys().empty() ? read_range() : find_keys();
    return std::move(answer_);
  }

 private:
  void read_range() {
    std::optional<std::string> end = query_.has_end() ? std::optional{query_.end()} : std::nullopt;
    for (const std::int32_t partition : query_.partitions()) {
      const bool is_past_start = partition < query_.start_partition();
      const std::string start = query_.start() + std::string(is_past_start ? 1 : 0, '\0');
      merge_range(
          answer_,
          read(partition, [&](TaskStore& store) { return store.scan_keys(start, end, false); }),
          limit_);
      // No later key can get into the page.
      if (answer_.has_more()) end = answer_.rows().rbegin()->key() + '\0';
    }
  }

  void find_keys() {
    std::size_t bytes = 0;
    for (const format::PeerQuery::Key& key : query_.keys()) {
      if (bytes >= most_bytes_a_page) return answer_.set_unread_place(key.place());
      Answer found = find(key);
      answer_.set_has_more(found.has_more());
      for (Answer::Row& row : *found.mutable_rows()) {
        bytes += bytes_of(row);
        row.set_place(key.place());
        *answer_.add_rows() = std::move(row);
      }
    }
  }

  /// The rows of the first partition that has any, from the key's own on.
  Answer find(const format::PeerQuery::Key& key) {
    const auto& partitions = query_.partitions();
    const auto first = std::ranges::lower_bound(partitions, key.home()) - partitions.begin();
    for (int step = 0; step < partitions.size(); ++step) {
      const std::int32_t partition = partitions[static_cast<int>(first + step) % partitions.size()];
      if (query_.keys_are_at_home() && partition != key.home()) break;
      Answer found = read(partition, [&](TaskStore& store) { return scan(store, key.key()); });
      if (!found.rows().empty()) return found;
    }
    return {};
  }

  std::unique_ptr<Scan> scan(TaskStore& store, const std::string& key) const {
    if (spec_.subkey) {
      return store.scan_elements(key, query_.start(),
                                 query_.has_end() ? std::optional{query_.end()} : std::nullopt,
                                 false);
    }
    if (!spec_.has_windows()) return store.scan_keys(key, key + '\0', false);
    const bool has_sessions = spec_.kind == StoreKind::session;
    const Timestamp to = timestamp(query_.to());
    return store.scan_windows({key, timestamp(query_.from()), has_sessions ? Timestamp::max() : to,
                               has_sessions ? to : Timestamp::max()});
  }

  Answer read(std::int32_t partition, absl::FunctionRef<std::unique_ptr<Scan>(TaskStore&)> open) {
    Answer page;
    if (answer_.refusals().contains(partition)) return page;
    std::optional<std::int64_t> lag;
    const auto take = [&](const SharedCopy::Role& role, const StoreBase& base,
                          StorageReader& reader) {
      StoreEnvironment environment;
      environment.stream_time = role.stream_time;
      // Only what has expired by the last commit is hidden.
      environment.is_expiry_deferred = true;
      lag = role.standby_lag;
      const auto store = TaskStore::make(
          {spec_, services_.blueprint.serde_topic(site_.index), base, reader, environment});
      take_rows(*open(*store), partition, page);
    };
    if (!read_copy(services_, routes_.get(), site_, partition, query_.allow_standby(), take)) {
      (*answer_.mutable_refusals())[partition] = fmt::format(
          "partition {} of '{}' is being moved or restored, or its process is out of touch",
          partition, spec_.name);
      return {};
    }
    if (lag) answer_.set_standby_lag(std::max(answer_.standby_lag(), *lag));
    return page;
  }

  void take_rows(Scan& scan, std::int32_t partition, Answer& page) const {
    for (std::size_t bytes = 0; scan.next();) {
      page.set_has_more(std::cmp_greater_equal(page.rows_size(), limit_) ||
                        bytes >= most_bytes_a_page);
      if (page.has_more()) return;
      const StoreKey key = scan.key();
      Answer::Row& row = *page.add_rows();
      row.set_key(std::string{spec_.subkey ? key.subkey : key.bytes});
      row.set_value(*static_cast<const std::string*>(scan.value()));
      row.set_time(millis(scan.time()));
      row.set_window_start(millis(key.window.start));
      row.set_window_end(millis(key.window.end));
      row.set_partition(partition);
      bytes += bytes_of(row);
    }
  }

  Services& services_;
  const format::PeerQuery& query_;
  StoreSite site_{services_.blueprint, find_queryable(services_.blueprint, query_.store())};
  StoreSpec spec_ = services_.blueprint.stores()[site_.index];
  std::shared_ptr<const cluster::Routes> routes_ = services_.locator.routes.get();
  std::size_t limit_ = std::clamp<std::size_t>(query_.limit(), 1, most_rows_a_page);
  Answer answer_;
};

}  // namespace

std::size_t find_queryable(const Blueprint& blueprint, std::string_view name) {
  const auto found = std::ranges::find(blueprint.stores(), name, &StoreSpec::name);
  if (found == blueprint.stores().end() || !found->options.queryable) {
    throw UsageError{fmt::format("there is no queryable store {}", in_quotes(name))};
  }
  return static_cast<std::size_t>(found - blueprint.stores().begin());
}

StoreSite::StoreSite(const Blueprint& blueprint, std::size_t its_index) : index{its_index} {
  for (std::int32_t part = 0; part < std::ssize(blueprint.subtopologies()); ++part) {
    const auto& stores = blueprint.subtopology(part).stores;
    const auto found = std::ranges::find(stores, index);
    if (found == stores.end()) continue;
    subtopology = part;
    place = static_cast<std::size_t>(found - stores.begin());
  }
}

bool read_copy(Services& services, const cluster::Routes* routes, const StoreSite& store,
               std::int32_t partition, bool allow_standby, SharedCopy::Read read) {
  if (!store.subtopology) return services.locator.copy_of(std::nullopt).read(store.index, read);
  const TaskId task{*store.subtopology, partition};
  if (routes == nullptr || routes->own == nullptr) return false;
  const bool is_owner = routes->own->active.contains(task);
  if (!is_owner && !(allow_standby && routes->own->standby.contains(task))) return false;
  SharedCopy& copy = services.locator.copy_of(task);
  bool is_right = false;
  copy.read(store.index,
            [&](const SharedCopy::Role& role, const StoreBase& base, StorageReader& reader) {
              read(role, base, reader);
              const Instant now = steady_now();
              // A process that has been out of touch may have lost its tasks without knowing. A
              // lease that it has gained since vouches only for the latest plan.
              is_right = role.standby_lag ? allow_standby
                                          : is_owner && role.generation == copy.running &&
                                                now < services.leases.owner_until.load() &&
                                                now - longest_trail < role.behind_since &&
                                                services.locator.runs(task, *routes);
            });
  return is_right;
}

format::PeerAnswer read_locally(Services& services, const format::PeerQuery& query) {
  check_format("the query", query.format(), query_format);
  if (query.application_id() != services.config.application_id)
    throw TryAgain{"the endpoint now belongs to another application"};
  if (query.format() < query_format) throw TryAgain{"the asking process is of an earlier release"};
  return LocalRead{services, query}.run();
}

void merge_range(Answer& all, Answer more, std::size_t limit) {
  // Past the last row of an answer that has more, rows may be missing.
  const Answer::Row* horizon = nullptr;
  for (const Answer* each : {&all, &more}) {
    if (!each->has_more() || each->rows().empty()) continue;
    const Answer::Row* last = &*each->rows().rbegin();
    if (horizon == nullptr || is_before(last, horizon)) horizon = last;
  }
  auto& rows = *all.mutable_rows();
  const int known = rows.size();
  std::vector<Answer::Row*> added(static_cast<std::size_t>(more.rows_size()));
  more.mutable_rows()->ExtractSubrange(0, more.rows_size(), added.data());
  for (Answer::Row* row : added) rows.AddAllocated(row);
  std::inplace_merge(rows.pointer_begin(), rows.pointer_begin() + known, rows.pointer_end(),
                     is_before);
  int kept = 0;
  for (std::size_t bytes = 0; kept < rows.size() && std::cmp_less(kept, limit) &&
                              bytes < most_bytes_a_page &&
                              (kept == 0 || &rows[kept - 1] != horizon);)
    bytes += bytes_of(rows[kept++]);
  all.set_has_more(horizon != nullptr || kept < rows.size());
  rows.DeleteSubrange(kept, rows.size() - kept);
}

}  // namespace weir::detail
