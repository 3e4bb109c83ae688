#include "trade_bars.hpp"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <cmath>

#include "trade_bars.pb.h"
#include "weir/fluent.hpp"

namespace trade_bars {
namespace {

using namespace weir;
using google::protobuf::util::TimeUtil;

google::protobuf::Timestamp to_message(Timestamp time) {
  return TimeUtil::MillisecondsToTimestamp(time.time_since_epoch().count());
}

/// Refuses a trade that would spoil its bar, so that the error policy deals with it.
struct CheckedTrades {
  using Value = Trade;

  void decode(std::string_view bytes, Trade& trade, const SerdeContext& context) const {
    trade = inner.from_bytes(bytes, context);
    if (trade.symbol().empty()) throw SerdeError{"the trade has no symbol"};
    if (!trade.has_time() ||
        std::abs(trade.time().seconds() / 2) > TimeUtil::kTimestampMaxSeconds / 2) {
      throw SerdeError{"the trade has no valid time"};
    }
    if (!std::isfinite(trade.price() + trade.quantity()))
      throw SerdeError{"a number is not finite"};
  }
  void encode(const Trade& trade, std::string& out, const SerdeContext& context) const {
    out += inner.to_bytes(trade, context).value_or("");
  }
  static Trade parse(std::string_view json) { return serde::protobuf<Trade>().parse(json); }

  Serde<Trade> inner;
};

/// Open and close go by the trades' own times, in whatever order they arrive.
void add_trade(Bar& bar, const std::string& /*symbol*/, const Trade& trade) {
  const bool is_first = bar.trades() == 0;
  if (is_first || trade.time() < bar.first_trade()) {
    bar.set_open(trade.price());
    *bar.mutable_first_trade() = trade.time();
  }
  if (is_first || trade.time() >= bar.last_trade()) {
    bar.set_close(trade.price());
    *bar.mutable_last_trade() = trade.time();
  }
  bar.set_high(is_first ? trade.price() : std::max(bar.high(), trade.price()));
  bar.set_low(is_first ? trade.price() : std::min(bar.low(), trade.price()));
  bar.set_volume(bar.volume() + trade.quantity());
  bar.set_trades(bar.trades() + 1);
}

std::pair<std::string, Bar> label(const Windowed<std::string>& key,
                                  const std::optional<Bar>& total) {
  Bar bar = total.value();
  bar.set_symbol(key.key);
  *bar.mutable_start() = to_message(key.window.start);
  *bar.mutable_end() = to_message(key.window.end);
  return {key.key, std::move(bar)};
}

class WatchForSilence final : public Processor<std::string, Trade> {
 public:
  using Latest = KeyValueStore<std::string, std::int64_t>;

  Output<std::string, Silence> out;

  WatchForSilence(Latest latest, TimerStore<std::string> timers, Duration limit)
      : latest_{latest}, timers_{timers}, limit_{limit} {}

  void init(Context& /*context*/) override {
    timers_.on_timer([this](const std::string& symbol, Timestamp due) {
      Silence silence;
      silence.set_symbol(symbol);
      *silence.mutable_last_trade() = to_message(due - limit_);
      out.forward(symbol, silence);
    });
  }

  void process(const Record& trade) override {
    const Timestamp last{Duration{latest_.get(trade.key()).value_or(-1)}};
    if (trade.time() <= last) return;
    // A trade that ends too long a silence leaves its timer to fire.
    if (trade.time() < last + limit_) timers_.cancel(trade.key(), last + limit_);
    timers_.set(trade.key(), trade.time() + limit_);
    latest_.put(trade.key(), trade.time().time_since_epoch().count());
  }

 private:
  Latest latest_;
  TimerStore<std::string> timers_;
  Duration limit_;
};

template <class Message>
Serde<Message> on_the_wire(const std::optional<Registry>& registry) {
  if (registry) return serde::registered(*registry, serde::protobuf<Message>());
  return serde::protobuf<Message>();
}

}  // namespace

Topology build(const Options& options) {
  if (options.windows.size <= Duration{0} || options.silence <= Duration{0}) {
    throw UsageError{"--window and --silence must be above 0"};
  }
  std::optional<Registry> registry;
  if (!options.registry.url.empty()) registry.emplace(options.registry);
  const auto time_of = [](const auto& trade) {
    return Timestamp{Duration{TimeUtil::TimestampToMilliseconds(trade.value().time())}};
  };

  Topology topology;
  const auto trades = stream(topology, "trades", serde::unit,
                             CheckedTrades{on_the_wire<Trade>(registry)}, {.time = time_of})
                          .select_key([](Unit, const Trade& trade) { return trade.symbol(); })
                          .with_value_serde(serde::protobuf<Trade>())
                          .repartition("trades");
  trades.group_by_key()
      .windowed_by(options.windows)
      .aggregate("bars", serde::protobuf<Bar>(), {.initial = Bar{}, .add = add_trade},
                 {.emit = Emit::on_close, .store = {.queryable = true}})
      .to_stream()
      .map(label)
      .to("bars", serde::string, on_the_wire<Bar>(registry));
  const auto latest = topology.key_value_store("latest-trades", serde::string, serde::int64);
  const auto timers = topology.timer_store("silence-timers", serde::string, Clock::stream);
  trades.process<WatchForSilence>("watch-for-silence", latest, timers, options.silence)
      .to("silent-symbols", serde::string, on_the_wire<Silence>(registry));
  return topology;
}

}  // namespace trade_bars
