#pragma once

#include "cluster/records.hpp"
#include "topology/partitioning.hpp"

namespace weir::detail {

inline cluster::Shape shape_of(const Blueprint& blueprint, const Partitioning& partitioning) {
  cluster::Shape shape{blueprint.hash(), {}};
  for (const Subtopology& subtopology : blueprint.subtopologies()) {
    cluster::Shape::Part part{partitioning.tasks[shape.parts.size()]};
    for (const std::size_t source : subtopology.sources)
      part.sources.insert(blueprint.topic(source));
    for (const std::size_t store : subtopology.stores) {
      if (blueprint.stores()[store].options.logged)
        part.changelogs.insert(blueprint.changelog(store));
    }
    part.has_changelogs = !part.changelogs.empty();
    shape.parts.push_back(std::move(part));
  }
  return shape;
}

}  // namespace weir::detail
