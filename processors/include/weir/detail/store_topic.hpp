#pragma once

#include <string>

#include "weir/context.hpp"

namespace weir::detail {

/// The topic that a stock processor names to a serde, from which a schema registry's subject
/// follows. A processor and its store have the same name.
inline std::string changelog_of(const Context& context, std::string_view part = "") {
  std::string topic{context.application_id()};
  return topic.append("-").append(context.name()).append(part).append("-changelog");
}

}  // namespace weir::detail
