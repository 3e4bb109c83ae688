#include "weir/fluent.hpp"

int main(int argc, char** argv) {
  using namespace weir;
  using namespace std::chrono_literals;
  Topology topology;
  const auto regions = table(topology, "regions", "regions", serde::string, serde::string);
  const auto clicks = stream(topology, "clicks", serde::string, serde::string)
                          .left_join("with-region", regions,
                                     [](const std::string& page, const std::string* region) {
                                       return region != nullptr ? *region + page : page;
                                     });
  clicks.group_by_key()
      .windowed_by(Tumbling{1min, 10s})
      .count("counts")
      .to("counts", serde::windowed(serde::string, 1min), serde::int64);
  clicks.group_by_key()
      .windowed_by(Sessions{5min, 10s})
      .reduce("visits", [](std::string& pages, const std::string& page) { pages += page; })
      .to("visits", serde::session_windowed(serde::string), serde::string);
  return run_main(topology, argc, argv);
}
