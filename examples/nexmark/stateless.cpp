// Queries that look at one bid at a time.

#include <cctype>

#include "queries.hpp"

namespace nexmark {
namespace {

template <class Part>
auto undated_bids(Topology& topology) {
  return Events<Part>{topology, TimeOf::record}.bids();
}

/// Each bid.
void q0(Topology& topology) { append(undated_bids<ShortBid>(topology)); }

struct EuroBid {
  EuroBid() = default;
  explicit EuroBid(const ShortBid& bid)
      : auction{bid.auction},
        bidder{bid.bidder},
        euros{static_cast<double>(bid.price * 908) / 1000},
        time{bid.time},
        extra{bid.extra} {}

  std::int64_t auction = 0, bidder = 0;
  double euros = 0;
  Timestamp time;
  std::string extra;
  static auto fields() {
    return weir::fields("auction", &EuroBid::auction, "bidder", &EuroBid::bidder, "euros",
                        &EuroBid::euros, "dateTime", &EuroBid::time, "extra", &EuroBid::extra);
  }
};

auto euro_bids(Topology& topology) {
  return undated_bids<ShortBid>(topology).map_values(
      [](Unit, const ShortBid& bid) { return EuroBid{bid}; });
}

/// Each bid, in euros.
void q1(Topology& topology) { append(euro_bids(topology)); }

struct Offer {
  std::int64_t auction = 0, price = 0;
  static auto fields() { return weir::fields("auction", &Offer::auction, "price", &Offer::price); }
};

/// The bids of some auctions.
void q2(Topology& topology) {
  append(undated_bids<Offer>(topology).filter(
      [](Unit, const Offer& bid) { return bid.auction % 123 == 0; }));
}

struct DescribedBid : EuroBid {
  std::string kind;
  std::int64_t letters = 0;
  static auto fields() {
    return std::tuple_cat(EuroBid::fields(), weir::fields("kind", &DescribedBid::kind, "letters",
                                                          &DescribedBid::letters));
  }
};

const char* kind_of_hour(std::chrono::hours hour) {
  if (hour >= 8h && hour <= 18h) return "dayTime";
  return hour == 7h || hour == 19h ? "otherTime" : "nightTime";
}

/// High bids, with their time of day and a count of letters.
void q14(Topology& topology) {
  append(euro_bids(topology)
             .filter([](Unit, const EuroBid& bid) { return bid.euros > 1e6 && bid.euros < 5e7; })
             .map_values([](Unit, const EuroBid& bid) {
               return DescribedBid{bid, kind_of_hour(clock_of(bid.time).hours()),
                                   std::ranges::count(bid.extra, 'c')};
             }));
}

struct ChannelBid {
  std::int64_t auction = 0, bidder = 0, price = 0;
  std::string channel;
  static auto fields() {
    return weir::fields("auction", &ChannelBid::auction, "bidder", &ChannelBid::bidder, "price",
                        &ChannelBid::price, "channel", &ChannelBid::channel);
  }
};

struct UrlBid : ChannelBid {
  std::string url;
  static auto fields() {
    return std::tuple_cat(ChannelBid::fields(), weir::fields("url", &UrlBid::url));
  }
};

struct IdentifiedBid : ChannelBid {
  std::optional<std::string> id;
  static auto fields() {
    return std::tuple_cat(ChannelBid::fields(), weir::fields("channelId", &IdentifiedBid::id));
  }
};

std::optional<std::string> channel_id_of(const UrlBid& bid) {
  constexpr std::array<std::string_view, 4> known{"apple", "google", "facebook", "baidu"};
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (std::size_t id = 0; id < known.size(); ++id) {
    if (std::ranges::equal(bid.channel, known.at(id), {}, lower)) return std::to_string(id);
  }
  constexpr std::string_view name = "&channel_id=";
  std::string_view rest = bid.url;
  if (rest.starts_with(name.substr(1))) {
    rest.remove_prefix(name.size() - 1);
  } else if (const std::size_t at = rest.find(name); at != std::string_view::npos) {
    rest.remove_prefix(at + name.size());
  } else {
    return std::nullopt;
  }
  return std::string{rest.substr(0, rest.find('&'))};
}

/// The bids whose channel has an id.
void q21(Topology& topology) {
  append(undated_bids<UrlBid>(topology)
             .map_values([](Unit, const UrlBid& bid) {
               return IdentifiedBid{static_cast<const ChannelBid&>(bid), channel_id_of(bid)};
             })
             .filter([](Unit, const IdentifiedBid& bid) { return bid.id.has_value(); }));
}

struct PathBid : ChannelBid {
  std::string first, second, third;
  static auto fields() {
    return std::tuple_cat(
        ChannelBid::fields(),
        weir::fields("dir1", &PathBid::first, "dir2", &PathBid::second, "dir3", &PathBid::third));
  }
};

/// Each bid, with the folders of its URL.
void q22(Topology& topology) {
  append(undated_bids<UrlBid>(topology).map_values([](Unit, const UrlBid& bid) {
    std::array<std::string_view, 6> parts;
    std::string_view rest = bid.url;
    for (std::string_view& part : parts) {
      part = rest.substr(0, rest.find('/'));
      rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    }
    return PathBid{static_cast<const ChannelBid&>(bid), std::string{parts[3]},
                   std::string{parts[4]}, std::string{parts[5]}};
  }));
}

}  // namespace

Queries stateless_queries() {
  return {{"q0", q0}, {"q1", q1}, {"q2", q2}, {"q14", q14}, {"q21", q21}, {"q22", q22}};
}

}  // namespace nexmark
