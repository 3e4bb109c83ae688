// Keeps each order joined with its customer, as Debezium reports changes to the two tables:
//
//     SELECT ... FROM orders JOIN customers ON customers.id = orders.customer_id

#include "weir/debezium.hpp"
#include "weir/fluent.hpp"

using namespace weir;

// A row names only the columns that are needed, so the tables may gain others.

struct Customer {
  std::string name;
  static auto fields() { return weir::fields("name", &Customer::name); }
};

struct Order {
  std::optional<std::int64_t> customer_id;  // The column may be NULL, which joins with nothing.
  Decimal total;
  static auto fields() {
    return weir::fields("customer_id", &Order::customer_id, "total", &Order::total);
  }
};

struct Invoice {
  std::string customer;
  Decimal total;
  static auto fields() {
    return weir::fields("customer", &Invoice::customer, "total", &Invoice::total);
  }
};

int main(int argc, char** argv) {
  const auto ids = serde::debezium_key<std::int64_t>();
  // A NUMERIC(10, 2) comes as bytes. In an event with no schema, nothing says where its point is.
  const auto order_rows = serde::debezium<Order>({.decimal_scales = {{"total", 2}}});

  Topology topology;
  const auto customers =
      table(topology, "customers", "shop.public.customers", ids, serde::debezium<Customer>());
  const auto orders = table(topology, "orders", "shop.public.orders", ids, order_rows);

  const auto customer_of = [](std::int64_t, const Order& order) { return order.customer_id; };
  const auto invoice_of = [](const Order& order, const Customer& customer) {
    return Invoice{customer.name, order.total};
  };
  // A change on either side writes the invoice again, and a delete writes null. So it does not
  // matter which topic is ahead, and at-least-once will do: a repeat ends in the same rows.
  orders.join("invoices", customers, customer_of, invoice_of, serde::json<Invoice>())
      .to("invoices", serde::json<std::int64_t>(), serde::json<Invoice>());

  return run_main(topology, argc, argv);
}
