#include "weir/detail/headers_serde.hpp"
#include "weir/detail/packing.hpp"

namespace weir::detail {

std::string join_headers(const Headers& headers, std::string_view value) {
  std::string packed;
  pack_headers(headers, packed);
  std::string bytes;
  pack(packed, bytes);
  return bytes += value;
}

std::string_view split_headers(std::string_view bytes, Headers& headers) {
  Unpacker in{bytes};
  headers = Unpacker{in.bytes().value_or("")}.headers();
  return in.rest();
}

}  // namespace weir::detail
