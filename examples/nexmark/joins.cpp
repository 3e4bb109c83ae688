// Queries that join. An event may name a person or an auction that has yet to come.

#include <vector>

#include "queries.hpp"

namespace nexmark {
namespace {

constexpr auto id_of = [](Unit, const auto& event) { return event.id; };

struct Resident {
  std::int64_t id = 0;
  std::string name, city, state;
  static auto fields() {
    return weir::fields("id", &Resident::id, "name", &Resident::name, "city", &Resident::city,
                        "state", &Resident::state);
  }
};

struct Listing {
  std::int64_t id = 0, seller = 0, category = 0;
  static auto fields() {
    return weir::fields("id", &Listing::id, "seller", &Listing::seller, "category",
                        &Listing::category);
  }
};

/// Who sells in category 10 in three states.
void q3(Topology& topology) {
  const Events<Unread, Listing, Resident> events{topology, TimeOf::record};
  const auto sellers =
      events.people()
          .filter([](Unit, const Resident& person) {
            return person.state == "OR" || person.state == "ID" || person.state == "CA";
          })
          .select_key(id_of)
          .to_table("sellers");
  append(events.auctions()
             .filter([](Unit, const Listing& auction) { return auction.category == 10; })
             .select_key([](Unit, const Listing& auction) { return auction.seller; })
             .join_when_present("listings", sellers, [](const Listing& auction, Resident seller) {
               seller.id = auction.id;
               return seller;
             }));
}

template <class AnyBid, class AnyAuction>
bool is_valid(const AnyBid& bid, const AnyAuction& auction) {
  return bid.time >= auction.time && bid.time <= auction.expires;
}

/// The earlier wins a tie.
constexpr auto keep_winner = [](auto& winner, const auto& bid) {
  if (std::tie(bid.price, winner.time) > std::tie(winner.price, bid.time)) winner = bid;
};

struct TimedListing : Listing {
  Timestamp time, expires;
  static auto fields() {
    return std::tuple_cat(Listing::fields(), weir::fields("dateTime", &TimedListing::time,
                                                          "expires", &TimedListing::expires));
  }
};

struct Sale : BidPrice {
  std::int64_t seller = 0, category = 0;
  static auto fields() {
    return std::tuple_cat(BidPrice::fields(),
                          weir::fields("seller", &Sale::seller, "category", &Sale::category));
  }
};

/// Each auction's highest valid bid.
Table<std::int64_t, Sale> sales(Topology& topology) {
  const Events<BidPrice, TimedListing> events{topology};
  const auto auctions = events.auctions().select_key(id_of).to_table("auctions");
  return events.bids()
      .select_key(auction_of)
      .join_when_present("bids", auctions,
                         [](const BidPrice& bid, const TimedListing& auction) {
                           const Sale sale{bid, auction.seller, auction.category};
                           return is_valid(bid, auction) ? std::optional{sale} : std::nullopt;
                         })
      .filter([](std::int64_t, const auto& sale) { return sale.has_value(); })
      .with_value_serde(serde::json<Sale>())
      .group_by_key()
      .reduce("sales", keep_winner, {.emit = Emit::at_commit});
}

struct Mean {
  std::int64_t sum = 0, count = 0;
  static auto fields() { return weir::fields("sum", &Mean::sum, "count", &Mean::count); }
};

struct CategoryAverage {
  std::int64_t category = 0, average = 0;
  static auto fields() {
    return weir::fields("category", &CategoryAverage::category, "average",
                        &CategoryAverage::average);
  }
};

/// The average price by category.
void q4(Topology& topology) {
  const auto count_as = [](std::int64_t sign) {
    return [sign](Mean& mean, std::int64_t, std::int64_t price) {
      mean = {mean.sum + (sign * price), mean.count + sign};
    };
  };
  upsert(sales(topology)
             .group_by([](std::int64_t, const Sale& sale) { return sale.category; },
                       [](std::int64_t, const Sale& sale) { return sale.price; })
             .aggregate("means", serde::json<Mean>(),
                        {.add = count_as(1),
                         .subtract = count_as(-1),
                         .erase_if = [](const Mean& mean) { return mean.count == 0; }},
                        {.emit = Emit::at_commit})
             .map_values([](std::int64_t category, const Mean& mean) {
               return CategoryAverage{category, mean.sum / mean.count};
             }));
}

struct SellerAverage {
  std::int64_t seller = 0, average = 0;
  static auto fields() {
    return weir::fields("seller", &SellerAverage::seller, "average", &SellerAverage::average);
  }
};

/// For each sale, the average of its seller's last ten.
void q6(Topology& topology) {
  using History = std::vector<Sale>;
  const auto add = [](History& history, std::int64_t, const Sale& sale) {
    const auto order = [](const Sale& each) { return std::pair{each.time, each.auction}; };
    history.insert(std::ranges::upper_bound(history, order(sale), {}, order), sale);
  };
  const auto subtract = [](History& history, std::int64_t, const Sale& sale) {
    std::erase_if(history, [&](const Sale& each) { return each.auction == sale.auction; });
  };
  const auto averages = [](std::int64_t seller, const std::optional<History>& history) {
    std::vector<std::pair<std::int64_t, SellerAverage>> rows;
    std::int64_t sum = 0;
    for (const Sale& sale : *history) {
      sum += sale.price - (rows.size() >= 10 ? (*history)[rows.size() - 10].price : 0);
      rows.push_back(
          {sale.auction, {seller, sum / std::min<std::int64_t>(std::ssize(rows) + 1, 10)}});
    }
    return rows;
  };
  upsert(sales(topology)
             .group_by([](std::int64_t, const Sale& sale) { return sale.seller; })
             .aggregate("histories", serde::json<History>(), {.add = add, .subtract = subtract},
                        {.emit = Emit::at_commit})
             .to_stream()
             .flat_map(averages));
}

struct WonAuction : Auction, ShortBid {
  static auto fields() {
    return std::tuple_cat(
        Auction::fields(),
        weir::fields("auction", &ShortBid::auction, "bidder", &ShortBid::bidder, "price",
                     &ShortBid::price, "bidTime", &ShortBid::time, "bidExtra", &ShortBid::extra));
  }
};

/// Each auction with its winning bid.
void q9(Topology& topology) {
  const Events<ShortBid, Auction> events{topology};
  const auto auctions = events.auctions().select_key(id_of).to_table("auctions");
  upsert(events.bids()
             .select_key(auction_of)
             .join_when_present("bids", auctions,
                                [](const ShortBid& bid, const Auction& auction) {
                                  return is_valid(bid, auction) ? std::optional{bid} : std::nullopt;
                                })
             .filter([](std::int64_t, const auto& bid) { return bid.has_value(); })
             .with_value_serde(serde::json<ShortBid>())
             .group_by_key()
             .reduce("winners", keep_winner, {.emit = Emit::at_commit})
             .join(auctions, [](const ShortBid& bid, const Auction& auction) {
               return WonAuction{auction, bid};
             }));
}

struct BidOnItem : Bid, Auction {
  static auto fields() {
    return std::tuple_cat(
        Bid::fields(),
        weir::fields("itemName", &Auction::item_name, "description", &Auction::description,
                     "initialBid", &Auction::initial_bid, "reserve", &Auction::reserve,
                     "auctionTime", &Auction::time, "expires", &Auction::expires, "seller",
                     &Auction::seller, "category", &Auction::category, "auctionExtra",
                     &Auction::extra));
  }
};

/// Each bid in category 10, with its auction.
void q20(Topology& topology) {
  const Events<Bid, Auction> events{topology};
  // The other auctions are kept without their text, so that their bids need not wait for ever.
  const auto auctions =
      events.auctions()
          .map([](Unit, const Auction& auction) {
            return std::pair{auction.id, auction.category == 10 ? auction : Auction{}};
          })
          .with_value_serde(serde::json<Auction>())
          .to_table("auctions");
  append(events.bids()
             .select_key(auction_of)
             .join_when_present("bids", auctions,
                                [](const Bid& bid, const Auction& auction) {
                                  return auction.category == 10
                                             ? std::optional{BidOnItem{bid, auction}}
                                             : std::nullopt;
                                })
             .filter([](std::int64_t, const auto& row) { return row.has_value(); }));
}

}  // namespace

Queries join_queries() { return {{"q3", q3}, {"q4", q4}, {"q6", q6}, {"q9", q9}, {"q20", q20}}; }

}  // namespace nexmark
