// Enriches orders from a global table of products, and sets aside those of unknown products.
#include <cstdint>
#include <string>

#include "weir/json.hpp"
#include "weir/weir.hpp"

namespace {

struct Product {
  std::string name;
  std::int64_t cents = 0;
  static auto fields() { return weir::fields("name", &Product::name, "cents", &Product::cents); }
};

struct Order {
  std::string product;
  std::int64_t quantity = 0;
  static auto fields() {
    return weir::fields("product", &Order::product, "quantity", &Order::quantity);
  }
};

struct PricedOrder {
  std::string name;
  std::int64_t total = 0;
  static auto fields() {
    return weir::fields("name", &PricedOrder::name, "total", &PricedOrder::total);
  }
};

class Enrich : public weir::Processor<std::string, Order> {
 public:
  weir::Output<std::string, PricedOrder> out;
  weir::Output<std::string, Order> unknown;

  explicit Enrich(weir::ReadOnlyStore<std::string, Product> products) : products_{products} {}

  void process(const Record& record) override {
    const auto& order = record.value();
    if (const auto product = products_.get(order.product)) {
      out.forward(record.key(), PricedOrder{product->name, product->cents * order.quantity});
    } else {
      unknown.forward(record.key(), order);
    }
  }

 private:
  weir::ReadOnlyStore<std::string, Product> products_;
};

}  // namespace

int main(int argc, char** argv) {
  namespace serde = weir::serde;
  weir::Topology topology;
  auto products =
      topology.global_store("catalog", "products", serde::string, serde::json<Product>());
  auto orders = topology.source("orders", serde::string, serde::json<Order>());
  auto node = topology.processor<Enrich>("enrich", orders, products);
  topology.sink("priced-orders", node.output(), serde::string, serde::json<PricedOrder>());
  topology.sink("unknown-orders", node.output(&Enrich::unknown), serde::string,
                serde::json<Order>());
  return weir::run_main(topology, argc, argv);
}
