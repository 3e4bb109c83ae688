#include <fmt/core.h>

#include "weir/detail/upgraded_serde.hpp"

namespace weir::detail {
namespace {

/// No text begins with the first byte.
constexpr std::string_view magic = "\xf7weir-v";

}  // namespace

VersionMark::VersionMark(std::int32_t own, std::int32_t earlier)
    : version{own}, earlier_version{earlier} {
  if (own > earlier && own <= UINT8_MAX) return;
  throw UsageError{fmt::format("serde::upgraded needs a version from {} to {}, and not {}",
                               earlier + 1, UINT8_MAX, own)};
}

void VersionMark::append(std::string& out) const { (out += magic) += static_cast<char>(version); }

bool VersionMark::begins(std::string_view bytes) const {
  if (bytes.size() < size || !bytes.starts_with(magic)) return false;
  const std::int32_t found = static_cast<std::uint8_t>(bytes[magic.size()]);
  if (found == version || found <= earlier_version) return found == version;
  throw SerdeError{
      fmt::format("the value is of version {}, which this serde does not know", found)};
}

}  // namespace weir::detail
