// Queries that give each window's result once it has closed.

#include <vector>

#include "queries.hpp"

namespace nexmark {
namespace {

using WindowedId = Windowed<std::int64_t>;
using Count = std::optional<std::int64_t>;

/// Keeps the items that tie for the highest `rank`.
template <class Item>
void keep_highest(std::vector<Item>& highest, const Item& item, std::int64_t Item::* rank) {
  if (!highest.empty() && item.*rank < highest.front().*rank) return;
  if (!highest.empty() && item.*rank > highest.front().*rank) highest.clear();
  highest.push_back(item);
}

struct DatedAuctionId {
  std::int64_t auction = 0;
  Timestamp time;
  static auto fields() {
    return weir::fields("auction", &DatedAuctionId::auction, "dateTime", &DatedAuctionId::time);
  }
};

struct HotItem {
  std::int64_t auction = 0, bids = 0;
  static auto fields() {
    return weir::fields("auction", &HotItem::auction, "bids", &HotItem::bids);
  }
};

/// Gives all rows of a window one key and one time, so that they meet again.
class AtWindowStart : public Processor<WindowedId, Count> {
 public:
  Output<std::int32_t, HotItem> out;

  void process(const Record& row) override {
    out.forward(0, {row.key().key, row.value().value_or(0)}, row.key().window.start);
  }
};

/// The auctions with the most bids in the last 10 s, every 2 s.
void q5(Topology& topology) {
  using Items = std::vector<HotItem>;
  const auto add = [](Items& hottest, std::int32_t, const HotItem& item) {
    keep_highest(hottest, item, &HotItem::bids);
  };
  const auto merge = [add](Items& hottest, const Items& more) {
    for (const HotItem& item : more) add(hottest, 0, item);
  };
  append(
      Events<DatedAuctionId>{topology}
          .bids()
          .group_by(auction_of)
          .windowed_by(Hopping{10s, 2s, grace})
          .count("bids", {.emit = Emit::on_close})
          .to_stream()
          .process<AtWindowStart>("by-window")
          .with_value_serde(serde::json<HotItem>())
          .group_by_key()
          .windowed_by(Tumbling{2s, 0s})
          .aggregate("hottest", serde::json<Items>(), {.add = add, .merge = merge},
                     {.emit = Emit::on_close})
          .to_stream()
          .flat_map_values([](const auto&, const std::optional<Items>& items) { return *items; }));
}

/// A bid at a window's very end is listed if it ties, but sets no highest price.
struct HighestBids {
  void add(const ShortBid& bid) {
    const bool is_on_edge = bid.time.time_since_epoch() % 10s == 0s;
    is_on_edge ? on_edges.push_back(bid) : keep_highest(inside, bid, &ShortBid::price);
  }
  void merge(const HighestBids& more) {
    for (const ShortBid& bid : more.inside) add(bid);
    for (const ShortBid& bid : more.on_edges) add(bid);
  }
  [[nodiscard]] std::vector<ShortBid> of(Timestamp start) const {
    std::vector<ShortBid> highest = inside;
    for (const ShortBid& bid : on_edges) {
      if (bid.time == start) keep_highest(highest, bid, &ShortBid::price);
    }
    for (const ShortBid& bid : on_edges) {
      if (bid.time != start && !highest.empty() && bid.price == highest.front().price)
        highest.push_back(bid);
    }
    return highest;
  }

  std::vector<ShortBid> inside, on_edges;
  static auto fields() {
    return weir::fields("inside", &HighestBids::inside, "onEdges", &HighestBids::on_edges);
  }
};

/// The highest bids of each 10 s.
void q7(Topology& topology) {
  append(
      Events<ShortBid>{topology}
          .bids()
          .group_by([](Unit, const ShortBid&) { return 0; })
          .windowed_by(Hopping{10s + 1ms, 10s, grace})
          .aggregate(
              "highest", serde::json<HighestBids>(),
              {.add = [](HighestBids& bids, std::int32_t, const ShortBid& bid) { bids.add(bid); },
               .merge = [](HighestBids& bids, const HighestBids& more) { bids.merge(more); }},
              {.emit = Emit::on_close})
          .to_stream()
          .flat_map_values([](const auto& key, const std::optional<HighestBids>& bids) {
            return bids->of(key.window.start);
          }));
}

struct Newcomer {
  std::int64_t id = 0;
  std::string name;
  Timestamp time;
  static auto fields() {
    return weir::fields("id", &Newcomer::id, "name", &Newcomer::name, "dateTime", &Newcomer::time);
  }
};

struct Opening {
  std::int64_t seller = 0;
  Timestamp time;
  static auto fields() {
    return weir::fields("seller", &Opening::seller, "dateTime", &Opening::time);
  }
};

struct Activity {
  std::optional<std::string> name;
  bool has_sold = false;
  static auto fields() {
    return weir::fields("name", &Activity::name, "sold", &Activity::has_sold);
  }
};

/// Who has opened an auction in the 10 s in which they joined.
void q8(Topology& topology) {
  const Events<Unread, Opening, Newcomer> events{topology};
  const auto joins = events.people().map([](Unit, const Newcomer& person) {
    return std::pair{person.id, Activity{person.name, false}};
  });
  const auto sales = events.auctions().map(
      [](Unit, const Opening& auction) { return std::pair{auction.seller, Activity{{}, true}}; });
  const auto both = [](Activity& all, const Activity& more) {
    all = {all.name ? all.name : more.name, all.has_sold || more.has_sold};
  };
  append(joins.merge(sales)
             .with_value_serde(serde::json<Activity>())
             .group_by_key()
             .windowed_by(Tumbling{10s, grace})
             .reduce("activity", both, {.emit = Emit::on_close})
             .to_stream()
             .filter([](const WindowedId&, const auto& all) { return all->name && all->has_sold; })
             .map_values([](const WindowedId& person, const auto& all) {
               return Newcomer{person.key, *all->name, person.window.start};
             }));
}

struct DatedBidder {
  std::int64_t bidder = 0;
  Timestamp time;
  static auto fields() {
    return weir::fields("bidder", &DatedBidder::bidder, "dateTime", &DatedBidder::time);
  }
};

struct BidderCount {
  std::int64_t bidder = 0, bids = 0;
  Timestamp start, end;
  static auto fields() {
    return weir::fields("bidder", &BidderCount::bidder, "bids", &BidderCount::bids, "startTime",
                        &BidderCount::start, "endTime", &BidderCount::end);
  }
};

/// `tail` is added to each window's end.
void count_by_bidder(const Events<DatedBidder>& events, const auto& windows, Duration tail) {
  append(events.bids()
             .group_by([](Unit, const DatedBidder& bid) { return bid.bidder; })
             .windowed_by(windows)
             .count("bids", {.emit = Emit::on_close})
             .to_stream()
             .map_values([tail](const WindowedId& key, const Count& bids) {
               return BidderCount{key.key, *bids, key.window.start, key.window.end + tail};
             }));
}

/// Each bidder's sessions.
void q11(Topology& topology) {
  count_by_bidder(Events<DatedBidder>{topology}, Sessions{10s, grace}, 10s);
}

/// Each bidder's bids in each 10 s of the wall clock.
void q12(Topology& topology) {
  count_by_bidder({topology, TimeOf::processing}, Tumbling{10s, grace}, 0s);
}

}  // namespace

Queries window_queries() {
  return {{"q5", q5}, {"q7", q7}, {"q8", q8}, {"q11", q11}, {"q12", q12}};
}

}  // namespace nexmark
