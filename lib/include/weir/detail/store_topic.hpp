#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "weir/context.hpp"

namespace weir::detail {

/// The topic that a stock processor names to a serde, from which a schema registry's subject
/// follows.
inline std::string changelog_of_store(const Context& context, std::string_view store) {
  return std::string{context.application_id()}.append("-").append(store).append("-changelog");
}

inline std::string repartition_of(const Context& context, std::string_view name) {
  return std::string{context.application_id()}.append("-").append(name).append("-repartition");
}

/// A processor and its store have the same name.
inline std::string changelog_of(const Context& context, std::string_view part = "") {
  return changelog_of_store(context, std::string{context.name()}.append(part));
}

/// The saved counter by which a processor keeps what it stores in order of arrival.
inline std::int64_t& saved_sequence(Context& context) {
  const std::string name = std::string{context.name()} + ":sequence";
  std::int64_t& sequence = context.saved(name, 0);
  context.merge_saved(name, std::ranges::max);
  return sequence;
}

}  // namespace weir::detail
