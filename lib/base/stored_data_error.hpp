#pragma once

#include <exception>

#include "weir/detail/codec.hpp"

namespace weir::detail {

/// What a store holds does not fit its serde. The record that reads it is not to blame, so no error
/// policy may skip one for it.
struct StoredDataError : SerdeError {
  using SerdeError::SerdeError;
};

/// Whether the surroundings are at fault, or the state, and not the record in hand.
bool is_no_records_fault(const std::exception_ptr& error);

}  // namespace weir::detail
