// A random pipeline on Kafka:
//
//     replay input SEED     prints the partition count, the topics, and the input
//     replay run SEED ...   runs it, with the usual options
//     replay check SEED     judges the lines `TOPIC KEY VALUE TIME` of standard input

#include <iostream>

#include "pipeline.hpp"
#include "weir/run_main.hpp"

namespace weir::replay {
namespace {

int print_input(const Pipeline& pipeline) {
  std::cout << pipeline.partitions << '\n';
  for (const std::string& topic : pipeline.topics) std::cout << topic << ' ';
  for (const auto& [topic, partition, event] : pipeline.input) {
    std::cout << '\n'
              << topic << ' ' << partition << ' ' << event.key << ' ' << event.value << ' '
              << event.time;
  }
  return 0;
}

int check(const Pipeline& pipeline) {
  std::map<std::string, Events> topics;
  std::string topic;
  for (Event event; std::cin >> topic >> event.key >> event.value >> event.time;)
    topics[topic].push_back(event);
  const std::string difference =
      pipeline.first_difference([&](const std::string& name) { return topics[name]; });
  std::cerr << difference;
  return difference.empty() ? 0 : 1;
}

}  // namespace
}  // namespace weir::replay

int main(int argc, char** argv) try {
  if (argc < 3) return 2;
  const std::string command = argv[1];
  const auto pipeline = weir::replay::make_pipeline(std::stoull(argv[2]));
  if (command == "input") return weir::replay::print_input(pipeline);
  if (command == "check") return weir::replay::check(pipeline);
  return weir::run_main(pipeline.topology, argc - 2, argv + 2);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
