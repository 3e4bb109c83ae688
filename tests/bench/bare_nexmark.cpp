// The floor for three Nexmark queries: librdkafka and simdjson, with no transactions, store or
// offsets. Usage: bare-nexmark ADDRESS q0|q2|q17

#include <absl/container/flat_hash_map.h>
#include <fmt/compile.h>
#include <simdjson.h>

#include <cstring>
#include <iostream>

#include "client.hpp"

namespace {

using Object = simdjson::ondemand::object;

void for_each_bid(const std::string& address, const auto& visit) {
  bench::Reader in{address, "events"};
  simdjson::ondemand::parser parser;
  std::string padded;
  const auto parse = [&](auto /*key*/, std::string_view value, auto /*time*/) {
    padded.resize(std::max(padded.size(), value.size() + simdjson::SIMDJSON_PADDING));
    value.copy(padded.data(), value.size());
    auto event = parser.iterate(padded.data(), value.size(), padded.size());
    if (Object bid; event.find_field("bid").get(bid) == simdjson::SUCCESS) visit(bid);
  };
  while (in.poll(parse)) {
  }
}

std::int64_t number(Object& bid, std::string_view name) { return bid.find_field(name); }
std::string_view raw(Object& bid, std::string_view name) {
  return bid.find_field(name).raw_json_token();
}

template <class Format, class... Parts>
void write(bench::Writer& out, std::string_view key, const Format& format, const Parts&... parts) {
  fmt::memory_buffer row;
  fmt::format_to(fmt::appender{row}, format, parts...);
  out.write(key, {row.data(), row.size()});
}

void q0(const std::string& address, bench::Writer& out) {
  for_each_bid(address, [&](Object& bid) {
    const std::array parts{raw(bid, "auction"), raw(bid, "bidder"), raw(bid, "price"),
                           raw(bid, "dateTime"), raw(bid, "extra")};
    write(out, {},
          FMT_COMPILE(R"({{"auction":{},"bidder":{},"price":{},"dateTime":{},"extra":{}}})"),
          parts[0], parts[1], parts[2], parts[3], parts[4]);
  });
}

void q2(const std::string& address, bench::Writer& out) {
  for_each_bid(address, [&](Object& bid) {
    if (const std::int64_t auction = number(bid, "auction"); auction % 123 == 0)
      write(out, {}, FMT_COMPILE(R"({{"auction":{},"price":{}}})"), auction, number(bid, "price"));
  });
}

struct Row {
  std::int64_t auction, price;
  std::array<char, 10> day;
};

/// Every bid goes through a topic, in packs.
void send_rows(const std::string& address) {
  bench::Writer topic{address, "bare-packs"};
  std::array<std::string, 4> packs;
  const auto send = [&](std::size_t part) {
    topic.write(std::to_string(part), packs.at(part));
    packs.at(part).clear();
  };
  for_each_bid(address, [&](Object& bid) {
    Row row{number(bid, "auction"), number(bid, "price"), {}};
    raw(bid, "dateTime").copy(row.day.data(), row.day.size(), 1);
    const auto part = static_cast<std::size_t>(row.auction) % packs.size();
    if (packs.at(part).append(reinterpret_cast<const char*>(&row), sizeof row).size() > 32'000)
      send(part);
  });
  for (std::size_t part = 0; part < packs.size(); ++part) send(part);
  topic.flush();
}

void q17(const std::string& address, bench::Writer& out) {
  struct Prices {
    std::array<std::int64_t, 4> bids{};
    std::int64_t lowest = INT64_MAX, highest = 0, sum = 0;
  };
  absl::flat_hash_map<std::pair<std::int64_t, std::array<char, 10>>, Prices> all;
  const auto add = [&](auto /*key*/, std::string_view pack, auto /*time*/) {
    for (Row row{}; !pack.empty(); pack.remove_prefix(sizeof row)) {
      std::memcpy(&row, pack.data(), sizeof row);
      Prices& prices = all[{row.auction, row.day}];
      ++prices.bids[0];
      ++prices.bids.at(1U + (row.price >= 10'000 ? 1U : 0U) + (row.price >= 1'000'000 ? 1U : 0U));
      prices = {prices.bids, std::min(prices.lowest, row.price),
                std::max(prices.highest, row.price), prices.sum + row.price};
    }
  };
  send_rows(address);
  for (bench::Reader in{address, "bare-packs"}; in.poll(add);) {
  }
  for (const auto& [key, each] : all) {
    const std::string_view day{key.second.data(), key.second.size()};
    write(
        out, fmt::format("{} {}", key.first, day),
        FMT_COMPILE(
            R"({{"auction":{},"bidDay":"{}","bidCounts":[{},{},{},{}],"lowest":{},"highest":{},"average":{},"total":{}}})"),
        key.first, day, each.bids[0], each.bids[1], each.bids[2], each.bids[3], each.lowest,
        each.highest, each.sum / each.bids[0], each.sum);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments{argv + 1, argv + argc};
  const std::map<std::string, void (*)(const std::string&, bench::Writer&)> queries{
      {"q0", q0}, {"q2", q2}, {"q17", q17}};
  bench::Writer out{arguments.at(0), "out"};
  queries.at(arguments.at(1))(arguments.at(0), out);
  out.flush();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
