// The Nexmark benchmark's queries. Each reads the topic "events", and all but q10 write "out".

#include "queries.hpp"

namespace {

weir::Topology build(const std::string& query, const nexmark::Paths& paths) {
  using namespace nexmark;
  nexmark::Queries all;
  for (auto some : {stateless_queries(), file_queries(paths), window_queries(), join_queries(),
                    total_queries()}) {
    all.merge(some);
  }
  if (!all.contains(query)) throw UsageError{"--query must be one of q0 to q22"};
  Topology topology;
  all.at(query)(topology);
  return topology;
}

}  // namespace

int main(int argc, char** argv) {
  std::string query;
  nexmark::Paths paths;
  const auto set = [](auto& target) { return [&](const std::string& text) { target = text; }; };
  return weir::run_main(
      [&] { return build(query, paths); }, argc, argv,
      {.options = {{"--query", "NAME", "q0 to q22", set(query)},
                   {"--side-input", "FILE", "q13's rows, as key,value", set(paths.side_input)},
                   {"--folder", "DIR", "Where q10 writes", set(paths.folder)}}});
}
