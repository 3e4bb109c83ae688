#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/errors.hpp"
#include "weir/time.hpp"

namespace weir {

/// No right answer can be had just now, as while a task moves or restores.
class TryAgain : public Error {
 public:
  using Error::Error;
};

/// Write this with designated initializers: it may grow at the end.
struct QueryOptions {
  /// The most rows in a page of a range, of windows or of elements, from 1 to 1000. Any page also
  /// ends after 1 MiB.
  std::size_t limit = 100;
  /// The `next` of the page before.
  std::optional<std::string> page = {};
  /// Take a standby's answer if it is in this process, or if the owner cannot give one.
  bool allow_standby = false;
  /// Look in this partition alone.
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

}  // namespace weir
