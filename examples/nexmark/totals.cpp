// Queries whose rows keep changing, and are written once a commit.

#include <vector>

#include "queries.hpp"

namespace nexmark {
namespace {

constexpr std::size_t band_of(std::int64_t price) {
  if (price < 10'000) return 1;
  return price < 1'000'000 ? 2 : 3;
}

/// Each count is in all, and then by band of price.
struct Statistics {
  using Counts = std::vector<std::int64_t>;

  std::optional<std::string> channel;
  std::string day;
  Timestamp latest;
  std::optional<std::string> minute;
  Counts bids{0, 0, 0, 0}, bidders, auctions;
  static auto fields() {
    return weir::fields("channel", &Statistics::channel, "bidDay", &Statistics::day, "latest",
                        &Statistics::latest, "bidMinute", &Statistics::minute, "bidCounts",
                        &Statistics::bids, "bidderCounts", &Statistics::bidders, "auctionCounts",
                        &Statistics::auctions);
  }
};

Table<std::string, Statistics> statistics_of(const auto& bids) {
  using Counts = Statistics::Counts;
  const AggregateOptions at_commit{.emit = Emit::at_commit};
  const auto distinct = [&](const std::string& name, auto id) {
    const auto in_band = [](std::size_t band) {
      return [band](const std::string&, const PlainBid& bid) { return band_of(bid.price) == band; };
    };
    return bids.count_distinct_by(
        name, [id](const std::string&, const PlainBid& bid) { return bid.*id; },
        {in_band(1), in_band(2), in_band(3)}, at_commit);
  };
  const auto add = [](Statistics& all, const std::string&, const PlainBid& bid) {
    all.latest = std::max(all.latest, bid.time);
    ++all.bids[0];
    ++all.bids[band_of(bid.price)];
  };
  const auto merge = [](Statistics& all, const Statistics& more) {
    all.latest = std::max(all.latest, more.latest);
    std::ranges::transform(all.bids, more.bids, all.bids.begin(), std::plus{});
  };
  const auto ids = distinct("bidders", &PlainBid::bidder)
                       .join(distinct("auctions", &PlainBid::auction),
                             [](const Counts& bidders, const Counts& auctions) {
                               return Statistics{.bidders = bidders, .auctions = auctions};
                             })
                       .with_value_serde(serde::json<Statistics>())
                       .materialize("ids");
  return bids.aggregate("bids", serde::json<Statistics>(), {.add = add, .merge = merge}, at_commit)
      .join(ids, [](Statistics all, const Statistics& distinct_ids) {
        all.day = day_of(all.latest);
        all.bidders = distinct_ids.bidders;
        all.auctions = distinct_ids.auctions;
        return all;
      });
}

std::string number_of_day(Timestamp time) { return std::to_string(time.time_since_epoch() / 24h); }

/// Bids, bidders and auctions by day.
void q15(Topology& topology) {
  upsert(statistics_of(Events<PlainBid>{topology}.bids().group_by(
      [](Unit, const PlainBid& bid) { return number_of_day(bid.time); })));
}

struct BidByChannel : PlainBid {
  std::string channel;
  static auto fields() {
    return std::tuple_cat(PlainBid::fields(), weir::fields("channel", &BidByChannel::channel));
  }
};

/// The same by channel and day.
void q16(Topology& topology) {
  upsert(statistics_of(Events<BidByChannel>{topology}
                           .bids()
                           .map([](Unit, const BidByChannel& bid) {
                             return std::pair<std::string, PlainBid>{
                                 number_of_day(bid.time) + " " + bid.channel, bid};
                           })
                           .with_value_serde(serde::json<PlainBid>())
                           .repartition("by-channel")
                           .group_by_key())
             .map_values([](const std::string& key, Statistics all) {
               all.channel = key.substr(key.find(' ') + 1);
               all.minute = minute_of(all.latest);
               return all;
             }));
}

struct Prices {
  void merge(const Prices& more) {
    std::ranges::transform(bids, more.bids, bids.begin(), std::plus{});
    lowest = std::min(lowest, more.lowest);
    highest = std::max(highest, more.highest);
    sum += more.sum;
  }

  std::vector<std::int64_t> bids{0, 0, 0, 0};
  std::int64_t lowest = INT64_MAX, highest = 0, sum = 0;
  static auto fields() {
    return weir::fields("bidCounts", &Prices::bids, "lowest", &Prices::lowest, "highest",
                        &Prices::highest, "total", &Prices::sum);
  }
};

struct AuctionPrices : Prices {
  std::int64_t auction = 0, average = 0;
  std::string day;
  static auto fields() {
    return std::tuple_cat(Prices::fields(),
                          weir::fields("auction", &AuctionPrices::auction, "average",
                                       &AuctionPrices::average, "bidDay", &AuctionPrices::day));
  }
};

/// Each auction's prices by day.
void q17(Topology& topology) {
  const auto add = [](Prices& prices, std::int64_t, const BidPrice& bid) {
    ++prices.bids[0];
    ++prices.bids[band_of(bid.price)];
    prices.lowest = std::min(prices.lowest, bid.price);
    prices.highest = std::max(prices.highest, bid.price);
    prices.sum += bid.price;
  };
  upsert(Events<BidPrice>{topology}
             .bids()
             .group_by(auction_of)
             .windowed_by(Tumbling{24h, grace})
             .aggregate("prices", serde::json<Prices>(),
                        {.add = add,
                         .merge = [](Prices& prices, const Prices& more) { prices.merge(more); }},
                        {.emit = Emit::at_commit})
             .to_stream()
             .map([](const Windowed<std::int64_t>& key, const std::optional<Prices>& prices) {
               const AuctionPrices row{*prices, key.key, prices->sum / prices->bids[0],
                                       day_of(key.window.start)};
               return std::pair{std::to_string(row.auction) + " " + row.day, row};
             }));
}

/// Each bidder's last bid in each auction.
void q18(Topology& topology) {
  upsert(Events<Bid>{topology}
             .bids()
             .group_by([](Unit, const Bid& bid) {
               return std::to_string(bid.bidder) + " " + std::to_string(bid.auction);
             })
             .reduce("last-bids",
                     [](Bid& last, const Bid& bid) {
                       if (bid.time > last.time) last = bid;
                     },
                     {.emit = Emit::at_commit}));
}

struct RankedBid : Bid {
  std::int64_t place = 0;
  static auto fields() {
    return std::tuple_cat(Bid::fields(), weir::fields("place", &RankedBid::place));
  }
};

/// Each auction's ten highest bids.
void q19(Topology& topology) {
  upsert(Events<Bid>{topology}
             .bids()
             .group_by(auction_of)
             .top("highest", 10, [](const Bid& a, const Bid& b) { return a.price > b.price; },
                  {.emit = Emit::at_commit})
             .to_stream()
             .flat_map([](std::int64_t auction, const std::optional<std::vector<Bid>>& bids) {
               std::vector<std::pair<std::string, RankedBid>> rows;
               for (const Bid& bid : *bids) {
                 const std::int64_t place = std::ssize(rows) + 1;
                 rows.emplace_back(std::to_string(auction) + " " + std::to_string(place),
                                   RankedBid{bid, place});
               }
               return rows;
             }));
}

}  // namespace

Queries total_queries() {
  return {{"q15", q15}, {"q16", q16}, {"q17", q17}, {"q18", q18}, {"q19", q19}};
}

}  // namespace nexmark
