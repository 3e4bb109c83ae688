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

void add_cogroup(Topology& topology, const Case& given) {
  const auto add = [](const char* sign) {
    return [sign](std::string& total, const std::string&, const Text& value) {
      total += sign + show(value);
    };
  };
  const auto rights = given.kind == "rekeyed" ? right(topology).group_by(head_of_value)
                                              : right(topology).group_by_key();
  const auto groups =
      left(topology).group_by_key().cogroup<std::string>(add("+")).cogroup(rights, add("*"));
  const auto finish = [](const auto& all) {
    write(all.aggregate("totals", serde::string, {.initial = "0", .merge = history<Text>().merge}));
  };
  if (given.kind == "plain" || given.kind == "rekeyed") finish(groups);
  if (given.kind == "hopping")
    finish(groups.windowed_by(Hopping{given.size, given.step, given.grace}));
  if (given.kind == "sliding") finish(groups.windowed_by(Sliding{given.size, given.grace}));
  if (given.kind == "session") finish(groups.windowed_by(Sessions{given.size, given.grace}));
}

}  // namespace weir::conformance
