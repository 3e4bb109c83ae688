#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace weir {

/// One reading. docs/operations.md lists the names.
struct Metric {
  /// A counter only grows while the process runs, and so do a histogram's counts.
  enum class Kind { counter, gauge, histogram };

  /// How many of a histogram's values were no higher than a bound.
  struct Bucket {
    double bound = 0;        ///< Infinite in the last, which so counts all.
    std::int64_t count = 0;  ///< With those of the buckets before.
  };

  std::string name;  ///< As Prometheus gets it, such as "weir_records_total".
  std::map<std::string, std::string> labels;  ///< Such as the task and the topic.
  double value = 0;         ///< In the unit that the name ends with. Of a histogram, the sum.
  Kind kind = Kind::gauge;  ///< How to read it.
  std::string help = {};    ///< Its meaning in one line.
  std::vector<Bucket> buckets = {};  ///< Only a histogram has any.
};

}  // namespace weir
