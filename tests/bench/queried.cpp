// Counts the keys of "timed" in a queryable store, and serves HTTP. For each line of its standard
// input, it times queries in the process and prints their microseconds of CPU.

#include <ctime>
#include <iostream>
#include <thread>

#include "weir/http.hpp"
#include "weir/weir.hpp"

namespace {

using namespace weir;
using Counts = KeyValueStore<std::string, std::int64_t>;

class Count final : public Processor<std::string, Unit> {
 public:
  explicit Count(Counts counts) : counts_{counts} {}

  void process(const Record& record) override {
    counts_.update(record.key(), [](std::int64_t& count) { ++count; });
  }

 private:
  Counts counts_;
};

/// `ask` gives whether its answer is right.
void time_each(const char* name, int rounds, const std::function<bool(int)>& ask) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (static_cast<double>(time.tv_sec) * 1e6) + (static_cast<double>(time.tv_nsec) / 1e3);
  };
  const double began = now();
  for (int round = 0; round < rounds; ++round) {
    if (!ask(round)) throw Error{std::string{name} + " is wrong"};
  }
  std::cout << "timed\t" << name << '\t' << (now() - began) / rounds << '\n';
}

void time_queries(const Queries& queries, const Store<Counts>& store, int keys) {
  const auto key = [&](int round) { return "key-" + std::to_string(round * 7919LL % keys); };
  const int rounds = std::min(2 * keys, 200'000);
  time_each("get, present", rounds,
            [&](int round) { return queries.get(store, key(round)).rows.size() == 1; });
  time_each("get, absent", rounds,
            [&](int round) { return queries.get(store, key(round) + "?").rows.empty(); });
  time_each("get_many of 100", rounds / 100, [&](int round) {
    std::vector<std::string> wanted(100);
    for (int index = 0; std::string & each : wanted) each = key((100 * round) + index++);
    return queries.get_many(store, wanted).rows.size() == 100;
  });
  time_each("range of 100", rounds / 100, [&](int round) {
    return queries.range(store, "key-1" + std::to_string(round), std::nullopt).rows.size() == 100;
  });
  std::cout << "done\n" << std::flush;
}

}  // namespace

int main(int argc, char** argv) {
  Topology topology;
  const auto store =
      topology.key_value_store("counts", serde::string, serde::int64, {.queryable = true});
  topology.processor<Count>("counter", topology.source("timed", serde::string, serde::unit), store);
  const auto service = [&](Application& application) {
    std::thread{[&] {
      for (int keys = 0; std::cin >> keys;) time_queries(Queries{application}, store, keys);
    }}.detach();
    return serve_http(application);
  };
  return run_main(topology, argc, argv, {.service = service});
}
