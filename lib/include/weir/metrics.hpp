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
    double bound = 0;        ///< The upper bound. It is infinite in the last bucket.
    std::int64_t count = 0;  ///< The count, which includes those of the buckets before.
  };

  std::string name;  ///< The name as Prometheus gets it, such as "weir_records_total".
  std::map<std::string, std::string> labels;  ///< Labels, such as the task and the topic.
  /// The value, in the unit that the name ends with. For a histogram it is the sum.
  double value = 0;
  Kind kind = Kind::gauge;           ///< Whether it is a counter, a gauge or a histogram.
  std::string help = {};             ///< Its meaning in one line.
  std::vector<Bucket> buckets = {};  ///< A histogram's buckets. Other kinds have none.
};

}  // namespace weir
