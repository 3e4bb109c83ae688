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

/// Partitions bring a symbol's trades in any order. So it cuts time into spans as long as the
/// limit: a silence can begin only with the last trade of one, and end only with the first of the
/// next.
class WatchForSilence final : public Processor<std::string, Trade> {
 public:
  using Times = KeyValueStore<std::string, std::int64_t>;
  static constexpr bool takes_any_order = true;

  Output<std::string, Silence> out;

  WatchForSilence(Times times, TimerStore<std::string> timers, Duration limit)
      : times_{times}, timers_{timers}, limit_{limit} {}

  void init(Context& context) override {
    context_ = &context;
    timers_.on_timer([this](const std::string& symbol, Timestamp due) { look(symbol, due); });
  }

  void process(const Record& trade) override {
    const std::string& symbol = trade.key();
    const Timestamp time = trade.time();
    const bool is_latest = time > get(symbol);
    if (is_latest) put(symbol, time);
    // The trades that followed it have been forgotten.
    if (!is_latest && time + limit_ <= context_->watermark()) return;

    const std::string first = key_of("first", symbol, time);
    if (const Timestamp known = get(first); known == no_time || time < known) put(first, time);
    const std::string last = key_of("last", symbol, time);
    const Timestamp known = get(last);
    if (time <= known) return;
    timers_.cancel(symbol, known + limit_);
    timers_.set(symbol, time + limit_);
    put(last, time);
  }

 private:
  void look(const std::string& symbol, Timestamp due) {
    // The end of the data is no silence.
    if (context_->has_input_ended()) return;
    const Timestamp last = due - limit_;
    if (get(key_of("last", symbol, last)) > last) return;
    times_.erase(key_of("first", symbol, last));
    times_.erase(key_of("last", symbol, last));
    const Timestamp next = get(key_of("first", symbol, due));
    if (next != no_time && next < due) return;
    Silence silence;
    silence.set_symbol(symbol);
    *silence.mutable_last_trade() = to_message(last);
    out.forward(symbol, silence);
  }

  /// The symbol alone is the key of its latest trade.
  [[nodiscard]] std::string key_of(const std::string& edge, const std::string& symbol,
                                   Timestamp time) const {
    return symbol + '\0' + edge + std::to_string(time.time_since_epoch() / limit_);
  }
  [[nodiscard]] Timestamp get(const std::string& key) const {
    return Timestamp{Duration{times_.get(key).value_or(-1)}};
  }
  void put(const std::string& key, Timestamp time) {
    times_.put(key, time.time_since_epoch().count());
  }

  Times times_;
  TimerStore<std::string> timers_;
  Duration limit_;
  Context* context_ = nullptr;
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
  const auto timers = topology.timer_store("silence-timers", serde::string, Clock::watermark);
  trades.process<WatchForSilence>("watch-for-silence", latest, timers, options.silence)
      .to("silent-symbols", serde::string, on_the_wire<Silence>(registry));
  return topology;
}

}  // namespace trade_bars
