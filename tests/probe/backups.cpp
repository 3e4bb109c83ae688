// Topologies for the tests of snapshots, exports and imports. Each reads "in", and writes to "out".

#include <atomic>

#include "weir/csv.hpp"
#include "weir/fluent.hpp"
#include "weir/json.hpp"

namespace {

using namespace std::chrono_literals;
using namespace weir;
using Text = std::string;
using Number = std::int64_t;

/// Keeps each payment in a map until its timer fires, and then passes it on.
class Settle final : public Processor<Text, Number> {
 public:
  static constexpr Duration max_disorder = 300ms;

  Output<Text, Number> out;

  Settle(MapStore<Text, Number, Number> open, ListStore<Text, Number> done,
         TimerStore<Text, Number> timers)
      : open_{open}, done_{done}, timers_{timers} {}

  void init(Context& /*context*/) override {
    timers_.on_timer([this](const Text& key, Timestamp, Number id) {
      out.forward(key, open_.at(key).get(id).value_or(-1'000'000'000));
      open_.at(key).erase(id);
      done_.at(key).push_back(id);
    });
  }
  void process(const Record& record) override {
    open_.at(record.key()).put(record.value(), record.value());
    // Each payment has a time of its own.
    timers_.set(record.key(), record.time() + 400ms, record.value());
  }

 private:
  MapStore<Text, Number, Number> open_;
  ListStore<Text, Number> done_;
  TimerStore<Text, Number> timers_;
};

/// Adds each value to its key's balance, and tells that.
class Add final : public Processor<Text, Number> {
 public:
  Output<Text, Number> out;

  Add(KeyValueStore<Text, Number> balances, Number factor) : balances_{balances}, factor_{factor} {}

  void process(const Record& record) override {
    balances_.update(record.key(), [&](Number& balance) {
      out.forward(record.key(), balance += factor_ * record.value());
    });
  }

 private:
  KeyValueStore<Text, Number> balances_;
  Number factor_;
};

/// Tells how long the key's text was, and stores the record's.
class Replace final : public Processor<Text, Text> {
 public:
  Output<Text, Text> out;

  explicit Replace(KeyValueStore<Text, Text> texts) : texts_{texts} {}

  void process(const Record& record) override {
    texts_.update(record.key(), [&](Text& text) {
      out.forward(record.key(), std::to_string(std::exchange(text, record.value()).size()));
    });
  }

 private:
  KeyValueStore<Text, Text> texts_;
};

struct Point {
  Number x = 0;
  Text name;
  static auto fields() { return weir::fields("x", &Point::x, "name", &Point::name); }
};

/// Changes the collections of the record's key, and tells what it found there and in the rest.
class Look final : public Processor<Text, Text> {
 public:
  static constexpr bool takes_any_order = true;

  Output<Text, Text> out;

  template <class... Others>
  Look(MapStore<Text, Text, Number> maps, ListStore<Text, Text> lists,
       TimerStore<Text, Text> timers, VersionedStore<Text, Text> versions,
       KeyValueStore<Text, Text> rules, const Others&... /*rest*/)
      : maps_{maps}, lists_{lists}, timers_{timers}, versions_{versions}, rules_{rules} {}

  void init(Context& /*context*/) override {
    timers_.on_timer([](const Text&, Timestamp, const Text&) {});
  }
  void process(const Record& record) override {
    const Text& key = record.key();
    if (record.value() == "clear") maps_.at(key).clear();
    lists_.at(key).push_back(record.value());
    out.forward(key,
                std::to_string(maps_.at(key).size()) + " " + std::to_string(lists_.at(key).size()) +
                    " " + std::to_string(timers_.pending(key).size()) + " " +
                    versions_.get(key).value_or("-") + " " + rules_.get("limit").value_or("-"));
  }
  void on_rule(const Record& rule) { rules_.put(rule.key(), rule.value()); }

 private:
  MapStore<Text, Text, Number> maps_;
  ListStore<Text, Text> lists_;
  TimerStore<Text, Text> timers_;
  VersionedStore<Text, Text> versions_;
  KeyValueStore<Text, Text> rules_;
};

struct Keep final : Processor<Text, Text> {
  template <class... Stores>
  explicit Keep(const Stores&... /*stores*/) {}
  void process(const Record& /*record*/) override {}
};

Number number_in(const Text& /*key*/, const Text& text) { return std::stoll(text); }
Text text_of(const Text& /*key*/, Number number) { return std::to_string(number); }

void wire_ledger(Topology& topology) {
  const auto names = stream(topology, "names", serde::string, serde::string).to_table("names");
  // Every third try fails, so that there are always calls under way.
  const auto ask = [tried = std::make_shared<std::atomic<int>>()](const Text&, Number id,
                                                                  const Reply<Number>& reply) {
    ++*tried % 3 == 0 ? reply.retry(Error{"busy"}) : reply.complete(id);
  };
  stream(topology, "in", serde::string, serde::string)
      .map_values(number_in)
      .select_key([](const Text&, Number id) { return "payee-" + std::to_string(id % 7); })
      .with_key_serde(serde::string)
      .with_value_serde(serde::int64)
      .repartition("payees")
      .process_values<Settle>(
          "settle", topology.map_store("open", serde::string, serde::int64, serde::int64),
          topology.list_store("done", serde::string, serde::int64),
          topology.timer_store("timers", serde::string, serde::int64, Clock::watermark))
      .with_key_serde(serde::string)
      .with_value_serde(serde::int64)
      .call<Number>("calls", ask, {.backoff = 50ms, .max_backoff = 50ms})
      .select_key([](const Text&, Number id) { return "bank-" + std::to_string(id % 5); })
      .with_key_serde(serde::string)
      .repartition("banks")
      .group_by_key()
      .reduce("totals", [](Number sum, Number id) { return sum + id; })
      .join(
          "named", names, [](const Text&, Number total) { return std::to_string(total % 3); },
          [](Number total, const Text& name) { return name + " " + std::to_string(total); },
          serde::string)
      .to("out", serde::string, serde::string);
}

void wire_kinds(Topology& topology) {
  const auto& text = serde::string;
  const auto in = topology.source("in", text, text);
  const auto rules = topology.key_value_store("rules", text, text);
  // The first processor that has a store need not be the one that fills it.
  topology.processor<Keep>("reader", in, rules);
  const auto look =
      topology
          .processor<Look>(
              "look", in, topology.map_store("maps", text, text, serde::int64),
              topology.list_store("lists", text, text),
              topology.timer_store("timers", text, text, Clock::wall),
              topology.versioned_store("versions", text, text, 24h), rules,
              topology.key_value_store("texts", text, text),
              topology.window_store("windows", text, serde::float64, {1s, 24h}),
              topology.window_store("duplicates", text, text, {1s, 24h, true}),
              topology.session_store("sessions", text, serde::boolean, 24h),
              topology.key_value_store("headers", text, serde::with_headers(serde::int32)),
              topology.key_value_store("windowed", serde::windowed(text, 1s), serde::csv<Point>()))
          .input(topology.broadcast("all", topology.source("rules", text, text)), &Look::on_rule);
  topology.sink("out", look.output(), text, text);
  topology.processor<Keep>(
      "keep", in, topology.global_store("names", "names", text, text),
      topology.key_value_store("points", serde::json<Point>(), serde::json<Point>()),
      topology.key_value_store("bytes", serde::bytes, serde::uuid),
      topology.key_value_store("ordered", serde::ordered<Text, Number>(), serde::int16),
      topology.map_store("ranks", text, serde::ordered<Number>(), serde::int64));
}

Topology build(const Text& name) {
  Topology topology;
  if (name == "ledger") {
    wire_ledger(topology);
  } else if (name == "kinds") {
    wire_kinds(topology);
  } else if (name == "texts") {
    stream(topology, "in", serde::string, serde::string)
        .process_values<Replace>("replace",
                                 topology.key_value_store("texts", serde::string, serde::string))
        .to("out", serde::string, serde::string);
  } else {
    const auto store = name == "renamed" ? "accounts" : "balances";
    stream(topology, "in", serde::string, serde::string)
        .map_values(number_in)
        .process_values<Add>("add", topology.key_value_store(store, serde::string, serde::int64),
                             name == "faulty" ? 100 : 1)
        .map_values(text_of)
        .to("out", serde::string, serde::string);
  }
  return topology;
}

}  // namespace

int main(int argc, char** argv) {
  Text name;
  const Option option{"--topology", "NAME", "ledger, kinds, texts, balances, faulty or renamed",
                      [&](const Text& text) { name = text; }};
  return run_main([&] { return build(name); }, argc, argv, {.options = {option}});
}
