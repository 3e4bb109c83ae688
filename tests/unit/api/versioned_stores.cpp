#include <map>
#include <random>

#include "support.hpp"

namespace weir::api_test {
namespace {

using Versions = VersionedStore<std::string, std::string>;

auto declare_versions(Topology& topology) {
  return topology.versioned_store("versions", serde::string, serde::string, 100ms);
}

/// Keeps every version for ever, and hides those that the store may forget.
struct VersionModel {
  Version put(const std::string& key, const Bytes& value, std::int64_t time) {
    if (time < highest - 100) return Version::expired;
    highest = std::max(highest, time);
    keys[key][time] = value;
    return keys[key].rbegin()->first == time ? Version::latest : Version::earlier;
  }
  Bytes get(const std::string& key, std::int64_t as_of) {
    const auto next = keys[key].upper_bound(as_of);
    if (next == keys[key].begin() || (as_of < highest - 100 && next != keys[key].end())) return {};
    return std::prev(next)->second;
  }

  std::map<std::string, std::map<std::int64_t, Bytes>> keys;
  std::int64_t highest = -1;
};

}  // namespace

TEST_SUITE_BEGIN("versioned stores");

TEST_CASE("a version holds from its time until the next, and an erasure is one") {
  StoreRig<Versions> rig{declare_versions};
  rig.call(30, [](Versions& store) {
    CHECK(store.put("key", "b") == Version::latest);
    CHECK(store.put("key", "a", at(10)) == Version::earlier);
    CHECK(store.erase("key", at(20)) == Version::earlier);
  });
  const Versions store = rig.store();
  CHECK(store.get("key", at(9)) == Bytes{});
  CHECK(store.get_stamped("key", at(19)) == Stamped<std::string>{"a", at(10)});
  CHECK(store.get("key", at(29)) == Bytes{});
  CHECK(store.get("key") == "b");
}

TEST_CASE("an erasure that replaces a version stays in force when an earlier one comes") {
  StoreRig<Versions> rig{declare_versions};
  rig.call(3, [](Versions& store) {
    store.put("key", "erased");
    store.erase("key");
    CHECK(store.put("key", "earlier", at(2)) == Version::earlier);
    CHECK(store.get("key", at(4)) == Bytes{});
  });
}

TEST_CASE("its changelog has plain keys and values, and each key's latest version last") {
  StoreRig<Versions> rig{declare_versions};
  rig.call(30, [](Versions& store) { store.put("key", "new"); });
  rig.call(30, [](Versions& store) { store.erase("key", at(20)); });
  CHECK(timed(raw_topic(rig.driver(), "test-versions-changelog")) ==
        Lines{"key=new@30", "key=(null)@20", "key=new@30"});
}

TEST_CASE("a write from before the history is dropped and counted") {
  StoreRig<Versions> rig{declare_versions};
  rig.call(200, [](Versions& store) {
    store.put("other", "now");
    CHECK(store.put("key", "old", at(99)) == Version::expired);
    CHECK(store.put("key", "just in time", at(100)) == Version::latest);
  });
  CHECK(rig.driver().dropped("expired window") == 1);
}

TEST_CASE("it agrees with a model through commits, sweeps and restarts") {
  const std::array<std::string, 4> keys{"", "a", "a\0"s, std::string(600, 'k')};
  for (unsigned seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    const auto below = [&](std::int64_t limit) {
      return static_cast<std::int64_t>(random()) % limit;
    };
    StoreRig<Versions> rig{declare_versions, {}, {.commit_each_record = seed % 2 == 0}};
    VersionModel model;
    for (std::int64_t now = 200; now < 2000; now += below(25)) {
      rig.call(now, [&](Versions& store) {
        const std::string& key = keys.at(below(4));
        const std::int64_t time = now - (below(2) == 0 ? 0 : below(130));
        const Bytes value = below(4) == 0 ? Bytes{} : show(below(1000));
        CHECK((value ? store.put(key, *value, at(time)) : store.erase(key, at(time))) ==
              model.put(key, value, time));
        Lines latest;
        for (const std::string& each : keys) {
          const std::int64_t as_of = now - below(150);
          CHECK(store.get(each, at(as_of)) == model.get(each, as_of));
          if (const Bytes last = model.get(each, INT64_MAX)) latest.push_back(each + "=" + *last);
        }
        CHECK(entries(store.all()) == latest);
        std::ranges::reverse(latest);
        CHECK(entries(store.all(ScanOrder::descending)) == latest);
      });
      if (below(30) == 0) rig.driver().restart();
    }
  }
}

TEST_SUITE_END();

}  // namespace weir::api_test
