// The Nexmark benchmark's queries. Each reads the topic "events", and all but q10 write "out".

#include "queries.hpp"

int main(int argc, char** argv) {
  using namespace nexmark;
  std::string query;
  Paths paths;
  const auto set = [](auto& target) { return [&](const std::string& text) { target = text; }; };
  const auto build = [&] {
    nexmark::Queries all;
    for (auto some : {stateless_queries(), file_queries(paths), window_queries(), join_queries(),
                      total_queries()}) {
      all.merge(some);
    }
    if (!all.contains(query)) throw UsageError{"--query must be one of q0 to q22"};
    Topology topology;
    all.at(query)(topology);
    return topology;
  };
  return run_main(
      build, argc, argv,
      {.options = {{"--query", "NAME", "q0 to q22", set(query)},
                   {"--side-input", "FILE", "q13's rows, as key,value", set(paths.side_input)},
                   {"--folder", "DIR", "Where q10 writes", set(paths.folder)}}});
}
