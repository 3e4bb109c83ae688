#include "weir/detail/store_core.hpp"

#include <fmt/core.h>

namespace weir::detail {

void StoreCore::refuse() const {
  throw Error{fmt::format("store '{}' is of another kind than this handle", name_)};
}

void StoreCore::decode(const Codec& codec, std::string_view bytes, void* key) const {
  try {
    codec.decode(bytes, key, key_context_);
  } catch (...) {
    throw_undecodable(name_, "key", bytes);
  }
}

std::optional<std::string> prefix_end(std::string_view prefix) {
  std::string end{prefix.substr(0, prefix.find_last_not_of('\xff') + 1)};
  if (end.empty()) return std::nullopt;
  end.back() = static_cast<char>(static_cast<unsigned char>(end.back()) + 1);
  return end;
}

}  // namespace weir::detail
