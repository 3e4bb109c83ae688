#include "base/stored_data_error.hpp"

#include <fmt/core.h>

#include <new>

#include "base/text.hpp"

namespace weir::detail {

bool is_no_records_fault(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    return dynamic_cast<const EnvironmentError*>(&known) != nullptr ||
           dynamic_cast<const StoredDataError*>(&known) != nullptr ||
           dynamic_cast<const std::bad_alloc*>(&known) != nullptr;
  } catch (...) {
    return false;
  }
}

void throw_undecodable(std::string_view store, std::string_view part, std::string_view key) {
  const std::exception_ptr cause = std::current_exception();
  if (is_no_records_fault(cause)) std::rethrow_exception(cause);
  throw StoredDataError{fmt::format(
      "store '{}' cannot decode the {} that it holds for key {}: {}. Give the store a serde that "
      "also reads what was stored before, or give it a new name to start empty",
      store, part, in_quotes(key), message_of(cause))};
}

}  // namespace weir::detail
