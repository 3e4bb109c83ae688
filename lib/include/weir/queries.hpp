#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "weir/application.hpp"
#include "weir/collections.hpp"
#include "weir/stores.hpp"
#include "weir/wiring.hpp"

namespace weir {

/// No right answer can be had just now, as while a task moves or restores.
class TryAgain : public Error {
 public:
  using Error::Error;
};

/// Write this with designated initializers: it may grow at the end.
struct QueryOptions {
  /// From 1 to 1000. A page also ends after 1 MiB.
  std::size_t limit = 100;
  /// The `next` of the page before.
  std::optional<std::string> page = {};
  /// Take a standby's answer if it is in this process, or if the owner cannot give one.
  bool allow_standby = false;
  /// Look nowhere else. Otherwise a key that its own partition lacks is sought in all the others.
  std::optional<std::int32_t> partition = {};
};

/// A part of a query's answer. It owns its rows.
template <class Key, class Value>
struct Page {
  /// One entry of the store.
  struct Row {
    Key key;         ///< Windowed for `fetch`, and the subkey for `elements`.
    Value value;     ///< As of the last commit.
    Timestamp time;  ///< The entry's own.
  };

  std::vector<Row> rows;  ///< In the order of the query.
  /// Empty on the last page.
  std::optional<std::string> next;
  /// Set if a standby answered: how many changelog records it was behind.
  std::optional<std::int64_t> standby_lag;
};

namespace detail {

struct Query {
  enum class Kind { get, range, windows, elements };

  std::size_t store = 0;
  Kind kind = Kind::get;
  /// For a range, its first key.
  std::optional<std::string> key = {};
  std::optional<std::string> last_key = {};
  Timestamp from = {};
  Timestamp to = Timestamp::max();
  QueryOptions options = {};
  std::string subkey = {};
  std::optional<std::string> last_subkey = {};
};

using RawPage = Page<Windowed<std::string>, std::string>;

void check_runs(const Application& application, const Graph* graph);
RawPage ask(const Application& application, const Query& query);
std::string encode_store_key(const Application& application, std::size_t store, const void* key);
void decode_store_row(const Application& application, std::size_t store, const RawPage::Row& row,
                      void* key, void* value);

}  // namespace detail

/// Reads the committed state of stores that are `queryable`, from any thread but Weir's own. It
/// reaches other processes through `weir::serve_http`. Each call throws TryAgain, or UsageError for
/// a wrong question.
class Queries {
  template <class T>
  using Is = std::type_identity_t<T>;
  using Kind = detail::Query::Kind;

 public:
  /// The application must outlast this.
  explicit Queries(const Application& application) : application_{&application} {}

  /// A page of one row, or of none. Takes a key-value store or a global one.
  template <template <class, class> class Handle, class Key, class Value>
    requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
  [[nodiscard]] Page<Key, Value> get(const Store<Handle<Key, Value>>& store, const Is<Key>& key,
                                     const QueryOptions& options = {}) const {
    return ask<Key, Value>({index(store), Kind::get, encode(store, key)}, options);
  }

  /// In order of key, across partitions. Both ends are included; an empty one is open.
  template <template <class, class> class Handle, class Key, class Value>
    requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
  [[nodiscard]] Page<Key, Value> range(const Store<Handle<Key, Value>>& store,
                                       const std::optional<Is<Key>>& from,
                                       const std::optional<Is<Key>>& to,
                                       const QueryOptions& options = {}) const {
    detail::Query query{index(store), Kind::range};
    if (from) query.key = encode(store, *from);
    if (to) query.last_key = encode(store, *to);
    return ask<Key, Value>(std::move(query), options);
  }

  /// What `fetch` of a WindowStore or a SessionStore gives.
  template <template <class, class> class Handle, class Key, class Value>
    requires(!std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>)
  [[nodiscard]] Page<Windowed<Key>, Value> fetch(const Store<Handle<Key, Value>>& store,
                                                 const Is<Key>& key, Timestamp from = {},
                                                 Timestamp to = Timestamp::max(),
                                                 const QueryOptions& options = {}) const {
    return ask<Windowed<Key>, Value, true>(
        {index(store), Kind::windows, encode(store, key), {}, from, to}, options);
  }

  /// One key's map or list, in order.
  template <class Key, class Collection>
  [[nodiscard]] auto elements(const Store<CollectionStore<Key, Collection>>& store,
                              const Is<Key>& key, const QueryOptions& options = {}) const {
    using Entry = typename Collection::Range::Entry;
    return ask<std::remove_const_t<std::tuple_element_t<0, Entry>>,
               std::remove_const_t<std::tuple_element_t<1, Entry>>>(
        {index(store), Kind::elements, encode(store, key)}, options);
  }

 private:
  [[nodiscard]] std::size_t index(const auto& store) const {
    const auto& link = detail::Access::inner(store);
    detail::check_runs(*application_, link.graph);
    return link.index;
  }

  [[nodiscard]] std::string encode(const auto& store, const auto& key) const {
    return detail::encode_store_key(*application_, index(store), &key);
  }

  template <class Key, class Value, bool HasWindows = false>
  [[nodiscard]] Page<Key, Value> ask(detail::Query query, const QueryOptions& options) const {
    query.options = options;
    const detail::RawPage raw = detail::ask(*application_, query);
    Page<Key, Value> page{{}, raw.next, raw.standby_lag};
    for (const detail::RawPage::Row& bytes : raw.rows) {
      auto& row = page.rows.emplace_back();
      row.time = bytes.time;
      void* key = &row.key;
      if constexpr (HasWindows) {
        row.key.window = bytes.key.window;
        key = &row.key.key;
      }
      detail::decode_store_row(*application_, query.store, bytes, key, &row.value);
    }
    return page;
  }

  const Application* application_;
};

}  // namespace weir
