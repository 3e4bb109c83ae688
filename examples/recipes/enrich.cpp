// Adds to each order what an HTTP service knows of its customer. The client is cpp-httplib.

#include <httplib.h>

#include <csignal>

#include "weir/fluent.hpp"
#include "weir/json.hpp"

using namespace std::chrono_literals;
using namespace weir;

constexpr std::size_t calls_at_once = 16;

struct Customer {
  std::string name, tier;
  static auto fields() { return weir::fields("name", &Customer::name, "tier", &Customer::tier); }
};

struct Order {
  std::int64_t customer_id = 0;
  Decimal total;
  std::optional<Customer> customer;
  static auto fields() {
    return weir::fields("customerId", &Order::customer_id, "total", &Order::total, "customer",
                        &Order::customer);
  }
};

/// A GET is safe to repeat, as it must be: after a restart, each order with no result asks again.
void add_customer(const std::string& service, Order order, const Reply<Order>& reply) try {
  if (!reply.is_awaited()) return;  // It has timed out in the queue, or its task has gone.
  httplib::Client client{service};
  client.set_connection_timeout(5s);
  const auto answer = client.Get("/customers/" + std::to_string(order.customer_id));
  // No error policy skips a record for an EnvironmentError, so an outage costs no order.
  if (!answer) return reply.retry(EnvironmentError{"the customer service does not answer"});
  if (answer->status == 200) {
    order.customer = Serde{serde::json<Customer>()}.from_bytes(answer->body);
  } else if (answer->status != 404) {  // An unknown customer's order is still an order.
    return reply.retry(
        EnvironmentError{"the customer service gives status " + std::to_string(answer->status)});
  }
  reply.complete(std::move(order));
} catch (...) {
  reply.fail(std::current_exception());  // This thread is not Weir's, so nothing else catches it.
}

/// The client blocks, and a task must not.
struct Threads {
  httplib::ThreadPool pool{calls_at_once};
  ~Threads() { pool.shutdown(); }
};

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);  // Or the client would end the process on a broken connection.
  std::string service = "http://localhost:8080";
  const auto ask = [&](const std::string&, const Order& order, const Reply<Order>& reply) {
    static Threads threads;  // Not sooner, since `run_main` must come before any thread.
    threads.pool.enqueue([service, order, reply] { add_customer(service, order, reply); });
  };

  Topology topology;
  stream(topology, "orders", serde::string, serde::json<Order>())
      .call<Order>("customer-calls", ask, {.max_in_flight = calls_at_once})
      .to("enriched-orders", serde::string, serde::json<Order>());

  const auto set_service = [&](const std::string& url) { service = url; };
  return run_main(topology, argc, argv,
                  {.options = {{"--service", "URL", "The scheme, host and port", set_service}}});
}
