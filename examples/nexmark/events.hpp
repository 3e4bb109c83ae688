#pragma once

// The events of an auction site. A query that needs only some fields declares a struct of its own,
// and the others are then never copied.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "weir/fluent.hpp"
#include "weir/json.hpp"

namespace nexmark {

using namespace std::chrono_literals;
using namespace weir;

/// How far events may be out of order.
inline constexpr Duration grace = 4s;

struct Auction {
  std::int64_t id = 0, initial_bid = 0, reserve = 0, seller = 0, category = 0;
  std::string item_name, description, extra;
  Timestamp time, expires;
  static auto fields() {
    return weir::fields("id", &Auction::id, "itemName", &Auction::item_name, "description",
                        &Auction::description, "initialBid", &Auction::initial_bid, "reserve",
                        &Auction::reserve, "dateTime", &Auction::time, "expires", &Auction::expires,
                        "seller", &Auction::seller, "category", &Auction::category, "extra",
                        &Auction::extra);
  }
};

/// What most queries give of a bid.
struct ShortBid {
  std::int64_t auction = 0, bidder = 0, price = 0;
  Timestamp time;
  std::string extra;
  static auto fields() {
    return weir::fields("auction", &ShortBid::auction, "bidder", &ShortBid::bidder, "price",
                        &ShortBid::price, "dateTime", &ShortBid::time, "extra", &ShortBid::extra);
  }
};

struct Bid : ShortBid {
  std::string channel, url;
  static auto fields() {
    return std::tuple_cat(ShortBid::fields(),
                          weir::fields("channel", &Bid::channel, "url", &Bid::url));
  }
};

struct BidPrice {
  std::int64_t auction = 0, price = 0;
  Timestamp time;
  static auto fields() {
    return weir::fields("auction", &BidPrice::auction, "price", &BidPrice::price, "dateTime",
                        &BidPrice::time);
  }
};

struct PlainBid : BidPrice {
  std::int64_t bidder = 0;
  static auto fields() {
    return std::tuple_cat(BidPrice::fields(), weir::fields("bidder", &PlainBid::bidder));
  }
};

/// For a kind of event that a query ignores.
struct Unread {
  static std::tuple<> fields() { return {}; }
};

/// The topic "events", read as these three types.
template <class BidPart, class AuctionPart = Unread, class PersonPart = Unread>
class Events {
 public:
  /// Each event is dated with its `dateTime`.
  explicit Events(Topology& topology) : all_{read(topology, {.time = time_of})} {}
  Events(Topology& topology, TimeOf time) : all_{read(topology, {.time = time})} {}

  [[nodiscard]] auto bids() const { return those_with(&Event::bid); }
  [[nodiscard]] auto auctions() const { return those_with(&Event::auction); }
  [[nodiscard]] auto people() const { return those_with(&Event::person); }

 private:
  struct Event {
    std::optional<BidPart> bid;
    std::optional<AuctionPart> auction;
    std::optional<PersonPart> person;
    static auto fields() {
      return weir::fields("bid", &Event::bid, "auction", &Event::auction, "person", &Event::person);
    }
  };

  static auto read(Topology& topology, const SourceOptions<Unit, Event>& options) {
    return stream(topology, "events", serde::unit, serde::json<Event>(), options);
  }

  /// One whose time is not read leaves its partition's time where it is.
  static Timestamp time_of(const Record<Unit, Event>& record, Timestamp highest) {
    Timestamp time = std::max(highest, Timestamp{});
    const auto consider = [&](const auto& part) {
      if constexpr (requires { part->time; }) time = part ? part->time : time;
    };
    consider(record.value().bid);
    consider(record.value().auction);
    consider(record.value().person);
    return time;
  }

  template <class Part>
  [[nodiscard]] Stream<Unit, Part> those_with(std::optional<Part> Event::* member) const {
    return all_
        .flat_map_values([member](Unit, const Event& event) {
          const std::optional<Part>& part = event.*member;
          return part ? std::span<const Part>{&*part, 1} : std::span<const Part>{};
        })
        .with_value_serde(serde::json<Part>());
  }

  Stream<Unit, Event> all_;
};

}  // namespace nexmark
