#pragma once

#include "weir/errors.hpp"

namespace weir::detail {

/// A fault of the disk or the network. No record is to blame, so no error policy may skip one for
/// it.
class EnvironmentError : public Error {
 public:
  using Error::Error;
};

}  // namespace weir::detail
