// Turns a query into reads of partitions, wherever they are, and their answers into a page.

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <algorithm>
#include "base/text.hpp"
#include "queries/partition_read.hpp"
#include "runtime/application.hpp"
#include "weir/queries.hpp"
#include "weir/serde.hpp"

namespace weir::detail {
namespace {

using Answer = format::PartitionAnswer;

/// The last row of a page: its key or its time, and its partition.
struct Bookmark {
  std::string place;
  std::int32_t partition = 0;

  friend auto operator<=>(const Bookmark&, const Bookmark&) = default;

  [[nodiscard]] std::string encode() const {
    std::string bytes;
    append_big_endian(partition, bytes);
    return absl::WebSafeBase64Escape(bytes + place);
  }

  static Bookmark decode(const std::string& text) {
    std::string bytes;
    if (!absl::WebSafeBase64Unescape(text, &bytes) || bytes.size() < sizeof(std::int32_t)) {
      throw UsageError{in_quotes(text) + " is not the name of a page"};
    }
    return {bytes.substr(sizeof(std::int32_t)), load_big_endian<std::int32_t>(bytes)};
  }
};

class Router {
 public:
  Router(Services& services, const Query& query)
      : services_{services},
        query_{query},
        spec_{services.blueprint.stores().at(query.store)},
        placement_{services.locator.placement.get()} {
    check();
    if (query.options.page) after_ = Bookmark::decode(*query.options.page);
    request_.set_format(query_format);
    request_.set_application_id(services.config.application_id);
    request_.set_store(spec_.name);
    request_.set_key(query.key.value_or(""));
    request_.set_limit(static_cast<std::uint32_t>(query.options.limit));
    request_.set_allow_standby(query.options.allow_standby);
  }

  RawPage run() {
    if (query_.kind == Query::Kind::range) {
      merge_ranges();
    } else {
      query_.kind == Query::Kind::elements ? find_elements() : find_key();
    }
    return std::move(page_);
  }

 private:
  void check() const {
    find_queryable(services_.blueprint, spec_.name);
    if (query_.options.limit < 1 || query_.options.limit > most_rows_a_page) {
      throw UsageError{fmt::format("the limit must be from 1 to {}", most_rows_a_page)};
    }
    if (static_cast<bool>(spec_.subkey) != (query_.kind == Query::Kind::elements)) {
      throw UsageError{fmt::format(
          "store '{}' has {}", spec_.name,
          spec_.subkey ? "collections, so ask for the elements of a key" : "no collections")};
    }
    const bool has_windows = spec_.has_windows();
    if (has_windows != (query_.kind == Query::Kind::windows)) {
      throw UsageError{
          fmt::format("store '{}' has {}", spec_.name,
                      has_windows ? "windows, so fetch those of a key" : "no windows")};
    }
  }

  /// Those to look in, the likeliest first.
  [[nodiscard]] std::vector<std::int32_t> partitions() const {
    const auto first = task_holding(services_.blueprint, query_.store, 0);
    if (!first) return {0};
    if (!placement_.plan) throw TryAgain{"this process does not yet know where the tasks are"};
    const std::int32_t count =
        placement_.plan->shape.parts.at(static_cast<std::size_t>(first->subtopology)).tasks;
    const bool continues_key =
        after_ && query_.kind != Query::Kind::range && query_.kind != Query::Kind::get;
    if (const auto only = continues_key ? after_->partition : query_.options.partition) {
      if (*only >= 0 && *only < count) return {*only};
      throw UsageError{fmt::format("store '{}' has {} partitions", spec_.name, count)};
    }
    std::vector<std::int32_t> all(static_cast<std::size_t>(count));
    const std::int32_t likeliest = partition_of(request_.key(), count);
    std::ranges::generate(all, [&, next = likeliest]() mutable { return next++ % count; });
    return all;
  }

  void find_key() {
    const bool has_windows = query_.kind == Query::Kind::windows;
    if (!has_windows) request_.set_end_key(request_.key() + '\0');
    const auto from = after_ ? parse_number<std::int64_t>(after_->place) : millis(query_.from);
    if (!from) throw UsageError{"the page is not one of this query"};
    request_.set_from(*from);
    request_.set_to(millis(query_.to));
    read_first_holder([&](const RawPage::Row& last) {
      const Window window = last.key.window;
      return std::to_string(millis(spec_.kind == StoreKind::session ? window.end : window.start) +
                            1);
    });
  }

  void find_elements() {
    request_.set_subkey(after_ ? after_->place : query_.subkey);
    if (query_.last_subkey) request_.set_end_subkey(*query_.last_subkey + '\0');
    read_first_holder([](const RawPage::Row& last) { return last.key.key + '\0'; });
  }

  /// Takes the rows of the first partition that has any.
  void read_first_holder(const std::function<std::string(const RawPage::Row&)>& place_after) {
    for (const std::int32_t partition : partitions()) {
      const Answer answer = read(partition);
      if (answer.rows().empty()) continue;
      for (const Answer::Row& row : answer.rows()) page_.rows.push_back(to_row(row));
      if (answer.has_more())
        page_.next = Bookmark{place_after(page_.rows.back()), partition}.encode();
      return;
    }
  }

  void merge_ranges() {
    if (query_.last_key) request_.set_end_key(*query_.last_key + '\0');
    std::map<Bookmark, RawPage::Row> rows;
    // Past this, some partition's rows have not been seen or have not been kept.
    std::optional<Bookmark> horizon;
    const auto cut_after = [&](const Bookmark& last) {
      horizon = std::min(horizon.value_or(last), last);
    };
    for (const std::int32_t partition : partitions()) {
      if (after_)
        request_.set_key(after_->place + std::string(partition <= after_->partition ? 1 : 0, '\0'));
      const Answer answer = read(partition);
      for (const Answer::Row& row : answer.rows()) rows[{row.key(), partition}] = to_row(row);
      if (answer.has_more()) cut_after({answer.rows().rbegin()->key(), partition});
      std::size_t count = 0;
      std::size_t bytes = 0;
      for (auto row = rows.begin(); row != rows.end() && std::next(row) != rows.end(); ++row) {
        bytes += row->first.place.size() + row->second.value.size();
        if (++count >= query_.options.limit || bytes >= most_bytes_a_page) cut_after(row->first);
      }
      if (horizon) rows.erase(rows.upper_bound(*horizon), rows.end());
    }
    for (auto& [place, row] : rows) page_.rows.push_back(std::move(row));
    if (horizon) page_.next = horizon->encode();
  }

  static RawPage::Row to_row(const Answer::Row& row) {
    return {{row.key(), {timestamp(row.window_start()), timestamp(row.window_end())}},
            row.value(),
            timestamp(row.time())};
  }

  /// This process first, then the owner, then the standbys.
  [[nodiscard]] std::multimap<int, const cluster::Process*> holders(TaskId task) const {
    std::multimap<int, const cluster::Process*> holders;
    for (const auto& [incarnation, assignment] : placement_.plan->assignments) {
      const bool is_owner = assignment.active.contains(task);
      if (!is_owner && !(query_.options.allow_standby && assignment.standby.contains(task)))
        continue;
      const bool is_own = incarnation == placement_.own;
      holders.emplace(is_own ? 0 : is_owner ? 1 : 2, is_own ? nullptr : &assignment.process);
    }
    return holders;
  }

  Answer read(std::int32_t partition) {
    request_.set_partition(partition);
    const auto task = task_holding(services_.blueprint, query_.store, partition);
    if (!task) return read_partition(services_, request_);
    std::string problem = fmt::format("task {} has no owner just now", task->name());
    for (const auto& [rank, process] : holders(*task)) {
      if (steady_now() > deadline_) throw TryAgain{"the query has taken too long"};
      try {
        Answer answer = process == nullptr ? read_partition(services_, request_) : ask(*process);
        if (answer.has_standby_lag()) {
          page_.standby_lag = std::max(page_.standby_lag.value_or(0), answer.standby_lag());
        }
        return answer;
      } catch (const TryAgain& refusal) {
        problem = refusal.what();
      }
    }
    throw TryAgain{problem};
  }

  Answer ask(const cluster::Process& process) {
    const auto forward = services_.locator.forwarder.load();
    if (!forward || process.endpoint.empty()) {
      throw TryAgain{fmt::format(
          "partition {} is in the process {}; to reach it, both need application.server and "
          "weir::serve_http",
          request_.partition(), process.name)};
    }
    Answer answer;
    if (!answer.ParseFromString((*forward)(process.endpoint, request_.SerializeAsString())) ||
        (answer.has_more() && answer.rows().empty())) {
      throw TryAgain{process.endpoint + " does not answer as Weir does"};
    }
    return answer;
  }

  Services& services_;
  const Query& query_;
  const StoreSpec& spec_;
  TaskLocator::Placement placement_;
  Instant deadline_ = steady_now() + std::chrono::seconds{10};
  std::optional<Bookmark> after_;
  format::PartitionQuery request_;
  RawPage page_;
};

}  // namespace

void check_runs(const Application& application, const Graph* graph) {
  ApplicationCore::of(application).services.blueprint.check_made_from(graph);
}

RawPage ask(const Application& application, const Query& query) {
  return Router{ApplicationCore::of(application).services, query}.run();
}

std::string encode_store_key(const Application& application, std::size_t store, const void* key) {
  const Blueprint& blueprint = ApplicationCore::of(application).services.blueprint;
  std::string scratch;
  const Codec& codec = *blueprint.stores().at(store).codecs.key;
  return std::string{codec.encode(key, scratch, {blueprint.serde_topic(store), true}).value_or("")};
}

void decode_store_row(const Application& application, std::size_t store, const RawPage::Row& row,
                      void* key, void* value) {
  const Blueprint& blueprint = ApplicationCore::of(application).services.blueprint;
  const StoreSpec& spec = blueprint.stores().at(store);
  (spec.subkey ? spec.subkey : spec.codecs.key)
      ->decode(row.key.key, key, {blueprint.serde_topic(store), true});
  spec.codecs.value->decode(row.value, value, {blueprint.serde_topic(store), false});
}

}  // namespace weir::detail
