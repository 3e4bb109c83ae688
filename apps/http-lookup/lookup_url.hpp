#pragma once

#include <string>
#include <string_view>

namespace http_lookup {

/// A URL that a value is appended to. Messages never show it, since it may hold a secret.
class LookupUrl {
 public:
  /// Throws UsageError.
  explicit LookupUrl(const std::string& text);

  /// Throws Error for a value that would lead out of the path, however it was encoded.
  [[nodiscard]] std::string with(std::string_view value) const;

 private:
  std::string prefix_;
};

}  // namespace http_lookup
