#pragma once

#include "weir/errors.hpp"

namespace weir::detail {

/// While one lives, serdes on its thread change nothing outside the process.
class TrialEncoding {
 public:
  /// What a serde throws where it would have registered one.
  struct NewSchema : SerdeError {
    NewSchema() : SerdeError{"the schema has not been registered"} {}
  };

  TrialEncoding();
  TrialEncoding(const TrialEncoding&) = delete;
  TrialEncoding& operator=(const TrialEncoding&) = delete;
  ~TrialEncoding();

  static bool is_under_way();
};

}  // namespace weir::detail
