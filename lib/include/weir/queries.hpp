#pragma once

#include <future>
#include <string_view>
#include <type_traits>

#include "weir/collections.hpp"
#include "weir/detail/query.hpp"
#include "weir/query_page.hpp"
#include "weir/stores.hpp"

namespace weir {

/// A query of AsyncQueries that has yet to be sent.
template <class Answer>
class [[nodiscard]] AsyncQuery {
 public:
  /// Sends it, and returns without waiting for another process. `done` is called once, with a
  /// future that is ready: its `get` gives the page, or throws as Queries would. It runs on this
  /// thread or on one of Weir's, so it must not block or throw.
  void then(std::function<void(std::future<Answer>)> done) &&;

 private:
  friend struct detail::Access;
  explicit AsyncQuery(detail::QueryMaker inner) : inner_{std::move(inner)} {}

  detail::QueryMaker inner_;
};

/// Reads the committed state of stores that are `queryable`. It reaches other processes through
/// `weir::serve_http`. A query fails with TryAgain, or with UsageError for a wrong question. Use it
/// as Queries or AsyncQueries.
template <template <class> class Result>
class BasicQueries {
  template <class T>
  using Is = std::type_identity_t<T>;
  using Kind = detail::Query::Kind;

 public:
  /// The application must outlast this, and every query.
  explicit BasicQueries(const Application& application) : application_{&application} {}

  /// A page of one row, or of none. Takes a key-value store or a global one.
  template <template <class, class> class Handle, class Key, class Value>
    requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
  [[nodiscard]] Result<Page<Key, Value>> get(const Store<Handle<Key, Value>>& store,
                                             const Is<Key>& key,
                                             const QueryOptions& options = {}) const;

  /// A row for each of up to 1,000 keys that the store has, in the order of `keys`.
  template <template <class, class> class Handle, class Key, class Value>
    requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
  [[nodiscard]] Result<Page<Key, Value>> get_many(const Store<Handle<Key, Value>>& store,
                                                  const std::vector<Is<Key>>& keys,
                                                  const QueryOptions& options = {}) const;

  /// In order of key, across partitions. Both ends are included; an empty one is open.
  template <template <class, class> class Handle, class Key, class Value>
    requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
  [[nodiscard]] Result<Page<Key, Value>> range(const Store<Handle<Key, Value>>& store,
                                               const std::optional<Is<Key>>& from,
                                               const std::optional<Is<Key>>& to,
                                               const QueryOptions& options = {}) const;

  /// The entries whose encoded key starts with these bytes, in order of key.
  template <template <class, class> class Handle, class Key, class Value>
    requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
  [[nodiscard]] Result<Page<Key, Value>> prefix(const Store<Handle<Key, Value>>& store,
                                                std::string_view bytes,
                                                const QueryOptions& options = {}) const;

  /// What `fetch` of a WindowStore or a SessionStore gives.
  template <template <class, class> class Handle, class Key, class Value>
    requires(!std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>)
  [[nodiscard]] Result<Page<Windowed<Key>, Value>> fetch(const Store<Handle<Key, Value>>& store,
                                                         const Is<Key>& key, Timestamp from = {},
                                                         Timestamp to = Timestamp::max(),
                                                         const QueryOptions& options = {}) const;

  /// One key's map or list, in order.
  template <class Key, class Collection>
  [[nodiscard]] Result<detail::ElementPage<Collection>> elements(
      const Store<CollectionStore<Key, Collection>>& store, const Is<Key>& key,
      const QueryOptions& options = {}) const;

 private:
  [[nodiscard]] detail::QueryMaker begin(const auto& store, Kind kind,
                                         const QueryOptions& options) const;
  template <class Answer>
  static Result<Answer> ask(detail::QueryMaker&& maker);

  const Application* application_;
};

/// Each call waits for its page. Use it on any thread but Weir's own.
using Queries = BasicQueries<std::type_identity_t>;
/// Each call gives an AsyncQuery. Use it on any thread.
using AsyncQueries = BasicQueries<AsyncQuery>;

}  // namespace weir

#include "weir/detail/queries_impl.hpp"
