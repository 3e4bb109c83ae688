#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "store_rig.hpp"

namespace weir::detail::test {
namespace {

constexpr unsigned seeds = 12;
constexpr int calls = 400;

StoreOptions options_for(unsigned seed) { return {.in_memory = seed % 3 == 0}; }

using Texts = KeyValueStore<std::string, std::string>;
using Pairs = std::vector<std::pair<std::string, std::string>>;

Pairs pairs_of(Texts::Range range) {
  Pairs pairs;
  for (const auto& [key, value] : range) pairs.emplace_back(key, value);
  return pairs;
}

struct TextModel {
  std::map<std::string, Stamped<std::string>> entries;
  std::int64_t now = 0;
};

using TextRig = StoreRig<Texts, TextModel>;

void check_scans(TextRig& rig, Texts& store) {
  const std::string from = rig.key();
  const std::string to = rig.key();
  const ScanOrder order = rig.below(2) == 0 ? ScanOrder::ascending : ScanOrder::descending;
  const auto expect = [&](auto is_wanted) {
    Pairs pairs;
    for (const auto& [key, entry] : rig.model.entries) {
      if (is_wanted(key)) pairs.emplace_back(key, entry.value);
    }
    if (order == ScanOrder::descending) std::ranges::reverse(pairs);
    return pairs;
  };
  REQUIRE(pairs_of(store.all(order)) == expect([](const auto&) { return true; }));
  REQUIRE(pairs_of(store.range(from, to, order)) ==
          expect([&](const auto& key) { return key >= from && key <= to; }));
  REQUIRE(pairs_of(store.prefix(from, order)) ==
          expect([&](const auto& key) { return key.starts_with(from); }));
}

void write_one(TextRig& rig, Texts& store) {
  auto& entries = rig.model.entries;
  const Timestamp now = timestamp(rig.model.now);
  const std::string key = rig.key();
  const std::string value = rig.value();
  const std::int64_t dice = rig.below(3);
  if (dice == 0) {
    store.put(key, value);
    entries[key] = {value, now};
  } else if (dice == 1) {
    store.update(key, [&](std::string& text) { text += value; });
    entries[key] = {entries[key].value + value, now};
  } else {
    REQUIRE(store.erase(key) == (entries.erase(key) == 1));
  }
}

void write_while_scanning(TextRig& rig, Texts& store) {
  auto expected = rig.model.entries.begin();
  for (const auto& [key, value] : store.all()) {
    REQUIRE(expected != rig.model.entries.end());
    REQUIRE(std::tie(key, value) == std::tie(expected->first, expected->second.value));
    if (rig.below(3) == 0) write_one(rig, store);
    expected = rig.model.entries.upper_bound(key);
  }
  REQUIRE(expected == rig.model.entries.end());
}

void put_or_take(TextRig& rig, Texts& store, bool is_filling) {
  auto& entries = rig.model.entries;
  if ((rig.below(5) > 0) == is_filling) {
    const std::string key = rig.below(10) == 0 ? rig.key() : std::to_string(rig.below(200));
    entries[key].value = "v";
    return store.put(key, "v");
  }
  const bool is_first = rig.below(2) == 0;
  std::optional<std::string> end;
  for (const auto& row : store.all(is_first ? ScanOrder::ascending : ScanOrder::descending)) {
    end = row.key();
    break;
  }
  REQUIRE(end.has_value() == !entries.empty());
  if (!end) return;
  REQUIRE(*end == entries.extract(is_first ? entries.begin() : std::prev(entries.end())).key());
  REQUIRE(store.erase(*end));
}

void exercise_texts(unsigned seed, std::optional<Duration> time_to_live) {
  StoreOptions options = options_for(seed);
  options.time_to_live = time_to_live;
  TextRig rig{with_store([&](Topology& topology) { return topology.byte_store("texts", options); }),
              seed};
  for (int call = 0; call < calls; ++call) {
    const Timestamp now = timestamp(++rig.model.now);
    rig.stores().environment().call_time = rig.stores().environment().stream_time = now;
    std::erase_if(rig.model.entries, [&](const auto& entry) {
      return time_to_live && entry.second.time + *time_to_live <= now;
    });
    rig.call([&](Texts& store) {
      for (auto writes = rig.below(4); writes > 0; --writes) write_one(rig, store);
      const std::string key = rig.key();
      const auto known = rig.model.entries.find(key);
      REQUIRE(store.get_stamped(key) ==
              (known == rig.model.entries.end() ? std::nullopt : std::optional{known->second}));
      if (rig.below(4) == 0) check_scans(rig, store);
      if (rig.below(20) == 0) write_while_scanning(rig, store);
    });
  }
}

/// Ordered as a scan of all keys gives them: by clock time, key, and then start or arrival.
using WindowRow = std::tuple<std::int64_t, std::string, std::int64_t>;
using WindowRows = std::vector<std::tuple<std::string, std::int64_t, std::int64_t, std::string>>;
constexpr std::int64_t window_size = 10;
constexpr std::int64_t retention = 160;

struct WindowModel {
  /// False if the window has expired.
  bool admit(std::int64_t time) {
    clock = std::max(clock, time);
    std::erase_if(rows,
                  [&](const auto& row) { return std::get<0>(row.first) <= clock - retention; });
    return time > clock - retention;
  }

  std::map<WindowRow, std::string> rows;
  std::int64_t clock = -1;
  std::int64_t arrivals = 0;
};

WindowRows rows_of(WindowStore<std::string, std::string>::Range range) {
  WindowRows rows;
  for (const auto& [key, value] : range) {
    rows.emplace_back(key.key, millis(key.window.start), millis(key.window.end), value);
  }
  return rows;
}

template <class Rig>
std::int64_t time_near_clock(Rig& rig) {
  return std::max<std::int64_t>(0, rig.model.clock + 25 - rig.below(220)) / 5 * 5;
}

void exercise_windows(unsigned seed, bool duplicates) {
  using Windows = WindowStore<std::string, std::string>;
  const WindowLayout layout{Duration{window_size}, Duration{retention}, duplicates};
  StoreRig<Windows, WindowModel> rig{with_store([&](Topology& topology) {
                                       return topology.window_store("windows", serde::string,
                                                                    serde::string, layout,
                                                                    options_for(seed));
                                     }),
                                     seed};
  for (int call = 0; call < calls; ++call) {
    rig.call([&](Windows& store) {
      const std::string key = rig.key();
      const std::int64_t start = time_near_clock(rig);
      if (duplicates || rig.below(4) > 0) {
        const std::string value = rig.value();
        const bool is_kept = rig.model.admit(start);
        REQUIRE(store.put(key, timestamp(start), value) == is_kept);
        if (is_kept) rig.model.rows[{start, key, duplicates ? ++rig.model.arrivals : 0}] = value;
      } else {
        REQUIRE(store.erase(key, timestamp(start)) == (rig.model.rows.erase({start, key, 0}) == 1));
      }
      const std::int64_t from = time_near_clock(rig);
      const std::int64_t to = from + rig.below(200);
      WindowRows all;
      WindowRows own;
      for (const auto& [row, value] : rig.model.rows) {
        const auto& [time, owner, arrival] = row;
        if (time < from || time > to) continue;
        all.emplace_back(owner, time, time + window_size, value);
        if (owner == key) own.push_back(all.back());
      }
      REQUIRE(rows_of(store.fetch_all(timestamp(from), timestamp(to))) == all);
      REQUIRE(rows_of(store.fetch(key, timestamp(from), timestamp(to))) == own);
      std::ranges::reverse(own);
      REQUIRE(rows_of(store.fetch(key, timestamp(from), timestamp(to), ScanOrder::descending)) ==
              own);
    });
  }
}

}  // namespace

TEST_SUITE_BEGIN("stores against a std::map");

TEST_CASE("a key-value store, with and without a time to live") {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    exercise_texts(seed, std::nullopt);
    exercise_texts(seed, Duration{40});
  }
}

TEST_CASE("a key-value store that is taken from at both ends, and so is mostly erasures") {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    TextRig rig{with_store([&](Topology& topology) {
                  return topology.byte_store("texts", options_for(seed));
                }),
                seed};
    for (int call = 0; call < calls; ++call) {
      rig.call([&](Texts& store) {
        for (auto turns = rig.below(40); turns > 0; --turns) put_or_take(rig, store, call % 8 < 4);
        check_scans(rig, store);
      });
    }
  }
}

TEST_CASE("a window store, with and without duplicates") {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    exercise_windows(seed, false);
    exercise_windows(seed, true);
  }
}

TEST_CASE("a session store") {
  using Sessions = SessionStore<std::string, std::string>;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    StoreRig<Sessions, WindowModel> rig{with_store([&](Topology& topology) {
                                          return topology.session_store(
                                              "sessions", serde::string, serde::string,
                                              Duration{retention}, options_for(seed));
                                        }),
                                        seed};
    for (int call = 0; call < calls; ++call) {
      rig.call([&](Sessions& store) {
        const std::string key = rig.key();
        const std::int64_t end = time_near_clock(rig);
        const std::int64_t start = std::max<std::int64_t>(0, end - (30 * rig.below(3)));
        const Window session{timestamp(start), timestamp(end)};
        if (rig.below(4) > 0) {
          const std::string value = rig.value();
          const bool is_kept = rig.model.admit(end);
          REQUIRE(store.put(key, session, value) == is_kept);
          if (is_kept) rig.model.rows[{end, key, start}] = value;
        } else {
          REQUIRE(store.erase(key, session) == (rig.model.rows.erase({end, key, start}) == 1));
        }
        const std::int64_t from = time_near_clock(rig);
        const std::int64_t to = from + rig.below(100);
        WindowRows ending;
        WindowRows overlapping;
        for (const auto& [row, value] : rig.model.rows) {
          const auto& [last, owner, first] = row;
          if (last >= from && last <= to) ending.emplace_back(owner, first, last, value);
          if (owner == key && last >= from && first <= to)
            overlapping.emplace_back(owner, first, last, value);
        }
        REQUIRE(rows_of(store.fetch_all(timestamp(from), timestamp(to))) == ending);
        REQUIRE(rows_of(store.fetch(key, timestamp(from), timestamp(to))) == overlapping);
      });
    }
  }
}

TEST_CASE("a timer store") {
  using Timers = TimerStore<std::string>;
  using Model = std::set<std::pair<std::int64_t, std::string>>;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    StoreRig<Timers, Model> rig{with_store([&](Topology& topology) {
                                  return topology.timer_store("timers", serde::string,
                                                              Clock::stream, options_for(seed));
                                }),
                                seed};
    for (std::int64_t now = 20; now < calls; ++now) {
      rig.call([&](Timers& store) {
        const std::pair timer{(now - 20 + rig.below(100)) / 10 * 10, rig.key()};
        if (rig.below(3) > 0) {
          store.set(timer.second, timestamp(timer.first));
          rig.model.insert(timer);
        } else {
          REQUIRE(store.cancel(timer.second, timestamp(timer.first)) ==
                  (rig.model.erase(timer) == 1));
        }
      });
      TaskStore& store = rig.stores().at(0);
      while (store.earliest_timer() <= timestamp(now)) {
        const auto timer = store.take_timer(timestamp(now));
        if (!timer) break;
        REQUIRE(!rig.model.empty());
        REQUIRE(std::pair{millis(timer->time), timer->key} ==
                rig.model.extract(rig.model.begin()).value());
      }
      REQUIRE((rig.model.empty() || rig.model.begin()->first > now));
    }
  }
}

TEST_SUITE_END();

}  // namespace weir::detail::test
