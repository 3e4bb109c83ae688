// Writes the topic "in" to the table `order`, in the way that --mode names.

#include <filesystem>
#include <iostream>
#include <thread>

#include "weir/fluent.hpp"
#include "weir/sql.hpp"

namespace {

using namespace weir;
using Text = std::string;

/// With a file "hold" in the working directory, stops each commit until that is gone. Its place in
/// the topology decides whether that is before the database's commit or after it.
class Hold final : public Processor<Text, Text> {
 public:
  Output<Text, Text> out;

  explicit Hold(Text file) : file_{std::move(file)} {}

  void init(Context& context) override {
    context_ = &context;
    context.before_commit([this] {
      if (!std::exchange(has_work_, false) || !std::filesystem::exists(file_)) return;
      std::cout << "holding\n" << std::flush;
      while (std::filesystem::exists(file_)) std::this_thread::sleep_for(Duration{10});
    });
  }

  void process(const Record& record) override {
    has_work_ = true;
    if (record.value() == "commit" && file_ == "hold-after") context_->request_commit();
    out.forward(record.key(), record.value());
    if (record.value() == "spoiled") throw Error{"spoiled"};
  }

 private:
  Text file_;
  Context* context_ = nullptr;
  bool has_work_ = false;
};

Topology build(const Text& database, const Text& mode, const Text& more_setup) {
  SqlTable table{.database = database,
                 .name = "order",
                 .columns = {"name", "the \"value\"", "size", "half", "odd", "raw", "at"}};
  table.setup = R"(CREATE TABLE IF NOT EXISTS "order" (name TEXT )" +
                Text{mode == "upsert" ? "PRIMARY KEY" : ""} +
                R"(, "the ""value""" TEXT, size BIGINT, half FLOAT8, odd BOOLEAN, raw BYTEA, )" +
                "at TIMESTAMPTZ); " + more_setup;
  table.on_warning = [](std::string_view warning) { std::cerr << "told: " + Text{warning} + "\n"; };
  if (mode == "upsert") table.key = {"name"};
  const auto row_of = [](const Text& key, const Text& value) {
    const std::int64_t size = std::ssize(value);
    return SqlRow{{key.empty() ? SqlValue{} : key, value.empty() ? SqlValue{} : value, size,
                   static_cast<double>(size) / 2, size % 2 == 1,
                   Serde{serde::bytes}.from_bytes(value), Timestamp{Duration{1500}}},
                  value == "erase"};
  };

  Topology topology;
  auto rows = stream(topology, "in", serde::string, serde::string)
                  .process_values<Hold>("before", "hold-before");
  if (mode == "repartition") rows = rows.repartition("moved");
  if (mode == "twice")
    rows = rows.flat_map_values(
        [](const Text&, const Text& value) { return std::array{value, value}; });
  if (mode == "deferred") {
    rows = rows.group_by_key()
               .reduce("last", [](Text& last, const Text& value) { last = value; },
                       {.emit = Emit::at_commit})
               .to_stream()
               .map_values([](const Text&, const auto& value) { return value.value(); });
  }
  topology.processor<SqlSink<Text, Text>>("rows", rows.flow(), table, row_of);
  static_cast<void>(rows.process_values<Hold>("after", "hold-after"));
  return topology;
}

}  // namespace

int main(int argc, char** argv) {
  Text database;
  Text mode;
  Text setup;
  const Program program{
      .options = {{"--database", "URI", "", [&](const Text& text) { database = text; }},
                  {"--mode", "NAME", "", [&](const Text& text) { mode = text; }},
                  {"--setup", "SQL", "", [&](const Text& text) { setup = text; }}}};
  return run_main([&] { return build(database, mode, setup); }, argc, argv, program);
}
