#pragma once

#include <map>
#include <string>

namespace weir {

/// One reading. docs/operations.md lists the names.
struct Metric {
  enum class Kind { counter, gauge };

  std::string name;
  std::map<std::string, std::string> labels;
  double value = 0;
  Kind kind = Kind::gauge;
  std::string help = {};
};

}  // namespace weir
