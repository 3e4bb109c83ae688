// Topologies for the tests of packed repartitions. They read numbers as text from "in".

#include <filesystem>

#include "weir/fluent.hpp"
#include "weir/http.hpp"

namespace {

using namespace weir;
using Text = std::string;

struct Item {
  std::int64_t number = 0;
  static auto fields() { return weir::fields("number", &Item::number); }
};

/// Forwards each number with its key's count. It refuses a negative one. After the number 100 it
/// asks for a commit, and takes no more rows while the working directory has the file "hold".
class Take final : public Processor<Text, Item> {
 public:
  Output<Text, Text> out;

  explicit Take(KeyValueStore<Text, std::int64_t> counts) : counts_{counts} {}

  void init(Context& context) override {
    context_ = &context;
    context.schedule(Duration{10}, Clock::wall);
  }

  void process(const Record& record) override {
    const std::int64_t number = record.value().number;
    counts_.update(record.key(), [&](std::int64_t& count) {
      out.forward(record.key(), std::to_string(number) + " " + std::to_string(++count));
    });
    if (number < 0) throw Error{"it is negative"};
    if (number != 100 || !std::filesystem::exists("hold")) return;
    context_->request_commit();
    context_->set_pending(Pending::full);
  }

  void punctuate(const Tick& /*tick*/) override {
    if (!std::filesystem::exists("hold")) context_->set_pending(Pending::none);
  }

 private:
  KeyValueStore<Text, std::int64_t> counts_;
  Context* context_ = nullptr;
};

Topology build(const Text& name) {
  Topology topology;
  const auto in = stream(topology, "in", serde::string, serde::string);
  const auto own_key = [](const Text& key, const Text&) { return key; };
  const auto write = [](const Table<Text, std::int64_t>& counts) {
    counts.to("out", serde::string, serde::int64);
  };
  if (name == "take") {
    in.map_values([](const Text&, const Text& text) { return Item{std::stoll(text)}; })
        .repartition("items")
        .process<Take>("take", topology.key_value_store("counts", serde::string, serde::int64))
        .to("out", serde::string, serde::string);
  } else if (name == "distinct") {
    write(in.group_by(own_key).count_distinct(
        "items", [](const Text&, const Text& value) { return value; }));
  } else {
    write(in.group_by(own_key).count(
        "items", {.emit = name == "count" ? Emit::at_commit : Emit::each_update}));
  }
  return topology;
}

}  // namespace

int main(int argc, char** argv) {
  Text name;
  const Option option{"--topology", "NAME", "take, distinct, count or updates",
                      [&](const Text& text) { name = text; }};
  return run_main([&] { return build(name); }, argc, argv,
                  {.options = {option}, .service = serve_http});
}
