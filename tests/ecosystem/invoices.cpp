// Joins the orders and customers that Debezium captures, into the table `invoices`.

#include "weir/debezium.hpp"
#include "weir/fluent.hpp"
#include "weir/sql.hpp"

namespace {

using namespace weir;

struct Customer {
  std::string name;
  std::chrono::sys_days born;
  static auto fields() { return weir::fields("name", &Customer::name, "born", &Customer::born); }
};

struct Order {
  std::optional<std::int64_t> customer;
  Decimal amount, rate;
  Timestamp placed, paid;
  std::chrono::microseconds slot{};
  static auto fields() {
    return weir::fields("customer", &Order::customer, "amount", &Order::amount, "rate",
                        &Order::rate, "placed",
                        since_epoch<std::chrono::microseconds>(&Order::placed), "paid",
                        &Order::paid, "slot", counted_in<std::chrono::microseconds>(&Order::slot));
  }
};

struct Invoice : Order, Customer {
  static auto fields() { return std::tuple_cat(Order::fields(), Customer::fields()); }
};

SqlRow row_of(std::int64_t id, const std::optional<Invoice>& invoice) {
  const Invoice row = invoice.value_or(Invoice{});
  return {{id, row.name, Timestamp{row.born}, row.amount.text, row.rate.text, row.placed, row.paid,
           row.slot.count()},
          !invoice};
}

Topology build(const std::string& prefix, const std::string& database) {
  Topology topology;
  const auto ids = serde::debezium_key<std::int64_t>();
  const auto customers =
      table(topology, "customers", prefix + ".public.customers", ids, serde::debezium<Customer>());
  // With a schema, the wrong scale here would not count.
  const DebeziumOptions options{.decimal_scales = {{"amount", prefix == "bare" ? 2 : 5}}};
  table(topology, "orders", prefix + ".public.orders", ids, serde::debezium<Order>(options))
      .join(
          "invoices", customers, [](std::int64_t, const Order& order) { return order.customer; },
          [](const Order& order, const Customer& customer) { return Invoice{order, customer}; },
          serde::json<Invoice>())
      .to_stream()
      .process<SqlSink<std::int64_t, std::optional<Invoice>>>(
          "to-sql",
          SqlTable{.database = database,
                   .name = prefix + "_invoices",
                   .columns = {"id", "name", "born", "amount", "rate", "placed", "paid", "slot"},
                   .key = {"id"}},
          row_of);
  return topology;
}

}  // namespace

int main(int argc, char** argv) {
  std::string prefix;
  std::string database;
  const auto set = [](std::string& target) {
    return [&](const std::string& text) { target = text; };
  };
  return run_main([&] { return build(prefix, database); }, argc, argv,
                  {.options = {{"--prefix", "TEXT", "", set(prefix)},
                               {"--database", "URI", "", set(database)}}});
}
