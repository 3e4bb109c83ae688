#pragma once

#include <exception>
#include <functional>

#include "weir/application.hpp"
#include "weir/query_page.hpp"
#include "weir/wiring.hpp"

namespace weir::detail {

struct Query {
  enum class Kind { get, range, windows, elements };

  std::size_t store = 0;
  Kind kind = Kind::get;
  QueryOptions options = {};
  std::vector<std::string> keys = {};
  /// A range's first key, or a collection's first subkey, and the one before which either ends.
  std::string start = {};
  std::optional<std::string> end = {};
  Timestamp from = {};
  Timestamp to = Timestamp::max();
};

using RawPage = Page<Windowed<std::string>, std::string>;
/// It gets a page or an error, and must not throw.
using OnRawPage = std::function<void(RawPage, const std::exception_ptr&)>;

void check_runs(const Application& application, const Graph* graph);
RawPage ask(const Application& application, const Query& query);
void ask(const Application& application, const Query& query, OnRawPage done);
std::string encode_store_key(const Application& application, std::size_t store, const void* key);
void decode_store_row(const Application& application, std::size_t store, const RawPage::Row& row,
                      void* key, void* value);

/// Builds a query of one store.
struct QueryMaker {
  QueryMaker(const Application& running, const auto& store, Query::Kind kind,
             const QueryOptions& options)
      : application{&running}, query{Access::inner(store).index, kind, options} {
    check_runs(running, Access::inner(store).graph);
  }

  [[nodiscard]] std::string encode(const auto& key) const {
    return encode_store_key(*application, query.store, &key);
  }
  QueryMaker&& with_key(const auto& key) && {
    query.keys.push_back(encode(key));
    return std::move(*this);
  }

  const Application* application;
  Query query;
};

template <class Key, class Value>
void decode_page(const Application& application, const Query& query, const RawPage& raw,
                 Page<Key, Value>& page) {
  page.next = raw.next;
  page.standby_lag = raw.standby_lag;
  for (const RawPage::Row& bytes : raw.rows) {
    auto& row = page.rows.emplace_back();
    row.time = bytes.time;
    void* key = &row.key;
    // The keys of a key-value store may be Windowed too.
    if constexpr (requires {
                    row.key.window = bytes.key.window;
                    &row.key.key;
                  }) {
      if (query.kind == Query::Kind::windows) {
        row.key.window = bytes.key.window;
        key = &row.key.key;
      }
    }
    decode_store_row(application, query.store, bytes, key, &row.value);
  }
}

template <class Collection>
using ElementPage =
    Page<std::remove_const_t<std::tuple_element_t<0, typename Collection::Range::Entry>>,
         std::remove_const_t<std::tuple_element_t<1, typename Collection::Range::Entry>>>;

}  // namespace weir::detail
