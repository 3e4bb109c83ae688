// Raises an alert when a card makes several small payments and then a large one, and another if its
// owner does not confirm that one in time. Payments and confirmations are keyed by card. What
// counts as small or large comes from a control topic, keyed by the rule's name.

#include "weir/json.hpp"
#include "weir/weir.hpp"

using namespace std::chrono_literals;
using namespace weir;

constexpr Duration memory = 10min;
constexpr Duration time_to_confirm = 5min;

struct Rule {
  Timestamp at;
  std::int64_t small = 0;  // At most this many cents,
  std::int64_t times = 0;  // this often in a row,
  std::int64_t large = 0;  // and then at least this many.
  static auto fields() {
    return weir::fields("at", &Rule::at, "small", &Rule::small, "times", &Rule::times, "large",
                        &Rule::large);
  }
};

struct Payment {
  Timestamp at;
  std::int64_t cents = 0;
  static auto fields() { return weir::fields("at", &Payment::at, "cents", &Payment::cents); }
};

struct Confirmation {
  Timestamp at;
  static auto fields() { return weir::fields("at", &Confirmation::at); }
};

struct Alert {
  Timestamp at;
  std::string why;
  static auto fields() { return weir::fields("at", &Alert::at, "why", &Alert::why); }
};

/// Rules, payments, confirmations and deadlines reach it in one order of time.
class Detect final : public Processor<std::string, Payment> {
 public:
  Output<std::string, Alert> out;

  Detect(KeyValueStore<std::string, Rule> rules, ListStore<std::string, Payment> recent,
         TimerStore<std::string> deadlines)
      : rules_{rules}, recent_{recent}, deadlines_{deadlines} {}

  void init(Context& /*context*/) override {
    deadlines_.on_timer([this](const std::string& card, Timestamp time) {
      out.forward(card, {time, "not confirmed"});
    });
  }
  void process(const Record& payment) override {
    auto recent = recent_.at(payment.key());
    for (const auto& [name, rule] : rules_.all()) {
      if (payment.value().cents < rule.large || !ends_with_small_ones(recent, rule)) continue;
      out.forward(payment.key(), {payment.time(), name});
      deadlines_.set(payment.key(), payment.time() + time_to_confirm);
    }
    recent.push_back(payment.value());
  }
  void on_rule(const weir::Record<std::string, Rule>& rule) {
    rules_.put(rule.key(), rule.value());
  }
  void on_confirmation(const weir::Record<std::string, Confirmation>& record) {
    for (const Timestamp deadline : deadlines_.pending(record.key()))
      deadlines_.cancel(record.key(), deadline);
  }

 private:
  static bool ends_with_small_ones(const StoredList<Payment>& recent, const Rule& rule) {
    std::int64_t run = 0;
    for (const auto& [position, earlier] : recent.all(ScanOrder::descending)) {
      if (earlier.cents > rule.small || ++run >= rule.times) break;
    }
    return run >= rule.times;
  }

  KeyValueStore<std::string, Rule> rules_;
  ListStore<std::string, Payment> recent_;
  TimerStore<std::string> deadlines_;
};

template <class Event>
auto source(Topology& topology, const std::string& topic) {
  return topology.source(topic, serde::string, serde::json<Event>(),
                         {.time = [](const auto& record) { return record.value().at; }});
}

int main(int argc, char** argv) {
  Topology topology;
  auto detect = topology.processor<Detect>(
      "detect", source<Payment>(topology, "payments"),
      topology.key_value_store("rules", serde::string, serde::json<Rule>()),
      topology.list_store("recent", serde::string, serde::json<Payment>(),
                          {.time_to_live = memory}),
      topology.timer_store("deadlines", serde::string, Clock::watermark));
  detect.input(topology.broadcast("all-rules", source<Rule>(topology, "rules")), &Detect::on_rule);
  detect.input(source<Confirmation>(topology, "confirmations"), &Detect::on_confirmation);
  topology.sink("alerts", detect.output(), serde::string, serde::json<Alert>());
  return run_main(topology, argc, argv, {.settings = {{"idle.advance.ms", "60000"}}});
}
