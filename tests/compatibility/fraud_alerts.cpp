// Alerts when an account makes a large payment within a minute of a very small one.
#include <chrono>
#include <cstdint>
#include <string>

#include "weir/json.hpp"
#include "weir/weir.hpp"

namespace {

constexpr std::int64_t small_cents = 100;
constexpr weir::Duration suspicion_lasts = std::chrono::minutes{1};

struct Payment {
  std::int64_t cents = 0;
  weir::Timestamp at;
  static auto fields() { return weir::fields("cents", &Payment::cents, "at", &Payment::at); }
};

struct Alert {
  Payment small;
  Payment large;
  static auto fields() { return weir::fields("small", &Alert::small, "large", &Alert::large); }
};

class DetectFraud : public weir::Processor<std::string, Payment> {
 public:
  weir::Output<std::string, Alert> out;

  DetectFraud(weir::KeyValueStore<std::string, Payment> suspects,
              weir::TimerStore<std::string> timers, std::int64_t large_cents)
      : suspects_{suspects}, timers_{timers}, large_cents_{large_cents} {}

  void init(weir::Context&) override {
    timers_.on_timer(
        [this](const std::string& account, weir::Timestamp) { suspects_.erase(account); });
  }

  void process(const Record& record) override {
    const auto& account = record.key();
    const auto& payment = record.value();
    const auto small = suspects_.get(account);
    if (small && payment.at < small->at) return;

    if (payment.cents < small_cents) {
      if (small) timers_.cancel(account, small->at + suspicion_lasts);
      suspects_.put(account, payment);
      timers_.set(account, payment.at + suspicion_lasts);
    } else if (small && payment.cents >= large_cents_) {
      // A timer fires only after the record that passes it, which may be this one.
      if (payment.at < small->at + suspicion_lasts) out.forward(account, Alert{*small, payment});
    }
  }

 private:
  weir::KeyValueStore<std::string, Payment> suspects_;
  weir::TimerStore<std::string> timers_;
  std::int64_t large_cents_;
};

weir::Topology build(std::int64_t large_cents) {
  using namespace weir;
  Topology topology;
  auto payments = topology.source(
      "payments", serde::string, serde::json<Payment>(),
      {.time = [](const Record<std::string, Payment>& payment) { return payment.value().at; }});
  auto suspects = topology.key_value_store("suspects", serde::string, serde::json<Payment>());
  auto timers = topology.timer_store("expiries", serde::string, Clock::stream);
  auto node = topology.processor<DetectFraud>("detect", payments, suspects, timers, large_cents);
  topology.sink("alerts", node.output(), serde::string, serde::json<Alert>());
  return topology;
}

}  // namespace

int main(int argc, char** argv) {
  std::int64_t large_cents = 50'000;
  const weir::Option large{.name = "--large",
                           .value_name = "CENTS",
                           .help = "The least payment that counts as large (50000)",
                           .set = [&](const std::string& text) { large_cents = std::stoll(text); }};
  return weir::run_main([&] { return build(large_cents); }, argc, argv, {.options = {large}});
}
