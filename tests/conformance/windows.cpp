#include "topologies.hpp"

namespace weir::conformance {

void add_windowed(Topology& topology, const Case& given) {
  const auto add = [&](auto windows) {
    const auto groups = left(topology).group_by_key().windowed_by(windows);
    if (given.kind == "count") return write(groups.count("totals"));
    if (given.kind == "reduce") return write(groups.reduce("totals", append));
    const AggregateOptions on_close{.emit = Emit::on_close, .retention = std::chrono::hours{1}};
    write(groups.aggregate("totals", serde::string, history<Text>(),
                           given.kind == "final" ? on_close : AggregateOptions{}));
  };
  if (given.family == "tumbling") add(Tumbling{given.size, given.grace});
  if (given.family == "hopping") add(Hopping{given.size, given.step, given.grace});
  if (given.family == "sliding") add(Sliding{given.size, given.grace});
  if (given.family == "session") add(Sessions{given.size, given.grace});
}

}  // namespace weir::conformance
