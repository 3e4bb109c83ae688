#include "weir/detail/structure.hpp"

namespace weir::detail {

Structure::Structure(std::string_view its_type) : type{its_type} {}
Structure::Structure(std::string_view its_type, const Structure& inner) : type{its_type} {
  add("", inner);
}
Structure::Structure(const Structure& other) = default;
Structure& Structure::operator=(const Structure& other) = default;
Structure::~Structure() = default;

void Structure::add(std::string_view part_name, const Structure& part, bool is_needed) {
  Structure& added = parts.emplace_back(part);
  added.name = part_name;
  added.is_required = is_needed;
}

Structure Structure::with_versions() const {
  if (type == versions) return *this;
  Structure all{versions};
  all.add("1", *this, false);
  return all;
}

}  // namespace weir::detail
