#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weir/detail/packing.hpp"
#include "weir/serde.hpp"

namespace weir::detail {

/// Each item as `pack` writes it.
template <class Item>
struct ListSerde {
  using Value = std::vector<Item>;

  void encode(const Value& items, std::string& out, const SerdeContext& context) const {
    std::string scratch;
    for (const Item& item : items) pack(inner.view_bytes(item, scratch, context), out);
  }
  void decode(std::string_view bytes, Value& items, const SerdeContext& context) const {
    items.clear();
    for (Unpacker in{bytes}; !in.rest().empty();)
      items.push_back(inner.from_bytes(in.bytes(), context));
  }
  [[nodiscard]] ByteForm byte_form() const { return {form_of(inner).version}; }
  [[nodiscard]] Structure structure() const { return {"list", structure_of(inner)}; }

  Serde<Item> inner;
};

}  // namespace weir::detail
