#include "config/providers.hpp"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <cstdlib>
#include <functional>

#include "base/text.hpp"
#include "config/properties.hpp"

namespace weir::detail {
namespace {

using Provider =
    std::function<std::optional<std::string>(const std::string& path, const std::string& key)>;

/// Empty for a class that is not Kafka's.
Provider provider_for(std::string_view java_class) {
  if (java_class.ends_with(".FileConfigProvider"))
    return [](const auto& path, const auto& key) { return Settings{}.load(path).get(key); };
  if (java_class.ends_with(".DirectoryConfigProvider"))
    return [](const auto& path, const auto& key) { return read_small_file(path + "/" + key); };
  if (!java_class.ends_with(".EnvVarConfigProvider")) return {};
  return [](const auto& /*path*/, const auto& key) -> std::optional<std::string> {
    const char* value = secure_getenv(key.c_str());
    return value != nullptr ? std::optional{value} : std::nullopt;
  };
}

/// `reference` is what lies between the provider's colon and the brace.
std::string provide(const Provider& provider, const std::string& reference) {
  if (!provider) throw Error{"Weir has Kafka's File, Directory and EnvVar providers, and no other"};
  const std::size_t colon = reference.find(':');
  const std::string path = colon == std::string::npos ? "" : reference.substr(0, colon);
  if (auto value = provider(path, reference.substr(colon + 1))) return *value;
  throw Error{"there is no such entry"};
}

void fill_in(const std::string& key, std::string& value,
             const std::map<std::string, Provider>& providers) {
  for (std::size_t at = 0; (at = value.find("${", at)) != std::string::npos;) {
    const std::size_t end = value.find('}', at);
    const std::size_t colon = value.find(':', at);
    const auto provider = providers.find(value.substr(at + 2, colon - at - 2));
    if (end == std::string::npos || colon > end || provider == providers.end()) {
      at += 2;
      continue;
    }
    try {
      const std::string text = provide(provider->second, value.substr(colon + 1, end - colon - 1));
      value.replace(at, end + 1 - at, text);
      at += text.size();
    } catch (const Error& error) {
      throw UsageError{fmt::format("{} refers to {}: {}", printable(key),
                                   in_quotes(value.substr(at, end + 1 - at)), error.what())};
    }
  }
}

}  // namespace

void apply_providers(Properties& given) {
  const std::string prefix = "config.providers";
  std::map<std::string, Provider> providers;
  for (const std::string& name : std::vector<std::string>(
           absl::StrSplit(given[prefix], absl::ByAnyChar(", "), absl::SkipEmpty()))) {
    providers[name] = provider_for(trim(given[fmt::format("{}.{}.class", prefix, name)]));
  }
  std::erase_if(given,
                [&](const auto& each) { return each.first.find(prefix) != std::string::npos; });
  for (auto& [key, value] : given) fill_in(key, value, providers);
}

}  // namespace weir::detail
