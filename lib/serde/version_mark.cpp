#include "serde/version_mark.hpp"

#include <fmt/core.h>

#include "weir/detail/upgraded_serde.hpp"

namespace weir::detail {
namespace {

/// No text begins with the first byte.
constexpr std::string_view magic = "\xf7weir-v";

}  // namespace

std::optional<std::int32_t> marked_version(std::string_view bytes) {
  if (bytes.size() < VersionMark::size || !bytes.starts_with(magic)) return std::nullopt;
  return static_cast<std::uint8_t>(bytes[magic.size()]);
}

VersionMark::VersionMark(std::int32_t own, std::int32_t earlier)
    : version{own}, earlier_version{earlier} {
  if (own > earlier && own <= UINT8_MAX) return;
  throw UsageError{fmt::format("serde::upgraded needs a version from {} to {}, and not {}",
                               earlier + 1, UINT8_MAX, own)};
}

void VersionMark::append(std::string& out) const { (out += magic) += static_cast<char>(version); }

bool VersionMark::begins(std::string_view bytes) const {
  const auto found = marked_version(bytes);
  if (!found || found == version || found <= earlier_version) return found == version;
  throw SerdeError{
      fmt::format("the value is of version {}, which this serde does not know", *found)};
}

}  // namespace weir::detail
