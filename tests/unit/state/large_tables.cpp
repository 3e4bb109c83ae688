// What takes several passes or several seals once a table is large.

#include <map>

#include "store_rig.hpp"
#include "weir/detail/packing.hpp"

namespace weir::detail::test {
namespace {

/// One store with its files, whose seals go straight to them.
struct LoneStore {
  explicit LoneStore(Blueprint its_blueprint, const std::filesystem::path& folder)
      : blueprint{std::move(its_blueprint)}, state{blueprint, {0}, folder} {
    restart();
  }
  void restart() {
    stores.emplace(blueprint, state.bases(), false);
    stores->resume({});
    stores->environment().is_writable = true;
  }
  void commit() {
    stores->keep();
    const std::uint64_t seal = stores->open_seal();
    state.add(0, stores->seal(SIZE_MAX).at(0));
    stores->release();
    REQUIRE(state.flush());
    stores->on_durable(seal);
  }
  template <class Handle>
  Handle as() {
    return Access::make<Handle>(static_cast<StoreCore&>(stores->at(0)));
  }

  Blueprint blueprint;
  LocalState state;
  std::optional<StoreSet> stores;
};

constexpr std::int64_t packed_count = 120'000;

/// As 1.1.0 wrote it, with no changelog: three keys, whose values are their suffixes.
void write_packed(const std::filesystem::path& folder) {
  LoneStore old{with_store([](Topology& topology) {
                  return topology.key_value_store("s", serde::string, serde::int64,
                                                  {.logged = false});
                }),
                folder};
  for (std::int64_t number = 0; number < packed_count; ++number) {
    std::string key;
    pack(std::string(number % 3, 'k'), key);
    append_big_endian(number, key);
    old.as<KeyValueStore<std::string, std::int64_t>>().put(key, number, timestamp(number));
  }
  old.commit();
}

template <class Handle>
void check_migration(const Blueprint& blueprint) {
  const TemporaryFolder folder;
  write_packed(folder.path());
  LoneStore store{blueprint, folder.path()};
  int seals = 0;
  for (; store.stores->is_migrating(); ++seals) {
    REQUIRE(store.stores->is_full());
    store.commit();
    store.restart();
  }
  CHECK(seals > 1);
  for (std::int64_t first = 0; first < 3; ++first) {
    const auto collection = store.as<Handle>().at(std::string(first, 'k'));
    CHECK(collection.size() == packed_count / 3);
    std::int64_t next = first;
    for (const auto& element : collection.all()) {
      if (element.value() != next || element.time() != timestamp(next)) break;
      next += 3;
    }
    CHECK(next == packed_count + first);
  }
}

}  // namespace

TEST_SUITE_BEGIN("large tables");

TEST_CASE("the elements that 1.1.0 packed into keys move into collections, through restarts") {
  check_migration<MapStore<std::string, std::string, std::int64_t>>(with_store([](Topology& t) {
    return t.map_store("s", serde::string, serde::string, serde::int64,
                       {.logged = false, .definition = "keys, the ids of a distinct count"});
  }));
  check_migration<ListStore<std::string, std::int64_t>>(with_store([](Topology& t) {
    return t.list_store("s", serde::string, serde::int64,
                        {.logged = false, .definition = "keys, records that wait for a row"});
  }));
}

TEST_CASE("a segment of more windows than a scan keeps in order is still read by start and key") {
  const TemporaryFolder folder;
  LoneStore store{with_store([](Topology& topology) {
                    return topology.window_store("s", serde::string, serde::int64,
                                                 {Duration{1000}, Duration{100'000}});
                  }),
                  folder.path()};
  auto windows = store.as<WindowStore<std::string, std::int64_t>>();
  std::mt19937 random{1};
  std::map<std::pair<std::int64_t, std::string>, std::int64_t> model;
  for (std::int64_t count = 0; count < 90'000; ++count) {
    // Half of them start together.
    const std::int64_t start = count % 2 == 0 ? 500 : static_cast<std::int64_t>(random() % 1000);
    const std::string key = std::to_string(random() % 100'000);
    windows.put(key, timestamp(start), model[{start, key}] = count);
    if (count == 60'000) store.commit();
  }
  auto wanted = model.begin();
  for (const auto& [from, to] : {std::pair{0, 499}, {500, 500}, {501, 999}}) {
    for (const auto& [window, value] : windows.fetch_all(timestamp(from), timestamp(to))) {
      if (wanted == model.end() || wanted->second != value) break;
      windows.erase(window.key, window.window.start);
      ++wanted;
    }
  }
  CHECK(wanted == model.end());
  auto left = windows.fetch_all();
  CHECK_FALSE(left.begin() != left.end());
}

}  // namespace weir::detail::test
