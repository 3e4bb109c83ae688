// Topologies with collections, broadcasts, large values and many windows. Each reads "in", and
// writes to "out".

#include <set>
#include <sstream>

#include "weir/fluent.hpp"
#include "weir/http.hpp"
#include "weir/json.hpp"

namespace {

using namespace std::chrono_literals;
using namespace weir;
using Text = std::string;
using Number = std::int64_t;

/// A record's value is a verb and up to two numbers.
struct Command {
  explicit Command(const Text& text) { std::istringstream{text} >> verb >> first >> second; }

  Text verb;
  Number first = 0;
  Number second = 0;
};

/// Obeys each command, and tells the sizes and the ends of the key's map and list.
class Collect final : public Processor<Text, Text> {
 public:
  Output<Text, Text> out;

  Collect(MapStore<Text, Number, Number> maps, ListStore<Text, Number> lists)
      : maps_{maps}, lists_{lists} {}

  void process(const Record& record) override {
    const Command command{record.value()};
    auto map = maps_.at(record.key());
    auto list = lists_.at(record.key());
    if (command.verb == "put") map.put(command.first, command.second);
    if (command.verb == "erase") map.erase(command.first);
    if (command.verb == "push") list.push_back(command.first);
    if (command.verb == "pop") list.pop_front();
    for (Number at = command.first; command.verb == "fill" && at < command.second; ++at) {
      map.put(at, at);
      list.push_back(at);
    }
    if (command.verb == "clear" || command.verb == "fail") {
      map.clear();
      list.clear();
    }
    if (command.verb == "fail") throw Error{"poison"};
    const std::pair<Number, Number> none{0, 0};
    std::ostringstream text;
    text << map.size() << ' ' << map.first().value_or(none).first << ' '
         << map.last().value_or(none).second << ' ' << list.size() << ' '
         << list.front().value_or(0) << ' ' << list.back().value_or(0);
    out.forward(record.key(), text.str());
  }

 private:
  MapStore<Text, Number, Number> maps_;
  ListStore<Text, Number> lists_;
};

/// Tells the size of the key's value, and then gives it the size that is asked for.
class Resize final : public Processor<Text, Text> {
 public:
  Output<Text, Text> out;

  explicit Resize(KeyValueStore<Text, Text> values) : values_{values} {}

  void process(const Record& record) override {
    values_.update(record.key(), [&](Text& value) {
      const auto pattern = [](std::size_t size) {
        Text bytes(size, ' ');
        for (std::size_t at = 0; at < size; ++at) bytes[at] = static_cast<char>((at + size) % 251);
        return bytes;
      };
      out.forward(record.key(),
                  value == pattern(value.size()) ? std::to_string(value.size()) : "wrong");
      value = pattern(std::stoul(record.value()));
    });
  }

 private:
  KeyValueStore<Text, Text> values_;
};

/// Adds each value to its key's set, and tells the size of that. "fail" fails after its addition.
class Gather final : public Processor<Text, Text> {
 public:
  Output<Text, Text> out;

  explicit Gather(KeyValueStore<Text, std::set<Text>> sets) : sets_{sets} {}

  void process(const Record& record) override {
    sets_.update(record.key(), [&](std::set<Text>& set) {
      set.insert(record.value());
      out.forward(record.key(), std::to_string(set.size()));
    });
    if (record.value().starts_with("fail")) throw Error{"poison"};
  }

 private:
  KeyValueStore<Text, std::set<Text>> sets_;
};

/// Gives each record its key's count, and the sum of the rules from "rules".
class Judge final : public Processor<Text, Text> {
 public:
  Output<Text, Text> out;

  Judge(KeyValueStore<Text, Number> rules, KeyValueStore<Text, Number> counts)
      : rules_{rules}, counts_{counts} {}

  void process(const Record& record) override {
    Number sum = 0;
    for (const auto& [name, number] : rules_.all()) sum += number;
    counts_.update(record.key(), [&](Number& count) {
      out.forward(record.key(), std::to_string(++count) + " " + std::to_string(sum));
    });
  }
  void on_rule(const Record& rule) { rules_.put(rule.key(), std::stoll(rule.value())); }

 private:
  KeyValueStore<Text, Number> rules_;
  KeyValueStore<Text, Number> counts_;
};

Flow<Text, Text> count_in(Topology& topology, auto windows) {
  return stream(topology, "in", serde::string, serde::string)
      .group_by_key()
      .windowed_by(windows)
      .count("counts", {.emit = Emit::on_close})
      .to_stream()
      .map([](const Windowed<Text>& key, const std::optional<Number>& count) {
        return std::pair{key.key, std::to_string(count.value_or(0))};
      })
      .flow();
}

Flow<Text, Text> wire(Topology& topology, const Text& name) {
  if (name == "tumbling") return count_in(topology, Tumbling{1h, 0s});
  if (name == "hopping") return count_in(topology, Hopping{1000s, 1s, 0s});
  const auto in = topology.source("in", serde::string, serde::string);
  if (name == "collections") {
    const StoreOptions options{.queryable = true};
    return topology
        .processor<Collect>(
            "collect", in,
            topology.map_store("maps", serde::string, serde::int64, serde::int64, options),
            topology.list_store("lists", serde::string, serde::int64, options))
        .output();
  }
  if (name == "large") {
    return topology
        .processor<Resize>("resize", in,
                           topology.key_value_store("values", serde::string, serde::string))
        .output();
  }
  if (name == "sets") {
    return topology
        .processor<Gather>(
            "gather", in,
            topology.key_value_store("sets", serde::string, serde::json<std::set<Text>>()))
        .output();
  }
  if (name != "rules") throw UsageError{"there is no topology " + name};
  return topology
      .processor<Judge>("judge", in, topology.key_value_store("rules", serde::string, serde::int64),
                        topology.key_value_store("counts", serde::string, serde::int64))
      .input(topology.broadcast("all", topology.source("rules", serde::string, serde::string)),
             &Judge::on_rule)
      .output();
}

}  // namespace

int main(int argc, char** argv) {
  Text name;
  const auto build = [&] {
    Topology topology;
    topology.sink("out", wire(topology, name), serde::string, serde::string);
    return topology;
  };
  const Option option{.name = "--topology",
                      .value_name = "NAME",
                      .help = "Which to run",
                      .set = [&](const Text& text) { name = text; }};
  return run_main(build, argc, argv, {.options = {option}, .service = serve_http});
}
