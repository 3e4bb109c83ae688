// Keeps an order book for each symbol, and tells its best prices whenever they change. The input is
// keyed by symbol, and each record gives the size that is now offered at one price.

#include "weir/json.hpp"
#include "weir/weir.hpp"

using namespace weir;

enum class Side { bid, ask };

template <>
struct weir::Mapping<Side> {
  static auto names() { return weir::fields("bid", Side::bid, "ask", Side::ask); }
};

struct Level {
  Side side = Side::bid;
  std::int64_t cents = 0;
  std::int64_t size = 0;  // 0 takes the price out of the book.
  static auto fields() {
    return weir::fields("side", &Level::side, "cents", &Level::cents, "size", &Level::size);
  }
};

struct Best {
  std::optional<std::int64_t> bid, ask;
  static auto fields() { return weir::fields("bid", &Best::bid, "ask", &Best::ask); }
  friend bool operator==(const Best&, const Best&) = default;
};

/// For each symbol, the size at each price.
using Levels = MapStore<std::string, std::int64_t, std::int64_t>;

class KeepBook final : public Processor<std::string, Level> {
 public:
  Output<std::string, Best> out;

  KeepBook(Levels bids, Levels asks) : bids_{bids}, asks_{asks} {}

  void process(const Record& record) override {
    const Level& level = record.value();
    const Best before = best_of(record.key());
    auto side = (level.side == Side::bid ? bids_ : asks_).at(record.key());
    if (level.size > 0) {
      side.put(level.cents, level.size);
    } else {
      side.erase(level.cents);
    }
    if (const Best now = best_of(record.key()); now != before) out.forward(record.key(), now);
  }

 private:
  [[nodiscard]] Best best_of(const std::string& symbol) const {
    Best best;
    if (const auto highest = bids_.at(symbol).last()) best.bid = highest->first;
    if (const auto lowest = asks_.at(symbol).first()) best.ask = lowest->first;
    return best;
  }

  Levels bids_;
  Levels asks_;
};

int main(int argc, char** argv) {
  Topology topology;
  const auto side = [&](const std::string& name) {
    return topology.map_store(name, serde::string, serde::ordered<std::int64_t>(), serde::int64);
  };
  const auto levels = topology.source("levels", serde::string, serde::json<Level>());
  const auto books = topology.processor<KeepBook>("books", levels, side("bids"), side("asks"));
  topology.sink("best-prices", books.output(), serde::string, serde::json<Best>());
  return run_main(topology, argc, argv);
}
