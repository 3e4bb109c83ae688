#pragma once

#include "sql/connection.hpp"

namespace weir::detail::sql {

/// Puts a row that a database has refused before the error policy. Throwing would not do: its
/// record is long past, and the other rows of the batch must still be written. Returns if the row
/// is to be left out, and throws RecordError otherwise.
void report_refusal(Context& context, const Origin& origin, const std::vector<std::string>& columns,
                    const Values& values, const std::string& message);

/// Whether each row that the database would refuse must be heard of, even if a later one replaces
/// it.
bool keeps_refused_rows(const Context& context);

}  // namespace weir::detail::sql
