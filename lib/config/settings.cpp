#include "weir/settings.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "config/properties.hpp"
#include "weir/errors.hpp"

namespace weir {

Settings& Settings::set(std::string key, std::string value) {
  inner_.insert_or_assign(std::move(key), std::move(value));
  return *this;
}

Settings& Settings::load(const std::string& path) {
  constexpr std::size_t largest_file = 1U << 20U;
  try {
    std::ifstream file{path, std::ios::binary};
    std::string bytes(largest_file + 1, '\0');
    file.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    if (!file.is_open() || file.bad()) throw Error{std::generic_category().message(errno)};
    bytes.resize(static_cast<std::size_t>(file.gcount()));
    if (bytes.size() > largest_file) throw Error{"it is larger than the limit of 1 MiB"};
    for (auto& [key, value] : detail::parse_properties(bytes))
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
