#include <fmt/format.h>

#include "base/text.hpp"
#include "weir/fields.hpp"

namespace weir::detail {

void throw_in_field(std::string_view field, std::string_view problem) {
  throw SerdeError{fmt::format("field '{}': {}", field, problem)};
}

void throw_out_of_range() { throw SerdeError{"the number is out of range for its type"}; }

void throw_unnamed(long long enumerator) {
  throw SerdeError{fmt::format("the enum's Mapping has no name for {}", enumerator)};
}

void throw_unknown_name(std::string_view name, std::initializer_list<std::string_view> known) {
  throw SerdeError{fmt::format("{} is none of {}", concealed(name), fmt::join(known, ", "))};
}

}  // namespace weir::detail
