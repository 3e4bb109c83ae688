#pragma once

// The validator of jsoncons, with the two changes that keep any input from overflowing the stack.
// It has no option for either.

#include <cstdint>

#include "registry/pattern.hpp"
#include "weir/errors.hpp"

/// Within the validator, `std::regex` now names a Pattern.
// NOLINTBEGIN(google-build-using-namespace,readability-identifier-naming,cert-dcl58-cpp)
namespace jsoncons::jsonschema::std {
using namespace ::std;
using regex = ::weir::detail::registry::Pattern;
inline bool regex_search(string_view text, const regex& pattern) {
  return pattern.is_found_in(text);
}
}  // namespace jsoncons::jsonschema::std
// NOLINTEND(google-build-using-namespace,readability-identifier-naming,cert-dcl58-cpp)

#include <jsoncons/json.hpp>
#include <jsoncons_ext/jsonschema/jsonschema.hpp>

namespace weir::detail::registry {

/// A type of Weir's own, so that a program's jsoncons shares no validator with this one.
struct OwnPolicy : jsoncons::sorted_policy {};
using Json = jsoncons::basic_json<char, OwnPolicy>;

/// Where the stack stood when this thread's validation began.
inline thread_local std::uintptr_t validation_start = 0;

[[gnu::always_inline]] inline std::uintptr_t stack_position() {
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

}  // namespace weir::detail::registry

/// Each keyword starts with this. It no longer copies the path of keywords, which nobody reads.
template <>
inline jsoncons::jsonschema::eval_context<weir::detail::registry::Json>::eval_context(
    const eval_context& parent, const ::std::string& /*name*/)
    : dynamic_scope_{parent.dynamic_scope_}, flags_{parent.flags_} {
  namespace registry = weir::detail::registry;
  constexpr ::std::uintptr_t most_stack = 2U << 20U;
  if (registry::validation_start - registry::stack_position() > most_stack)
    throw weir::SerdeError{"the JSON Schema refers to itself without end"};
}
