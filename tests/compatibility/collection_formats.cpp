// Keeps state in the forms that 2.0.0 added: maps, lists, values in parts, timers with values,
// records that wait for their order, a broadcast, and packs of rows in compact form. It reads "in",
// and writes each result to "out" under a key of its own.

#include "weir/fluent.hpp"
#include "weir/json.hpp"

namespace {

using namespace std::chrono_literals;
using namespace weir;
using Text = std::string;

struct Item {
  Text owner;
  Text name;
  std::optional<std::int64_t> size;
  static auto fields() {
    return weir::fields("owner", &Item::owner, "name", &Item::name, "size", &Item::size);
  }
};

class Gather final : public Processor<Text, Item> {
 public:
  Output<Text, Text> out;

  Gather(MapStore<Text, Text, Item> latest, ListStore<Text, Text> recent)
      : latest_{latest}, recent_{recent} {}

  void process(const Record& record) override {
    const Item& item = record.value();
    auto latest = latest_.at(record.key());
    auto recent = recent_.at(record.key());
    Text seen;
    for (const auto& [owner, earlier] : latest.all())
      seen += earlier.name + ":" + std::to_string(earlier.size.value_or(-1)) + " ";
    for (const auto& [position, name] : recent.all()) seen += name + ",";
    out.forward("gathered " + item.name, seen);
    latest.put(item.owner, item);
    if (recent.size() == 7) recent.clear();
    recent.push_back(item.name);
  }

 private:
  MapStore<Text, Text, Item> latest_;
  ListStore<Text, Text> recent_;
};

class Remind final : public Processor<Text, Text> {
 public:
  static constexpr Duration max_disorder = 3s;
  Output<Text, Text> out;

  Remind(KeyValueStore<Text, Text> rules, TimerStore<Text, Text> timers)
      : rules_{rules}, timers_{timers} {}

  void init(Context& /*context*/) override {
    timers_.on_timer([this](const Text& key, Timestamp, const Text& value) {
      out.forward("due " + value, rules_.get("rule").value_or("none") + " " +
                                      std::to_string(timers_.pending(key).size()));
    });
  }
  void process(const Record& record) override {
    timers_.set(record.key(), record.time() + 7s, record.value());
  }
  void on_rule(const Record& rule) { rules_.put("rule", rule.value()); }

 private:
  KeyValueStore<Text, Text> rules_;
  TimerStore<Text, Text> timers_;
};

/// Its one value is too large for a changelog record.
class Pad final : public Processor<Text, Text> {
 public:
  Output<Text, Text> out;

  explicit Pad(KeyValueStore<Text, Text> padded) : padded_{padded} {}

  void process(const Record& record) override {
    if (!padded_.contains("first")) padded_.put("first", Text(1'500'000, '.') + record.value());
    const Text first = padded_.get("first").value_or("");
    out.forward("padded " + record.value(),
                std::to_string(first.size()) + first.substr(first.find_first_not_of('.')));
  }

 private:
  KeyValueStore<Text, Text> padded_;
};

Topology build() {
  using serde::string;
  Topology topology;
  const auto in = stream(topology, "in", string, string);
  in.map([](const Text& key, const Text& value) {
      const auto size = static_cast<std::int64_t>(key.size());
      return std::pair{value.substr(0, 1),
                       Item{key, value, size == 0 ? std::nullopt : std::optional{size}}};
    })
      .repartition("groups")
      .process<Gather>("gather", topology.map_store("latest", string, string, serde::json<Item>()),
                       topology.list_store("recent", string, string))
      .to("out", string, string);

  const auto rules = in.filter([](const Text&, const Text& value) { return value >= "c"; });
  auto remind =
      topology.processor<Remind>("remind", in.repartition("reminded").flow(),
                                 topology.key_value_store("rules", string, string),
                                 topology.timer_store("timers", string, string, Clock::watermark));
  remind.input(topology.broadcast("all-rules", rules.flow(), string, string), &Remind::on_rule);
  topology.sink("out", remind.output(), string, string);

  in.process<Pad>("pad", topology.key_value_store("padded", string, string))
      .to("out", string, string);
  return topology;
}

}  // namespace

int main(int argc, char** argv) { return weir::run_main(build, argc, argv); }
