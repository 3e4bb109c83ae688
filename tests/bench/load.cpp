// Makes the benchmark's input and judges its output, faster than Python could.
//
// load ADDRESS TOPIC fill RECORDS KEYS VALUE_BYTES [HEADERS]
//                                                    Random keys; with RECORDS = KEYS, each once.
// load ADDRESS TOPIC skew RECORDS KEYS               Keys by Zipf's law, the busy ones far apart.
// load ADDRESS TOPIC digest all|counted|last|joined  A number that does not depend on order.
// load ADDRESS TOPIC flow SECONDS PER_SECOND         Prints p50 and p99 in "out", in ms.

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>
#include <xxhash.h>

#include <chrono>
#include <cmath>
#include <iostream>
#include <random>
#include <thread>

#include "client.hpp"

namespace {

using Clock = std::chrono::steady_clock;
using Arguments = std::vector<std::string>;

std::string key_of(std::uint64_t number) { return fmt::format("key-{:012}", number); }
std::string row_of(std::string_view key) { return fmt::format("{0}{0}{0}{0}", key); }

rd_kafka_headers_t* headers_of(const std::string& key, std::size_t count) {
  rd_kafka_headers_t* headers = count > 0 ? rd_kafka_headers_new(count) : nullptr;
  for (; count > 0; --count)
    rd_kafka_header_add(headers, fmt::format("header-{}", count).c_str(), -1, key.data(),
                        std::ssize(key));
  return headers;
}

void fill(const Arguments& arguments) {
  bench::Writer out{arguments.at(0), arguments.at(1)};
  const std::uint64_t records = std::stoull(arguments.at(3));
  const std::uint64_t keys = std::stoull(arguments.at(4));
  std::string value(std::stoull(arguments.at(5)), '.');
  // A table's rows must come before the stream that is joined with them.
  const std::int64_t yesterday = (std::time(nullptr) - 86'400) * 1000;
  const std::size_t headers = arguments.size() > 6 ? std::stoull(arguments[6]) : 0;
  std::mt19937_64 random{records};
  for (std::uint64_t number = 0; number < records; ++number) {
    const std::string key = key_of(records == keys ? number : random() % keys);
    value.replace(0, 8, bench::big_endian(static_cast<std::int64_t>(random())));
    records == keys ? out.write(key, row_of(key), yesterday)
                    : out.write(key, value, 0, headers_of(key, headers));
  }
  out.flush();
}

void skew(const Arguments& arguments) {
  bench::Writer out{arguments.at(0), arguments.at(1)};
  const std::uint64_t keys = std::stoull(arguments.at(4));
  std::mt19937_64 random{keys};
  std::uniform_real_distribution<double> exponent;
  for (std::uint64_t left = std::stoull(arguments.at(3)); left > 0; --left) {
    const auto rank =
        static_cast<std::uint64_t>(std::pow(static_cast<double>(keys), exponent(random)));
    out.write(key_of(XXH64(&rank, sizeof rank, 0) % keys), "");
  }
  out.flush();
}

void digest(const Arguments& arguments) {
  const std::string& kind = arguments.at(3);
  std::uint64_t sum = 0;
  const auto hash = [](std::string_view bytes, std::uint64_t seed) {
    return XXH64(bytes.data(), bytes.size(), seed);
  };
  absl::flat_hash_map<std::uint64_t, std::uint64_t> by_key;
  const auto visit = [&](std::string_view key, std::string_view value, auto /*time*/) {
    if (kind == "counted") ++by_key[hash(key, 0)];
    if (kind == "last") by_key[hash(key, 0)] = hash(value, hash(key, 0));
    if (kind == "all") sum += hash(value, hash(key, 0));
    if (kind == "joined")
      sum += hash(row_of(key).replace(0, 32, value.substr(0, 32)), hash(key, 0));
  };
  for (bench::Reader in{arguments.at(0), arguments.at(1)}; in.poll(visit);) {
  }
  for (const auto& [key, number] : by_key) {
    sum +=
        kind == "last" ? number : hash(bench::big_endian(static_cast<std::int64_t>(number)), key);
  }
  fmt::print("{}\n", sum);
}

void flow(const Arguments& arguments) {
  const std::int64_t per_second = std::stoll(arguments.at(4));
  const std::int64_t records = std::stoll(arguments.at(3)) * per_second;
  bench::Writer out{arguments.at(0), arguments.at(1), "0"};
  bench::Reader in{arguments.at(0), "out"};
  const Clock::time_point start = Clock::now();
  const auto due = [&](std::int64_t number) {
    return start + (std::chrono::nanoseconds{1'000'000'000} * number / per_second);
  };
  std::vector<double> delays;
  const auto note = [&](auto /*key*/, std::string_view value, auto /*time*/) {
    // The first third is for warming up.
    if (value.size() != 64 || std::stoll(std::string{value}) < records / 3) return;
    delays.push_back(std::chrono::duration<double, std::milli>{Clock::now() -
                                                               due(std::stoll(std::string{value}))}
                         .count());
  };
  for (std::int64_t sent = 0; Clock::now() < due(records) + std::chrono::seconds{1};
       in.poll(note)) {
    for (; sent < records && due(sent) <= Clock::now(); ++sent) {
      out.write(key_of(static_cast<std::uint64_t>(sent % 10'000)), fmt::format("{:<64}", sent));
    }
  }
  std::ranges::sort(delays);
  if (std::ssize(delays) != records - (records / 3))
    return fmt::print("{} records came\n", delays.size());
  fmt::print("{} {}\n", delays[delays.size() / 2], delays[delays.size() * 99 / 100]);
}

}  // namespace

int main(int argc, char** argv) try {
  const Arguments arguments{argv + 1, argv + argc};
  const std::map<std::string, void (*)(const Arguments&)> jobs{
      {"fill", fill}, {"skew", skew}, {"digest", digest}, {"flow", flow}};
  jobs.at(arguments.at(2))(arguments);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
