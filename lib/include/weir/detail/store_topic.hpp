#pragma once

#include <cstdint>
#include <string>

#include "weir/context.hpp"

namespace weir::detail {

/// The topic that a stock processor names to a serde, from which a schema registry's subject
/// follows.
std::string changelog_of_store(const Context& context, std::string_view store);

std::string repartition_of(const Context& context, std::string_view name);

/// A processor and its store have the same name.
std::string changelog_of(const Context& context, std::string_view part = "");

/// Whether the processor is a count that nobody sees between two commits.
bool is_unseen_count(const Context& context);

/// The saved counter by which a processor keeps what it stores in order of arrival.
std::int64_t& saved_sequence(Context& context);

}  // namespace weir::detail
