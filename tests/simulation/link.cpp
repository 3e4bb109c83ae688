#include "link.hpp"

namespace weir::simulation {
namespace {

struct Exchange {
  Host& client;
  Host& broker;
  std::function<bool()> serve;
  std::function<void(bool)> then;
  Span pause = 1ms;
};

void report_loss(const std::shared_ptr<Exchange>& exchange) {
  if (exchange->client.is_dead) return;
  scheduler().after(scheduler().between(50ms, 400ms), exchange->client, [exchange] {
    if (!exchange->client.is_dead) exchange->then(false);
  });
}

void serve_exchange(const std::shared_ptr<Exchange>& exchange) {
  if (!exchange->serve()) {
    if (exchange->pause > 200ms) return report_loss(exchange);
    exchange->pause += exchange->pause / 2;
    return scheduler().after(exchange->pause, exchange->broker,
                             [exchange] { serve_exchange(exchange); });
  }
  const auto time = travel_time(exchange->client);
  if (!time) {
    if (!exchange->client.is_dead) scheduler().log(exchange->client, "a reply is lost");
    return report_loss(exchange);
  }
  scheduler().after(*time, exchange->client, [exchange] {
    exchange->client.step();
    if (!exchange->client.is_dead) exchange->then(true);
  });
}

}  // namespace

std::optional<Span> travel_time(const Host& host) {
  Scheduler& time = scheduler();
  if (host.is_dead || time.now() < host.cut_off_until) return std::nullopt;
  if (time.now() < host.unreliable_until && time.percent(25)) {
    if (time.percent(70)) return std::nullopt;
    return time.between(0ms, host.unreliable_until - time.now());
  }
  return time.between(100us, 2ms);
}

void Link::exchange(std::function<bool()> serve, std::function<void(bool)> then) {
  client_.step();
  const auto exchange =
      std::make_shared<Exchange>(Exchange{client_, broker_, std::move(serve), std::move(then)});
  const auto time = travel_time(client_);
  if (!time) return report_loss(exchange);
  last_arrival_ = std::max(last_arrival_, scheduler().now() + *time);
  scheduler().at(last_arrival_, broker_, [exchange] { serve_exchange(exchange); });
}

void Link::check_in_time(std::string_view action, Instant deadline) const {
  if (client_.is_dead) throw detail::broker::PermanentError{"the process is dead"};
  if (scheduler().now() >= deadline)
    throw detail::broker::KafkaError{fmt::format("cannot {}: timed out", action), true};
}

}  // namespace weir::simulation
