#include "weir/settings.hpp"

#include <fmt/core.h>

#include "config/properties.hpp"
#include "weir/errors.hpp"

namespace weir {

Settings& Settings::set(std::string key, std::string value) {
  inner_.insert_or_assign(std::move(key), std::move(value));
  return *this;
}

Settings& Settings::load(const std::string& path) {
  try {
    for (auto& [key, value] : detail::parse_properties(detail::read_small_file(path)))
      set(std::move(key), std::move(value));
  } catch (const Error& error) {
    throw UsageError{fmt::format("cannot read the settings in {}: {}", path, error.what())};
  }
  return *this;
}

std::optional<std::string> Settings::get(std::string_view key) const {
  const auto found = inner_.find(key);
  if (found == inner_.end()) return std::nullopt;
  return found->second;
}

}  // namespace weir
