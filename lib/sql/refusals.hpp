#pragma once

#include "sql/connection.hpp"
#include "task/error_policy.hpp"

namespace weir::detail {
struct TaskCore;
}

namespace weir::detail::sql {

/// Puts rows that a database has refused before the error policy. Throwing would not do: their
/// records are long past, and the other rows of the batch must still be written.
class Refusals {
 public:
  explicit Refusals(Context& context);

  /// Returns if the row is to be left out. Throws RecordError otherwise.
  void report(const Origin& origin, const std::vector<std::string>& columns, const Values& values,
              const std::string& message);

 private:
  Context& context_;
  TaskCore& task_;
  ErrorPolicy policy_;
};

}  // namespace weir::detail::sql
