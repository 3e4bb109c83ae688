#include <map>

#include "store_rig.hpp"

namespace weir::detail::test {
namespace {

using Maps = MapStore<std::string, std::string, std::string>;
using MapRig = StoreRig<Maps, std::map<std::string, std::map<std::string, std::string>>>;
using Elements = std::vector<std::pair<std::string, std::string>>;

template <class Range>
Elements elements_of(Range range) {
  Elements all;
  for (const auto& [subkey, value] : range) all.emplace_back(subkey, value);
  return all;
}

/// Each is the start of another.
std::string key_of_collection(auto& rig) {
  return std::string{"k\0\0\0\0\1", static_cast<std::size_t>(rig.below(4) * 2)};
}

void change_map(MapRig& rig, const std::string& key, StoredMap<std::string, std::string> map) {
  auto& model = rig.model[key];
  const std::string subkey = rig.key();
  const std::string value = rig.value();
  const std::int64_t dice = rig.below(40);
  if (dice < 12) {
    map.put(subkey, value);
    model[subkey] = value;
  } else if (dice < 22) {
    map.update(subkey, [](std::string& text) { text += '+'; });
    model[subkey] += '+';
  } else if (dice < 34) {
    REQUIRE(map.erase(subkey) == (model.erase(subkey) == 1));
  } else if (dice < 37) {
    for (std::int64_t count = rig.below(150); count > 0; --count)
      map.put(std::to_string(count), model[std::to_string(count)] = value.substr(0, 3));
  } else {
    map.clear();
    model.clear();
  }
}

void check_map(MapRig& rig, const std::string& key,
               const StoredMap<std::string, std::string>& map) {
  const auto& model = rig.model[key];
  const Elements all{model.begin(), model.end()};
  REQUIRE(map.size() == std::ssize(model));
  REQUIRE(elements_of(map.all()) == all);
  REQUIRE(map.first() == (all.empty() ? std::nullopt : std::optional{all.front()}));
  REQUIRE(map.last() == (all.empty() ? std::nullopt : std::optional{all.back()}));
  const auto [from, to] = std::minmax({rig.key(), rig.key()});
  REQUIRE(map.get(from) == (model.contains(from) ? std::optional{model.at(from)} : std::nullopt));
  REQUIRE(elements_of(map.range(from, to, ScanOrder::descending)) ==
          Elements{std::reverse_iterator{model.upper_bound(to)},
                   std::reverse_iterator{model.lower_bound(from)}});
}

}  // namespace

TEST_SUITE_BEGIN("collection properties");

TEST_CASE("a map store agrees with std::map through undoing, commits, flushes and crashes") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    MapRig rig{with_store([&](Topology& topology) {
                 return topology.map_store("maps", serde::string, serde::string, serde::string,
                                           {.in_memory = seed % 3 == 0});
               }),
               seed};
    for (int call = 0; call < 300; ++call) {
      rig.call([&](Maps& maps) {
        const std::string key = key_of_collection(rig);
        for (std::int64_t count = rig.below(4); count > 0; --count)
          change_map(rig, key, maps.at(key));
        check_map(rig, key, maps.at(key));
        std::map<std::string, std::int64_t> sizes;
        for (const auto& [each, size] : maps.keys()) sizes[each] = size;
        std::erase_if(rig.model, [](const auto& each) { return each.second.empty(); });
        REQUIRE(sizes.size() == rig.model.size());
        for (const auto& [each, model] : rig.model) REQUIRE(sizes[each] == std::ssize(model));
      });
    }
  }
}

TEST_CASE("a list store agrees with std::deque through the same") {
  using Lists = ListStore<std::string, std::string>;
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    StoreRig<Lists, std::map<std::string, std::deque<std::string>>> rig{
        with_store([](Topology& topology) {
          return topology.list_store("lists", serde::string, serde::string);
        }),
        seed};
    for (int call = 0; call < 400; ++call) {
      rig.call([&](Lists& lists) {
        const std::string key = key_of_collection(rig);
        auto list = lists.at(key);
        auto& model = rig.model[key];
        const std::int64_t dice = rig.below(20);
        for (std::int64_t count = dice == 0 ? 90 : dice < 9 ? 1 : 0; count > 0; --count)
          list.push_back(model.emplace_back(rig.value()));
        if (dice == 9) list.clear(), model.clear();
        if (dice > 9) {
          const bool is_front = dice < 16;
          const auto popped = is_front ? list.pop_front() : list.pop_back();
          REQUIRE(popped == (model.empty()
                                 ? std::nullopt
                                 : std::optional{is_front ? model.front() : model.back()}));
          if (popped) is_front ? model.pop_front() : model.pop_back();
        }
        std::deque<std::string> all;
        for (const auto& [position, value] : list.all()) all.push_back(value);
        REQUIRE(all == model);
        REQUIRE(list.size() == std::ssize(model));
      });
    }
  }
}

TEST_CASE("clearing takes no memory for the elements, and later seals erase them all") {
  const Blueprint blueprint = with_store([](Topology& topology) {
    return topology.map_store("maps", serde::string, serde::int64, serde::int64);
  });
  LocalState state{blueprint, {0}, std::nullopt};
  REQUIRE(state.flush());
  StoreSet stores{blueprint, state.bases(), true};
  stores.environment().is_writable = true;
  const auto commit = [&] {
    stores.keep();
    const std::uint64_t seal = stores.open_seal();
    const Changes changes = stores.seal(SIZE_MAX).at(0);
    state.add(0, changes);
    REQUIRE(state.flush());
    stores.on_durable(seal);
    return changes->size();
  };
  auto map = Access::make<MapStore<std::string, std::int64_t, std::int64_t>>(
                 static_cast<StoreCore&>(stores.at(0)))
                 .at("k");
  for (std::int64_t at = 0; at < 50'000; ++at) map.put(at, at);
  commit();
  map.put(7, 8);
  CHECK(commit() == 1);
  map.clear();
  CHECK(stores.environment().ledger.bytes < 1000);
  CHECK(!map.first());
  do {
    CHECK(commit() < 20'000);
  } while (stores.has_chores());
  const KeyRange all;
  CHECK(!state.bases().at(0).storage->reader()->cursor(0, all)->next());
}

TEST_SUITE_END();

}  // namespace weir::detail::test
