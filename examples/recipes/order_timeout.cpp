// Cancels each order that is not paid within 15 minutes. Both inputs are keyed by the order's id.

#include "weir/json.hpp"
#include "weir/weir.hpp"

using namespace std::chrono_literals;
using namespace weir;

constexpr Duration time_to_pay = 15min;

/// What an order asks for, or what a payment gives.
struct Amount {
  Timestamp at;
  std::int64_t cents = 0;
  static auto fields() { return weir::fields("at", &Amount::at, "cents", &Amount::cents); }
};

/// Its timers go by the watermark, so orders, payments and deadlines reach it in order of time.
class Settle final : public Processor<std::string, Amount> {
 public:
  static constexpr Duration max_disorder = 1min;  // Within one partition.

  Output<std::string, Amount> cancelled, to_review;

  Settle(KeyValueStore<std::string, Amount> unpaid, TimerStore<std::string> deadlines)
      : unpaid_{unpaid}, deadlines_{deadlines} {}

  void init(Context& /*context*/) override {
    deadlines_.on_timer([this](const std::string& id, Timestamp) {
      if (const auto order = unpaid_.get(id)) cancelled.forward(id, *order);
      unpaid_.erase(id);
    });
  }
  void process(const Record& order) override {
    unpaid_.put(order.key(), order.value());
    // A timer comes before the records of its own time, which are still in time here.
    deadlines_.reset(order.key(), order.time() + time_to_pay + 1ms);
  }
  void on_payment(const Record& payment) {
    const auto order = unpaid_.get(payment.key());
    if (order && order->cents == payment.value().cents) {
      unpaid_.erase(payment.key());
    } else {
      to_review.forward(payment.key(), payment.value());  // Money has moved, so someone must know.
    }
  }

 private:
  KeyValueStore<std::string, Amount> unpaid_;
  TimerStore<std::string> deadlines_;
};

int main(int argc, char** argv) {
  Topology topology;
  const auto amounts = serde::json<Amount>();
  const auto source = [&](const std::string& topic) {
    return topology.source(topic, serde::string, amounts,
                           {.time = [](const auto& record) { return record.value().at; }});
  };
  const auto unpaid = topology.key_value_store("unpaid", serde::string, amounts);
  const auto deadlines = topology.timer_store("deadlines", serde::string, Clock::watermark);
  auto settle = topology.processor<Settle>("settle", source("orders"), unpaid, deadlines);
  settle.input(source("payments"), &Settle::on_payment);
  topology.sink("cancelled-orders", settle.output(&Settle::cancelled), serde::string, amounts);
  topology.sink("payments-to-review", settle.output(&Settle::to_review), serde::string, amounts);
  // Time moves only with records. Without `idle.advance.ms`, a quiet shop would cancel nothing.
  return run_main(topology, argc, argv, {.settings = {{"idle.advance.ms", "60000"}}});
}
