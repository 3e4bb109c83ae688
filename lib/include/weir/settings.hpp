#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "weir/detail/access.hpp"

namespace weir {

/// Kafka Streams' keys and their values, as text. They are checked when they are put to use.
class Settings {
 public:
  Settings() = default;
  /// Makes settings from pairs of a key and a value.
  Settings(std::initializer_list<std::pair<const std::string, std::string>> values)
      : inner_{values} {}

  /// Sets a key, in place of any earlier value.
  Settings& set(std::string key, std::string value);

  /// Sets what a Java properties file holds. Throws UsageError if it cannot be read.
  Settings& load(const std::string& path);

  /// Returns the key's value, or nothing if it has not been set. Defaults are not known here.
  [[nodiscard]] std::optional<std::string> get(std::string_view key) const;

 private:
  friend struct detail::Access;

  std::map<std::string, std::string, std::less<>> inner_;
};

}  // namespace weir
