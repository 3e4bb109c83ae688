#pragma once

#include <functional>
#include <map>
#include <string>

#include "task_rig.hpp"

namespace weir::detail::bench {

struct Trial {
  bool is_baseline;
  /// Of fields or of rows.
  std::int64_t size;
  /// A folder, or a server's address.
  std::string place;
};

/// Each gives µs of CPU a record, and throws if its result is wrong.
using Cases = std::map<std::string, std::function<double(const Trial&)>>;

Cases serde_cases();
Cases storage_cases();

inline void require(bool holds) {
  if (!holds) throw Error{"the result is wrong"};
}

/// Repeats it for a tenth of a second.
double each_call(const auto& call) {
  constexpr int round = 200;
  const double start = cpu_microseconds();
  for (int calls = round;; calls += round) {
    for (int left = round; left > 0; --left) call();
    if (const double spent = cpu_microseconds() - start; spent > 100'000) return spent / calls;
  }
}

}  // namespace weir::detail::bench
