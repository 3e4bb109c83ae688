#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "avro/types.hpp"

namespace weir::detail::avro {
namespace {

/// A bare datum names nothing, so each part is known by its place.
Structure structure_within(const Type& type, std::vector<const Type*> around) {
  if (std::ranges::count(around, &type) > 0) return Structure{};
  around.push_back(&type);
  constexpr std::array named{"record", "enum", "fixed"};
  constexpr std::array logical{"",         " of milliseconds", " of microseconds",
                               " of days", " decimal",         " uuid"};
  Structure all{fmt::format("{}{}",
                            type.is_named() ? named.at(static_cast<std::size_t>(type.kind) -
                                                       static_cast<std::size_t>(Kind::record))
                                            : type.label(),
                            logical.at(static_cast<std::size_t>(type.logical)))};
  if (type.kind == Kind::fixed || type.logical == Logical::decimal)
    all.type += fmt::format(" ({}, {})", type.size, type.scale);
  if (type.logical == Logical::none && type.unit != TimeUnit{0})
    all.type += fmt::format(" in units of {} ns", type.unit.count());
  const auto add = [&](std::string_view name, const Structure& part, bool is_required) {
    all.add(fmt::format("{}{}", all.parts.size() + 1, name), part, is_required);
  };
  for (const Field& field : type.fields)
    add(" " + field.name, structure_within(*field.type, around), true);
  for (const std::string& symbol : type.symbols) add(" " + symbol, Structure{"symbol"}, false);
  for (const Type* part : type.parts) add("", structure_within(*part, around), false);
  return all;
}

}  // namespace

Structure structure_of_schema(const weir::avro::Schema& schema) {
  return {"Avro", structure_within(*Access::inner(schema)->root, {})};
}

}  // namespace weir::detail::avro
