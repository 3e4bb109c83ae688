#include "queries/question.hpp"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <numeric>

#include "base/text.hpp"
#include "weir/detail/big_endian.hpp"

namespace weir::detail {
namespace {

/// They must fit a request to another process.
constexpr std::size_t most_key_bytes = 128U << 10U;

/// Where the next page begins: at a key, a subkey, a time or a place among the query's keys.
struct Bookmark {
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

  template <class Number>
  [[nodiscard]] Number number() const {
    if (const auto number = parse_number<Number>(place)) return *number;
    throw UsageError{"the page is not one of this query"};
  }

  std::string place;
  std::int32_t partition = 0;
};

const StoreSpec& checked_store(const Blueprint& blueprint, const Query& query) {
  const StoreSpec& spec = blueprint.stores().at(query.store);
  find_queryable(blueprint, spec.name);
  if (query.options.limit < 1 || query.options.limit > most_rows_a_page)
    throw UsageError{fmt::format("the limit must be from 1 to {}", most_rows_a_page)};
  std::size_t bytes = 0;
  for (const std::string& key : query.keys) bytes += key.size();
  if (query.keys.size() > most_rows_a_page || (query.keys.size() > 1 && bytes > most_key_bytes))
    throw UsageError{fmt::format("a query can have {} keys, of 128 KB in all", most_rows_a_page)};
  if (static_cast<bool>(spec.subkey) != (query.kind == Query::Kind::elements)) {
    throw UsageError{fmt::format(
        "store '{}' has {}", spec.name,
        spec.subkey ? "collections, so ask for the elements of a key" : "no collections")};
  }
  if (spec.has_windows() != (query.kind == Query::Kind::windows)) {
    throw UsageError{
        fmt::format("store '{}' has {}", spec.name,
                    spec.has_windows() ? "windows, so fetch those of a key" : "no windows")};
  }
  return spec;
}

}  // namespace

KeyHomes::KeyHomes(Services& services, const StoreSite& store) {
  if (!store.subtopology) return;
  // First, since a lease vouches only for the routes that came before it.
  const bool is_in_touch = steady_now() < services.leases.owner_until.load();
  routes = services.locator.routes.get();
  if (!routes) throw TryAgain{"this process does not yet know where the tasks are"};
  part = &routes->parts.at(static_cast<std::size_t>(*store.subtopology));
  const auto hash = part->key_fits.hash_of(store.place);
  partitioner = {hash.value_or(Partitioner::Hash::murmur2),
                 static_cast<std::int32_t>(part->owners.size())};
  if (partitioner.partitions == 0) throw TryAgain{"the store's inputs have no partitions yet"};
  is_certain = hash && is_in_touch;
}

Question::Question(Services& services, const Query& query)
    : spec_{checked_store(services.blueprint, query)},
      kind_{query.kind},
      store_{services.blueprint, query.store},
      homes_{services, store_} {
  whole_.set_format(query_format);
  whole_.set_application_id(services.config.application_id);
  whole_.set_store(spec_.name);
  whole_.set_start(query.start);
  if (query.end) whole_.set_end(*query.end);
  whole_.set_from(millis(query.from));
  whole_.set_to(millis(query.to));
  whole_.set_limit(static_cast<std::uint32_t>(query.options.limit));
  whole_.set_allow_standby(query.options.allow_standby);

  std::optional<std::int32_t> only = query.options.partition;
  std::size_t first_key = 0;
  if (query.options.page) {
    const Bookmark after = Bookmark::decode(*query.options.page);
    if (kind_ == Query::Kind::get) first_key = after.number<std::size_t>();
    if (kind_ == Query::Kind::windows) whole_.set_from(after.number<std::int64_t>());
    if (kind_ == Query::Kind::range || kind_ == Query::Kind::elements)
      whole_.set_start(after.place);
    if (kind_ == Query::Kind::range) whole_.set_start_partition(after.partition);
    if (kind_ == Query::Kind::windows || kind_ == Query::Kind::elements) only = after.partition;
  }
  const std::int32_t count = homes_.partitioner.partitions;
  if (!store_.subtopology) only = 0;
  if (only && (*only < 0 || *only >= count))
    throw UsageError{fmt::format("store '{}' has {} partitions", spec_.name, count)};
  add_keys(query, first_key, only);
}

void Question::add_keys(const Query& query, std::size_t first, std::optional<std::int32_t> only) {
  std::set<std::int32_t> homes;
  for (std::size_t place = first; place < query.keys.size(); ++place) {
    format::PeerQuery::Key& key = *whole_.add_keys();
    key.set_key(query.keys[place]);
    key.set_home(only ? *only : homes_.partitioner.partition_of(key.key()));
    key.set_place(static_cast<std::uint32_t>(place));
    homes.insert(key.home());
  }
  auto& partitions = *whole_.mutable_partitions();
  whole_.set_keys_are_at_home(only || homes_.is_certain);
  if (kind_ != Query::Kind::range && (whole_.keys_are_at_home() || homes.empty())) {
    partitions.Add(homes.begin(), homes.end());
  } else {
    partitions.Resize(only ? 1 : homes_.partitioner.partitions, 0);
    std::iota(partitions.begin(), partitions.end(), only.value_or(0));
  }
}

RawPage Question::page_of(format::PeerAnswer answer) const {
  RawPage page;
  if (answer.has_standby_lag()) page.standby_lag = answer.standby_lag();
  if (answer.has_unread_place())
    page.next = Bookmark{std::to_string(answer.unread_place())}.encode();
  if (answer.has_more() && !answer.rows().empty()) {
    const format::PeerAnswer::Row& last = *answer.rows().rbegin();
    const std::int64_t time =
        spec_.kind == StoreKind::session ? last.window_end() : last.window_start();
    page.next =
        (kind_ == Query::Kind::range      ? Bookmark{last.key(), last.partition() + 1}
         : kind_ == Query::Kind::elements ? Bookmark{last.key() + '\0', last.partition()}
                                          : Bookmark{std::to_string(time + 1), last.partition()})
            .encode();
  }
  for (format::PeerAnswer::Row& row : *answer.mutable_rows()) {
    page.rows.push_back({{std::move(*row.mutable_key()),
                          {timestamp(row.window_start()), timestamp(row.window_end())}},
                         std::move(*row.mutable_value()),
                         timestamp(row.time())});
  }
  return page;
}

}  // namespace weir::detail
