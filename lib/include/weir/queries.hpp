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
  /// Sends the query, and returns without waiting for another process. `done` is called once, with
  /// a future that is ready: its `get` gives the page, or throws as Queries would. `done` runs on
  /// this thread or on one of Weir's, so it must not block or throw.
  void then(std::function<void(std::future<Answer>)> done) &&;

 private:
  friend struct detail::Access;
  explicit AsyncQuery(detail::QueryMaker inner) : inner_{std::move(inner)} {}

  detail::QueryMaker inner_;
};

/// Reads the committed state of stores that are `queryable`. Use it as Queries or AsyncQueries. Any
/// process answers for any key, by asking its owner through `weir::serve_http`.
///
/// A query fails with UsageError for a wrong question. While a task moves or restores, or its
/// process is out of touch with Kafka, it fails with TryAgain and never gives a wrong value. An
/// answer may trail the last commit by a moment, and by 3 s at most. A global store answers from
/// this process's copy, which may be behind its topic.
template <template <class> class Result>
class BasicQueries {
  template <class T>
  using Is = std::type_identity_t<T>;
  using Kind = detail::Query::Kind;

 public:
  /// The application must outlast this object and every query made with it.
  explicit BasicQueries(const Application& application) : application_{&application} {}

  /// Looks up a key in a key-value, versioned or global store. The page has one row, or none.
  template <template <class, class> class Handle, class Key, class Value>
    requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
  [[nodiscard]] Result<Page<Key, Value>> get(const Store<Handle<Key, Value>>& store,
                                             const Is<Key>& key,
                                             const QueryOptions& options = {}) const;

  /// Looks up as many as 1,000 keys. The page has a row for each that is found, in the order of
  /// `keys`.
  template <template <class, class> class Handle, class Key, class Value>
    requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
  [[nodiscard]] Result<Page<Key, Value>> get_many(const Store<Handle<Key, Value>>& store,
                                                  const std::vector<Is<Key>>& keys,
                                                  const QueryOptions& options = {}) const;

  /// Reads the keys from `from` to `to`, in order of key across all partitions. Both ends are
  /// included, and an empty one is open.
  template <template <class, class> class Handle, class Key, class Value>
    requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
  [[nodiscard]] Result<Page<Key, Value>> range(const Store<Handle<Key, Value>>& store,
                                               const std::optional<Is<Key>>& from,
                                               const std::optional<Is<Key>>& to,
                                               const QueryOptions& options = {}) const;

  /// Reads the entries whose encoded key starts with `bytes`, in order of key.
  template <template <class, class> class Handle, class Key, class Value>
    requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
  [[nodiscard]] Result<Page<Key, Value>> prefix(const Store<Handle<Key, Value>>& store,
                                                std::string_view bytes,
                                                const QueryOptions& options = {}) const;

  /// Reads one key's windows that start from `from` to `to`, or its sessions that overlap that
  /// span.
  template <template <class, class> class Handle, class Key, class Value>
    requires(!std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>)
  [[nodiscard]] Result<Page<Windowed<Key>, Value>> fetch(const Store<Handle<Key, Value>>& store,
                                                         const Is<Key>& key, Timestamp from = {},
                                                         Timestamp to = Timestamp::max(),
                                                         const QueryOptions& options = {}) const;

  /// Reads one key's map or list, in order of subkey or position.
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

/// Queries that wait for their page. Use them on any thread but Weir's own.
using Queries = BasicQueries<std::type_identity_t>;
/// Queries that do not wait for other processes: each call returns an AsyncQuery. Use them on any
/// thread. A serde that needs a schema from a registry may still wait for that on the caller's.
using AsyncQueries = BasicQueries<AsyncQuery>;

}  // namespace weir

#include "weir/detail/queries_impl.hpp"
