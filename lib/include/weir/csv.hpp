#pragma once

#include <string>
#include <string_view>

#include "weir/json.hpp"

namespace weir {

/// Write this with designated initializers: it may grow at the end.
struct CsvOptions {
  char separator = ',';  ///< Between the cells of a record.
  /// For dates that state none.
  Duration utc_offset{0};
};

namespace serde {

/// One row of CSV for a struct with `fields()`, which give the columns their order. Cells are read
/// as `serde::json` reads text, and an empty one is an empty optional. Text that a spreadsheet
/// would run as a formula is written after an apostrophe, which reading takes off again. Throws
/// UsageError if a member is a struct, a sequence or a map.
template <detail::HasFields T>
auto csv(CsvOptions options = {});

}  // namespace serde
}  // namespace weir

#include "weir/detail/csv_impl.hpp"
