#pragma once

#include <optional>
#include <string>

#include "weir/registry.hpp"

namespace weir::detail::registry {

/// The registry has answered, and said no.
struct Refusal : EnvironmentError {
  Refusal(const std::string& message, long status, bool is_missing)
      : EnvironmentError{message}, status{status}, is_missing{is_missing} {}
  /// Of HTTP, or 0 if there was no answer.
  long status;
  /// It has no such subject or schema.
  bool is_missing;
};

/// A GET, or with a body a POST. Waits out an outage. Throws Refusal, or else EnvironmentError.
std::string call(const RegistryOptions& options, const std::string& path,
                 const std::optional<std::string>& body = {});

/// For one part of a path.
std::string escape(std::string_view text);

}  // namespace weir::detail::registry
