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
                                             const QueryOptions& options = {}) const {
    return ask<Page<Key, Value>>(begin(store, Kind::get, options).with_key(key));
  }

  /// A row for each of up to 1,000 keys that the store has, in the order of `keys`.
  template <template <class, class> class Handle, class Key, class Value>
    requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
  [[nodiscard]] Result<Page<Key, Value>> get_many(const Store<Handle<Key, Value>>& store,
                                                  const std::vector<Is<Key>>& keys,
                                                  const QueryOptions& options = {}) const {
    detail::QueryMaker maker = begin(store, Kind::get, options);
    for (const Key& key : keys) maker.query.keys.push_back(maker.encode(key));
    return ask<Page<Key, Value>>(std::move(maker));
  }

  /// In order of key, across partitions. Both ends are included; an empty one is open.
  template <template <class, class> class Handle, class Key, class Value>
    requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
  [[nodiscard]] Result<Page<Key, Value>> range(const Store<Handle<Key, Value>>& store,
                                               const std::optional<Is<Key>>& from,
                                               const std::optional<Is<Key>>& to,
                                               const QueryOptions& options = {}) const {
    detail::QueryMaker maker = begin(store, Kind::range, options);
    if (from) maker.query.start = maker.encode(*from);
    if (to) maker.query.end = maker.encode(*to) + '\0';
    return ask<Page<Key, Value>>(std::move(maker));
  }

  /// The entries whose encoded key starts with these bytes, in order of key.
  template <template <class, class> class Handle, class Key, class Value>
    requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
  [[nodiscard]] Result<Page<Key, Value>> prefix(const Store<Handle<Key, Value>>& store,
                                                std::string_view bytes,
                                                const QueryOptions& options = {}) const {
    detail::QueryMaker maker = begin(store, Kind::range, options);
    maker.query.start = bytes;
    maker.query.end = detail::prefix_end(bytes);
    return ask<Page<Key, Value>>(std::move(maker));
  }

  /// What `fetch` of a WindowStore or a SessionStore gives.
  template <template <class, class> class Handle, class Key, class Value>
    requires(!std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>)
  [[nodiscard]] Result<Page<Windowed<Key>, Value>> fetch(const Store<Handle<Key, Value>>& store,
                                                         const Is<Key>& key, Timestamp from = {},
                                                         Timestamp to = Timestamp::max(),
                                                         const QueryOptions& options = {}) const {
    detail::QueryMaker maker = begin(store, Kind::windows, options).with_key(key);
    maker.query.from = from;
    maker.query.to = to;
    return ask<Page<Windowed<Key>, Value>>(std::move(maker));
  }

  /// One key's map or list, in order.
  template <class Key, class Collection>
  [[nodiscard]] auto elements(const Store<CollectionStore<Key, Collection>>& store,
                              const Is<Key>& key, const QueryOptions& options = {}) const {
    return ask<detail::ElementPage<Collection>>(
        begin(store, Kind::elements, options).with_key(key));
  }

 private:
  [[nodiscard]] detail::QueryMaker begin(const auto& store, Kind kind,
                                         const QueryOptions& options) const {
    return {*application_, store, kind, options};
  }
  template <class Answer>
  static Result<Answer> ask(detail::QueryMaker&& maker);

  const Application* application_;
};

/// Each call waits for its page. Use it on any thread but Weir's own.
using Queries = BasicQueries<std::type_identity_t>;
/// Each call gives an AsyncQuery. Use it on any thread.
using AsyncQueries = BasicQueries<AsyncQuery>;

/// @cond
template <template <class> class Result>
template <class Answer>
Result<Answer> BasicQueries<Result>::ask(detail::QueryMaker&& maker) {
  if constexpr (std::same_as<Result<Answer>, Answer>) {
    Answer page;
    detail::decode_page(*maker.application, maker.query,
                        detail::ask(*maker.application, maker.query), page);
    return page;
  } else {
    return detail::Access::make<Result<Answer>>(std::move(maker));
  }
}

template <class Answer>
void AsyncQuery<Answer>::then(std::function<void(std::future<Answer>)> done) && {
  detail::ask(
      *inner_.application, inner_.query,
      [&application = *inner_.application,
       query = detail::Query{inner_.query.store, inner_.query.kind},
       done = std::move(done)](const detail::RawPage& raw, const std::exception_ptr& error) {
        std::promise<Answer> answer;
        try {
          if (error) std::rethrow_exception(error);
          Answer page;
          detail::decode_page(application, query, raw, page);
          answer.set_value(std::move(page));
        } catch (...) {
          answer.set_exception(std::current_exception());
        }
        done(answer.get_future());
      });
}
/// @endcond

}  // namespace weir
