#pragma once

#include "weir/queries.hpp"

namespace weir {

template <template <class> class Result>
template <template <class, class> class Handle, class Key, class Value>
  requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
inline Result<Page<Key, Value>> BasicQueries<Result>::get(const Store<Handle<Key, Value>>& store,
                                                          const Is<Key>& key,
                                                          const QueryOptions& options) const {
  return ask<Page<Key, Value>>(begin(store, Kind::get, options).with_key(key));
}

template <template <class> class Result>
template <template <class, class> class Handle, class Key, class Value>
  requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
inline Result<Page<Key, Value>> BasicQueries<Result>::get_many(
    const Store<Handle<Key, Value>>& store, const std::vector<Is<Key>>& keys,
    const QueryOptions& options) const {
  detail::QueryMaker maker = begin(store, Kind::get, options);
  for (const Key& key : keys) maker.query.keys.push_back(maker.encode(key));
  return ask<Page<Key, Value>>(std::move(maker));
}

template <template <class> class Result>
template <template <class, class> class Handle, class Key, class Value>
  requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
inline Result<Page<Key, Value>> BasicQueries<Result>::range(const Store<Handle<Key, Value>>& store,
                                                            const std::optional<Is<Key>>& from,
                                                            const std::optional<Is<Key>>& to,
                                                            const QueryOptions& options) const {
  detail::QueryMaker maker = begin(store, Kind::range, options);
  if (from) maker.query.start = maker.encode(*from);
  if (to) maker.query.end = maker.encode(*to) + '\0';
  return ask<Page<Key, Value>>(std::move(maker));
}

template <template <class> class Result>
template <template <class, class> class Handle, class Key, class Value>
  requires std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>
inline Result<Page<Key, Value>> BasicQueries<Result>::prefix(const Store<Handle<Key, Value>>& store,
                                                             std::string_view bytes,
                                                             const QueryOptions& options) const {
  detail::QueryMaker maker = begin(store, Kind::range, options);
  maker.query.start = bytes;
  maker.query.end = detail::prefix_end(bytes);
  return ask<Page<Key, Value>>(std::move(maker));
}

template <template <class> class Result>
template <template <class, class> class Handle, class Key, class Value>
  requires(!std::derived_from<Handle<Key, Value>, ReadOnlyStore<Key, Value>>)
inline Result<Page<Windowed<Key>, Value>> BasicQueries<Result>::fetch(
    const Store<Handle<Key, Value>>& store, const Is<Key>& key, Timestamp from, Timestamp to,
    const QueryOptions& options) const {
  detail::QueryMaker maker = begin(store, Kind::windows, options).with_key(key);
  maker.query.from = from;
  maker.query.to = to;
  return ask<Page<Windowed<Key>, Value>>(std::move(maker));
}

template <template <class> class Result>
template <class Key, class Collection>
inline Result<detail::ElementPage<Collection>> BasicQueries<Result>::elements(
    const Store<CollectionStore<Key, Collection>>& store, const Is<Key>& key,
    const QueryOptions& options) const {
  return ask<detail::ElementPage<Collection>>(begin(store, Kind::elements, options).with_key(key));
}

template <template <class> class Result>
inline detail::QueryMaker BasicQueries<Result>::begin(const auto& store, Kind kind,
                                                      const QueryOptions& options) const {
  return {*application_, store, kind, options};
}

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

}  // namespace weir
