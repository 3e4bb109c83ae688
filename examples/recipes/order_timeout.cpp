// Cancels each order that is not paid within 15 minutes. Both inputs are keyed by the order's id.

#include "weir/json.hpp"
#include "weir/weir.hpp"

using namespace std::chrono_literals;
using namespace weir;

constexpr Duration time_to_pay = 15min;
constexpr Duration grace = 1min;  // How far out of order a record may arrive.

/// What an order asks for, or what a payment gives.
struct Amount {
  Timestamp at;
  std::int64_t cents = 0;
  static auto fields() { return weir::fields("at", &Amount::at, "cents", &Amount::cents); }
};

/// The topics are not in step, so a payment may be here before its order.
struct Sale {
  std::optional<Amount> order;
  std::vector<Amount> payments;
  static auto fields() { return weir::fields("order", &Sale::order, "payments", &Sale::payments); }
};

class Settle final : public Processor<std::string, Amount> {
 public:
  Output<std::string, Amount> cancelled, to_review;

  Settle(KeyValueStore<std::string, Sale> sales, TimerStore<std::string> deadlines)
      : sales_{sales}, deadlines_{deadlines} {}

  void init(Context& /*context*/) override {
    deadlines_.on_timer([this](const std::string& id, Timestamp) { settle(id); });
  }
  void process(const Record& order) override {
    sales_.update(order.key(), [&](Sale& sale) { sale.order = order.value(); });
    deadlines_.reset(order.key(), order.time() + time_to_pay + grace);
  }
  void on_payment(const Record& payment) {
    // With no sale open, its order is either still to come or settled already.
    if (!sales_.contains(payment.key())) deadlines_.reset(payment.key(), payment.time() + grace);
    sales_.update(payment.key(), [&](Sale& sale) { sale.payments.push_back(payment.value()); });
  }

 private:
  /// Goes by the events' own times, and not by when they came, so that a replay decides the same.
  void settle(const std::string& id) {
    auto [unpaid, payments] = sales_.get(id).value();
    sales_.erase(id);
    for (const Amount& payment : payments) {
      if (unpaid && payment.cents == unpaid->cents && payment.at <= unpaid->at + time_to_pay) {
        unpaid.reset();
      } else {
        to_review.forward(id, payment);  // Money has moved, so someone must hear of it.
      }
    }
    if (unpaid) cancelled.forward(id, *unpaid);
  }

  KeyValueStore<std::string, Sale> sales_;
  TimerStore<std::string> deadlines_;
};

int main(int argc, char** argv) {
  Topology topology;
  const auto amounts = serde::json<Amount>();
  const auto source = [&](const std::string& topic) {
    return topology.source(topic, serde::string, amounts,
                           {.time = [](const auto& record) { return record.value().at; }});
  };
  const auto sales = topology.key_value_store("sales", serde::string, serde::json<Sale>());
  // The watermark waits for the slower topic, so a backlog of payments cancels nothing.
  const auto deadlines = topology.timer_store("deadlines", serde::string, Clock::watermark);
  auto settle = topology.processor<Settle>("settle", source("orders"), sales, deadlines);
  settle.input(source("payments"), &Settle::on_payment);
  topology.sink("cancelled-orders", settle.output(&Settle::cancelled), serde::string, amounts);
  topology.sink("payments-to-review", settle.output(&Settle::to_review), serde::string, amounts);
  // Time moves only with records. Without `idle.advance.ms`, a quiet shop would cancel nothing.
  return run_main(topology, argc, argv, {.settings = {{"idle.advance.ms", "60000"}}});
}
