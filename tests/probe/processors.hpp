#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iterator>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>

#include "weir/weir.hpp"

namespace probe {

using Numbers = weir::KeyValueStore<std::string, std::int64_t>;
using Texts = weir::KeyValueStore<std::string, std::string>;

/// Forwards how often it has seen each key.
class Count final : public weir::Processor<std::string, weir::Unit> {
 public:
  weir::Output<std::string, std::int64_t> out;

  explicit Count(Numbers counts) : counts_{counts} {}

  void process(const Record& record) override {
    std::int64_t count = 0;
    counts_.update(record.key(), [&](std::int64_t& stored) { count = ++stored; });
    out.forward(record.key(), count);
  }

 private:
  Numbers counts_;
};

/// Forwards each key's running sum. It refuses a negative amount only after storing and forwarding
/// it, so that there is something to undo.
class Sum final : public weir::Processor<std::string, std::int64_t> {
 public:
  weir::Output<std::string, std::int64_t> out;

  explicit Sum(Numbers sums) : sums_{sums} {}

  void process(const Record& amount) override {
    const std::int64_t sum = sums_.get(amount.key()).value_or(0) + amount.value();
    sums_.put(amount.key(), sum);
    out.forward(amount.key(), sum);
    if (amount.value() < 0) throw std::runtime_error{"negative amount"};
  }

 private:
  Numbers sums_;
};

/// Obeys "get", which forwards the key's number or null; "erase"; and a number, which it stores.
class Table final : public weir::Processor<std::string, std::string> {
 public:
  weir::Output<std::string, std::optional<std::int64_t>> out;

  explicit Table(Numbers entries) : entries_{entries} {}

  void process(const Record& command) override {
    if (command.value() == "get") {
      out.forward(command.key(), entries_.get(command.key()));
    } else if (command.value() == "erase") {
      entries_.erase(command.key());
    } else {
      entries_.put(command.key(), std::stoll(command.value()));
    }
  }

 private:
  Numbers entries_;
};

/// Adds that many bytes to the key's stored text. They are random, so that they do not compress.
class Grow final : public weir::Processor<std::string, std::int64_t> {
 public:
  explicit Grow(Texts texts) : texts_{texts} {}

  void process(const Record& bytes) override {
    texts_.update(bytes.key(), [&](std::string& text) {
      std::generate_n(std::back_inserter(text), bytes.value(),
                      [&] { return static_cast<char>(random_()); });
    });
  }

 private:
  Texts texts_;
  std::mt19937 random_{std::random_device{}()};
};

/// Forwards "value+other", with the latest value of that key on the other input, or "none".
class Join final : public weir::Processor<std::string, std::string> {
 public:
  weir::Output<std::string, std::string> out;

  explicit Join(Texts latest) : latest_{latest} {}

  void process(const Record& record) override {
    out.forward(record.key(), record.value() + "+" + latest_.get(record.key()).value_or("none"));
  }

  void on_other(const Record& record) { latest_.put(record.key(), record.value()); }

 private:
  Texts latest_;
};

/// Forwards each key with its value in a global store, or "none".
class Lookup final : public weir::Processor<std::string, weir::Unit> {
 public:
  using Entries = weir::ReadOnlyStore<std::string, std::string>;

  weir::Output<std::string, std::string> out;

  explicit Lookup(Entries entries) : entries_{entries} {}

  void process(const Record& record) override {
    out.forward(record.key(), entries_.get(record.key()).value_or("none"));
  }

 private:
  Entries entries_;
};

/// Forwards the last key that it saw with the stream time, whenever that passes a tenth of a
/// second.
class StreamClock final : public weir::Processor<std::string, weir::Unit> {
 public:
  weir::Output<std::string, std::int64_t> out;

  void init(weir::Context& context) override {
    context.schedule(std::chrono::milliseconds{100}, weir::Clock::stream, [&](const weir::Tick&) {
      out.forward(key_, context.stream_time().time_since_epoch().count());
    });
  }

  void process(const Record& record) override { key_ = record.key(); }

 private:
  std::string key_;
};

/// Ignores its input. Ten times a second it stores and forwards the number of its ticks.
class Ticker final : public weir::Processor<weir::Unit, weir::Unit> {
 public:
  weir::Output<std::string, std::int64_t> out;

  explicit Ticker(Numbers ticks) : ticks_{ticks} {}

  void init(weir::Context& context) override {
    context.schedule(std::chrono::milliseconds{100}, weir::Clock::wall);
  }

  void process(const Record& /*record*/) override {}

  void punctuate(const weir::Tick& /*tick*/) override {
    const std::string key = "ticks";
    const std::int64_t ticks = ticks_.get(key).value_or(0) + 1;
    ticks_.put(key, ticks);
    out.forward(key, ticks);
  }

 private:
  Numbers ticks_;
};

/// Counts by key and minute, and keeps the number of records that it has seen in `saved("seen")`.
class MinuteCount final : public weir::Processor<std::string, weir::Unit> {
 public:
  using Windows = weir::WindowStore<std::string, std::int64_t>;
  static constexpr weir::WindowLayout layout{std::chrono::minutes{1}, std::chrono::minutes{10}};

  weir::Output<weir::Windowed<std::string>, std::int64_t> out;

  explicit MinuteCount(Windows windows) : windows_{windows} {}

  void init(weir::Context& context) override { seen_ = &context.saved("seen", 0); }

  void process(const Record& record) override {
    ++*seen_;
    const weir::Timestamp start = std::chrono::floor<std::chrono::minutes>(record.time());
    std::int64_t count = 0;
    if (windows_.update(record.key(), start, [&](std::int64_t& stored) { count = ++stored; })) {
      out.forward({record.key(), {start, start + layout.size}}, count);
    }
  }

 private:
  Windows windows_;
  std::int64_t* seen_ = nullptr;
};

}  // namespace probe
