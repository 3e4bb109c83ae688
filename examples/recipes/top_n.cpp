// The three products of each category that took the most money in each hour.

#include "weir/fluent.hpp"
#include "weir/json.hpp"

using namespace std::chrono_literals;
using namespace weir;

constexpr std::size_t places = 3;
constexpr Tumbling hours{.size = 1h, .grace = 5min};

/// Its key is the product.
struct Sale {
  std::string category;
  std::int64_t cents = 0;
  Timestamp at;
  static auto fields() {
    return weir::fields("category", &Sale::category, "cents", &Sale::cents, "at", &Sale::at);
  }
};

struct Revenue {
  std::string product, category;
  std::int64_t cents = 0;
  static auto fields() {
    return weir::fields("product", &Revenue::product, "category", &Revenue::category, "cents",
                        &Revenue::cents);
  }
};

void add_sale(Revenue& revenue, const std::string& product, const Sale& sale) {
  revenue = {product, sale.category, revenue.cents + sale.cents};
}

/// The name settles a tie. Otherwise the order of arrival would, and that differs between runs.
bool ranks_higher(const Revenue& a, const Revenue& b) {
  return a.cents != b.cents ? a.cents > b.cents : a.product < b.product;
}

Topology build() {
  Topology topology;
  // `top` ranks records and takes none back, so it must get each total once, when that is final.
  const auto revenues = stream(topology, "sales", serde::string, serde::json<Sale>(),
                               {.time = [](const auto& sale) { return sale.value().at; }})
                            .group_by_key()
                            .windowed_by(hours)
                            .aggregate("revenues", serde::json<Revenue>(), {.add = add_sale},
                                       {.emit = Emit::on_close});
  revenues.late().to("late-sales", serde::string, serde::json<Sale>());

  // A total has the time of its latest sale, so it falls into the same hour again.
  revenues.to_stream()
      .map([](const Windowed<std::string>&, const std::optional<Revenue>& revenue) {
        return std::pair{revenue->category, *revenue};
      })
      .with_value_serde(serde::json<Revenue>())
      .group_by_key()
      .windowed_by(hours)
      .top("ranking", places, ranks_higher, {.emit = Emit::on_close})
      .to("best-sellers", serde::windowed(serde::string, hours.size),
          serde::json<std::vector<Revenue>>());
  return topology;
}

int main(int argc, char** argv) { return run_main(build, argc, argv); }
