#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/errors.hpp"
#include "weir/time.hpp"

namespace weir {

/// Thrown by a query that can have no right answer just now, as while a task moves or restores.
class TryAgain : public Error {
 public:
  using Error::Error;
};

/// The options of a query. Write this with designated initializers: it may grow at the end.
struct QueryOptions {
  /// The most rows in a page of a range, of windows or of elements, from 1 to 1000. Any page also
  /// ends after 1 MiB.
  std::size_t limit = 100;
  /// To read on, the `Page::next` of the page before.
  std::optional<std::string> page = {};
  /// Take a standby's answer if it is in this process, or if the owner cannot give one. While a
  /// standby catches up after a crash, a value can go back to an older one.
  bool allow_standby = false;
  /// Look in this partition alone.
  std::optional<std::int32_t> partition = {};
};

/// A part of a query's answer. It owns its rows.
template <class Key, class Value>
struct Page {
  /// One entry of the store.
  struct Row {
    Key key;         ///< The key. It is a Windowed for `fetch`, and the subkey for `elements`.
    Value value;     ///< The committed value.
    Timestamp time;  ///< The entry's time.
  };

  std::vector<Row> rows;  ///< The rows, in the order of the query.
  /// What to pass as `QueryOptions::page` for the next page. It is empty on the last.
  std::optional<std::string> next;
  /// Set if a standby answered: how many changelog records it was behind.
  std::optional<std::int64_t> standby_lag;
};

}  // namespace weir
