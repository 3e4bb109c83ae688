#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "state/flush_pace.hpp"
#include "store_rig.hpp"
#include "weir/detail/name_index.hpp"

namespace weir::detail::test {
namespace {

using namespace std::chrono_literals;

/// An entry as the cache lays it out, with its key behind it.
struct NumberedEntry {
  explicit NumberedEntry(unsigned char number) : key{number} { entry.key_size = 1; }

  CacheEntry entry;
  unsigned char key;
};

}  // namespace

TEST_SUITE_BEGIN("building blocks of state");

TEST_CASE("the entry table finds all that it holds while crowded hashes come and go") {
  std::deque<NumberedEntry> entries;
  for (unsigned char number = 0; number < 200; ++number) entries.emplace_back(number);
  // Runs of these cross the end of the table, whatever its size.
  const auto hash_of = [](const NumberedEntry& each) { return (each.key % 7U * 3U) - 10U; };
  for (const unsigned seed : {1U, 2U, 3U}) {
    std::mt19937 random{seed};
    EntryTable table;
    std::set<const CacheEntry*> held;
    for (int step = 0; step < 600; ++step) {
      NumberedEntry& chosen = entries[random() % entries.size()];
      if (held.insert(&chosen.entry).second) table.insert(&chosen.entry, hash_of(chosen));
      if (const std::size_t place = random(); held.erase(table.at(place)) > 0)
        table.erase_at(place);
      REQUIRE(table.size() == held.size());
      REQUIRE(std::ranges::all_of(entries, [&](const NumberedEntry& each) {
        return table.find(each.entry.key(), hash_of(each)) ==
               (held.contains(&each.entry) ? &each.entry : nullptr);
      }));
    }
  }
}

TEST_CASE("a record buffer keeps what truncating leaves, across its blocks") {
  for (const unsigned seed : {1U, 2U, 3U}) {
    std::mt19937 random{seed};
    RecordBuffer buffer;
    std::vector<std::string> values;
    for (int step = 0; step < 2000; ++step) {
      values.emplace_back(random() % (step % 50 == 0 ? 50'000 : 300), static_cast<char>(step));
      buffer.add(std::nullopt, values.back(), {});
      if (random() % 60 != 0) continue;
      values.resize(values.size() - (random() % std::min<std::size_t>(values.size(), 80)));
      buffer.truncate(values.size());
    }
    REQUIRE(buffer.size() == values.size());
    for (std::size_t index = 0; index < values.size(); ++index) {
      REQUIRE(buffer[index].key == std::nullopt);
      REQUIRE(buffer[index].value == values[index]);
    }
    buffer.truncate(0);
    CHECK(buffer.bytes() == 0);
  }
}

TEST_CASE("the last change of each key comes once and in order, whatever the keys share") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::mt19937 random{seed};
    std::map<std::string, std::string> expected;
    std::vector<Changes> batches;
    for (int batch = 0, number = 0; batch < 3; ++batch) {
      auto changes = std::make_shared<RecordBuffer>();
      while (changes->size() < 1000) {
        // Around the 15 bytes that are sorted in place, with zeros that look like padding.
        std::string key = std::string(seed, 's') + std::string(random() % 4 * 7, '\0');
        for (auto more = random() % 5; more > 0; --more)
          key += std::array{'\0', 'a', '\xff'}.at(random() % 3);
        changes->add(key, expected[key] = std::to_string(++number), {});
      }
      batches.push_back(changes);
    }
    const LastChanges last{batches, KeyLayout{{.kind = StoreKind::key_value}}, 0};
    REQUIRE(last.size() == expected.size());
    for (std::size_t index = 0; const auto& [key, value] : expected) {
      const RecordBuffer::View change = last.walk(index++);
      REQUIRE(change.key == key);
      REQUIRE(change.value == value);
    }
  }
}

TEST_CASE("a flush is due at once when it presses, and otherwise after ten times its cost") {
  const Instant start{1h};
  FlushPace pace{1s};
  CHECK(pace.due(true) == Instant::max());
  pace.on_change(start);
  pace.on_change(start + 500ms);
  CHECK(pace.due(true) == start);
  CHECK(pace.due(false) == start + 1s);
  pace.on_blocked(start + 1s);
  CHECK(pace.due(true) == start + 1200ms);
  pace.on_flushed(start + 2s, start + 2300ms);
  pace.on_change(start + 3s);
  CHECK(pace.due(false) == start + 6s);
}

TEST_CASE("a name index numbers names as they come, and can take back the last ones") {
  NameIndex index;
  std::vector<std::string> names;
  std::mt19937 random{18};
  for (int step = 0; step < 5000; ++step) {
    if (!names.empty() && random() % 3 == 0) {
      index.remove_last();
      names.pop_back();
      continue;
    }
    const std::string name = std::to_string(random() % 2000).substr(random() % 2);
    const auto place = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    REQUIRE(index.add(name) == std::pair{place, place == names.size()});
    if (place == names.size()) names.push_back(name);
  }
  CHECK(index.size() > 500);
}

TEST_SUITE_END();

}  // namespace weir::detail::test
