#pragma once

#include <map>
#include <string>

namespace weir {

/// One reading. docs/operations.md lists the names.
struct Metric {
  /// A counter only grows while the process runs.
  enum class Kind { counter, gauge };

  std::string name;  ///< As Prometheus gets it, such as "weir_records_total".
  std::map<std::string, std::string> labels;  ///< Such as the task and the topic.
  double value = 0;                           ///< In the unit that the name ends with.
  Kind kind = Kind::gauge;                    ///< Whether it is a counter.
  std::string help = {};                      ///< Its meaning in one line.
};

}  // namespace weir
