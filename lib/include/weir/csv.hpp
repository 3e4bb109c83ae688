#pragma once

#include <string>
#include <string_view>

#include "weir/json.hpp"

namespace weir {

/// The options of `serde::csv`. Write this with designated initializers: it may grow at the end.
struct CsvOptions {
  char separator = ',';  ///< The character between the cells of a record.
  /// The offset from UTC of dates that state none.
  Duration utc_offset{0};
};

namespace serde {

/// Returns a serde of one CSV row a record, for a struct whose `fields()` give the columns their
/// order. Cells are read as `serde::json` reads text, and an empty one is an empty optional. Text
/// that a spreadsheet would run as a formula, such as `=1+1`, is written after an apostrophe, which
/// reading takes off again. Throws UsageError if a member is a struct, a sequence or a map.
template <detail::HasFields T>
auto csv(CsvOptions options = {});

}  // namespace serde
}  // namespace weir

#include "weir/detail/csv_impl.hpp"
