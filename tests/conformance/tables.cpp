#include "topologies.hpp"

namespace weir::conformance {

void add_aggregate(Topology& topology, const Case& given) {
  const std::string& kind = given.kind;
  if (kind == "regroup-mapped") {
    const auto labelled = [](const std::string& key, const std::string& value) {
      return value.ends_with('0') ? Text{} : key + ":" + value;
    };
    return write(rows(topology, "left")
                     .group_by(foreign_key, labelled)
                     .aggregate("totals", serde::string, history<std::string>()));
  }
  if (kind.starts_with("regroup")) {
    const auto groups = rows(topology, "left").group_by(foreign_key);
    const auto take_out = [](std::string& total, const std::string& v) { total += "-" + v; };
    if (kind == "regroup-count") write(groups.count("totals"));
    if (kind == "regroup-reduce") write(groups.reduce("totals", append, take_out));
    if (kind == "regroup-aggregate") {
      write(groups.aggregate("totals", serde::string, history<std::string>()));
    }
    return;
  }
  const TextStream in = left(topology);
  const auto groups = kind == "group-by" ? in.group_by(head_of_value) : in.group_by_key();
  if (kind == "count") return write(groups.count("totals"));
  if (kind == "reduce") return write(groups.reduce("totals", append));
  if (kind == "totals-regrouped") {
    const auto by_size = [](const auto&, const std::string& total) {
      return show(std::ssize(total));
    };
    return write(groups.reduce("totals", append).group_by(by_size).count("ranks"));
  }
  auto aggregator = history<Text>();
  if (kind == "erase") aggregator.erase_if = [](const auto& total) { return total.ends_with('0'); };
  const auto totals = groups.aggregate("totals", serde::string, aggregator);
  write(kind == "throttle" ? totals.throttle("held", given.size) : totals);
}

void add_table(Topology& topology, const Case& given) {
  const std::string& kind = given.kind;
  if (kind == "from-stream") return write(left(topology).select_key(head_of_value).to_table("t"));
  if (kind.starts_with("versioned")) {
    const auto table = versions(topology, "left", given.size + given.grace);
    if (kind == "versioned") return write(table);
    if (kind == "versioned-regrouped") return write(table.group_by(foreign_key).count("totals"));
    return write(table.join(versions(topology, "right", given.size + given.grace), both));
  }
  const auto in = rows(topology, "left");
  const auto other = [&] { return rows(topology, "right"); };
  const auto has_low_value = [](const auto&, const std::string& value) { return is_low(value); };
  if (kind == "source") write(in);
  if (kind == "filter") write(in.filter(has_low_value));
  if (kind == "filter-not") write(in.filter_not(has_low_value));
  if (kind == "map-values") write(in.map_values(both));
  if (kind == "throttle") write(in.throttle("held", given.size));
  if (kind == "inner") write(in.join(other(), both));
  if (kind == "left") write(in.left_join(other(), both));
  if (kind == "outer") write(in.outer_join(other(), both));
  if (kind == "outer-regrouped") {
    write(in.outer_join(other(), both)
              .group_by(head_of_value)
              .aggregate("totals", serde::string, history<std::string>()));
  }
  if (kind.starts_with("derived")) {
    const auto pairs = in.filter(has_low_value).materialize("low").join(in, both);
    const auto all = [](const auto&, const auto&) { return std::string{"all"}; };
    kind == "derived" ? write(pairs) : write(pairs.group_by(all).count("totals"));
  }
  if (kind == "foreign-inner") write(in.join("pairs", other(), foreign_key, both, serde::string));
  if (kind == "foreign-left") {
    write(in.left_join("pairs", other(), foreign_key, both, serde::string));
  }
}

}  // namespace weir::conformance
