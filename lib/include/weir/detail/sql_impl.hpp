#pragma once

#include "weir/sql.hpp"

namespace weir {

namespace detail::sql {
std::shared_ptr<Writer> open_writer(const SqlTable& table, Context& context);
void add_row(Writer& writer, SqlRow row, const Origin& origin);
}  // namespace detail::sql

template <class Key, class Value>
inline void SqlSink<Key, Value>::init(Context& context) {
  writer_ = detail::sql::open_writer(table_, context);
}

template <class Key, class Value>
inline void SqlSink<Key, Value>::process(const Record<Key, Value>& record) {
  detail::sql::add_row(*writer_, row_of_(record.key(), record.value()), record.origin());
}

}  // namespace weir
