// The benchmark's workloads, as a user would write them. Each writes the topic "out".

#include <random>

#include "weir/fluent.hpp"

namespace {

using namespace std::chrono_literals;
using namespace weir;

/// Copies its input, all in one callback at the end.
class Burst final : public Processor<std::string, std::string_view> {
 public:
  Output<std::string, std::string> out;

  explicit Burst(ByteStore rows) : rows_{rows} {}

  void init(Context& context) override {
    context.at_end([this] {
      for (const auto& [key, value] : rows_.all()) out.forward(key, value);
    });
  }
  void process(const Record& record) override {
    rows_.put(record.key(), std::string{record.value()});
  }

 private:
  ByteStore rows_;
};

/// Counts in the first 8 bytes of a row of 200, whose rest cannot be compressed.
class Update final : public Processor<std::string, std::string_view> {
 public:
  Output<std::string, std::string_view> out;

  explicit Update(ByteStore rows) : rows_{rows} {}

  void process(const Record& record) override {
    rows_.update(record.key(), [&](std::string& row) {
      if (row.empty()) row.resize(8);
      while (row.size() < 200) detail::append_big_endian(std::uint64_t{random_()}, row);
      detail::store_big_endian(detail::load_big_endian<std::int64_t>(row) + 1, row.data());
      out.forward(record.key(), std::string_view{row}.substr(0, 8));
    });
  }

 private:
  ByteStore rows_;
  std::mt19937_64 random_{std::random_device{}()};
};

Topology build(const std::string& workload, const std::string& input) {
  Topology topology;
  if (workload == "copy") {
    stream(topology, input, serde::string_view, serde::string_view)
        .to("out", serde::string_view, serde::string_view);
    return topology;
  }
  if (workload == "tables" || workload == "foreign-join") {
    const auto rows = table(topology, "rows", input, serde::string, serde::string);
    const auto others = table(topology, "others", "foreign", serde::string, serde::string);
    // Ten rows name each tenth of the others.
    const auto foreign_key = [](const std::string&, const std::string& row) {
      return row.substr(0, 15) + '0';
    };
    const auto own = [](const std::string& row, const std::string&) { return row; };
    (workload == "tables" ? rows : rows.join("joined", others, foreign_key, own, serde::string))
        .to("out", serde::string, serde::string);
    return topology;
  }
  const auto in = stream(topology, input, serde::string, serde::string_view);
  if (workload == "count") {
    in.group_by_key()
        .count("counts", {.emit = Emit::at_commit})
        .to("out", serde::string, serde::int64);
  } else if (workload == "counts") {
    for (int store = 1; store < 20; ++store)
      in.group_by_key().count("counts-" + std::to_string(store));
    in.group_by_key()
        .count("counts", {.emit = Emit::at_commit})
        .to("out", serde::string, serde::int64);
  } else if (workload == "update") {
    in.process_values<Update>("update", topology.byte_store("rows"))
        .to("out", serde::string, serde::string_view);
  } else if (workload == "burst") {
    in.process<Burst>("burst", topology.byte_store("rows")).to("out", serde::string, serde::string);
  } else if (workload == "windows") {
    in.group_by_key()
        .windowed_by(Hopping{10s, 2s, 5s})
        .count("counts", {.emit = Emit::on_close})
        .to("out", serde::windowed(serde::string, 10s), serde::int64);
  } else if (workload == "join") {
    const auto halves = [](std::string_view value, const std::string& row) {
      return std::string{row}.replace(0, 32, value.substr(0, 32));
    };
    in.join("joined", table(topology, "rows", "rows", serde::string, serde::string), halves)
        .to("out", serde::string, serde::string);
  } else {
    throw UsageError{"there is no such workload"};
  }
  return topology;
}

}  // namespace

int main(int argc, char** argv) {
  std::string workload;
  std::string input;
  const auto set = [](std::string& target) {
    return [&](const std::string& text) { target = text; };
  };
  return run_main([&] { return build(workload, input); }, argc, argv,
                  {.options = {{"--workload", "NAME", "copy, count, join and more", set(workload)},
                               {"--topic", "NAME", "The input", set(input)}}});
}
