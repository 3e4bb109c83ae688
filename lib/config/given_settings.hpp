#pragma once

#include <map>
#include <optional>
#include <string>

namespace weir::detail {

struct GivenSetting {
  /// As the user wrote it, with its prefix.
  std::string key;
  std::string value;
};

/// One client's settings, by their names without a prefix.
using GivenSettings = std::map<std::string, GivenSetting>;

inline std::optional<GivenSetting> take(GivenSettings& settings, const std::string& name) {
  auto node = settings.extract(name);
  return node ? std::optional{std::move(node.mapped())} : std::nullopt;
}

/// Leaves alone what is given under the new name.
inline void rename(GivenSettings& settings, const std::string& from, const std::string& to) {
  if (auto setting = take(settings, from)) settings.try_emplace(to, std::move(*setting));
}

}  // namespace weir::detail
