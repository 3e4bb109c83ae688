#include <doctest/doctest.h>

#include <random>

#include "state/local_state.hpp"
#include "weir/topology.hpp"

namespace weir::detail::test {
namespace {

struct Idle final : Processor<Unit, Unit> {
  explicit Idle(ByteStore /*store*/) {}
  void process(const Record& /*record*/) override {}
};

struct QueriedState {
  static Topology one_store() {
    Topology topology;
    topology.processor<Idle>("idle", topology.source("in", serde::unit, serde::unit),
                             topology.byte_store("s", {.queryable = true}));
    return topology;
  }

  void commit(const std::string& key, NullableBytes value) {
    const auto changes = std::make_shared<RecordBuffer>();
    changes->add(key, value, {});
    state.add(0, changes);
  }
  [[nodiscard]] std::optional<Partitioner::Hash> hash() const {
    KeyFits fits;
    fits.add(state.metadata(0).key_fit.value().summary());
    return fits.hash_of(0);
  }

  Blueprint blueprint{one_store(), "test"};
  SharedCopy shared;
  LocalState state{blueprint, {0}, std::nullopt};
};

TEST_CASE_FIXTURE(QueriedState, "a query sees all that is committed, written or not") {
  std::mt19937 chance{1};  // NOLINT(cert-msc*)
  const auto any_key = [&] { return std::to_string(chance() % 40); };
  std::map<std::string, std::string> model;
  REQUIRE(state.flush());
  state.offer(shared, {});
  for (int round = 0; round < 2000; ++round) {
    if (const std::string key = any_key(); chance() % 3 == 0) {
      commit(key, std::nullopt);
      model.erase(key);
    } else {
      commit(key, model[key] = std::to_string(round));
    }
    if (chance() % 30 == 0) REQUIRE(state.flush());
    const KeyRange range{any_key(), chance() % 4 == 0 ? std::nullopt : std::optional{any_key()},
                         chance() % 2 == 0};
    std::vector<std::pair<std::string, std::string>> expected;
    std::ranges::copy_if(model, std::back_inserter(expected),
                         [&](const auto& entry) { return range.contains(entry.first); });
    if (range.reverse) std::ranges::reverse(expected);
    decltype(expected) found;
    REQUIRE(
        shared.read(0, [&](const SharedCopy::Role&, const StoreBase& base, StorageReader& reader) {
          CHECK(reader.get(base.table, range.from).has_value() == model.contains(range.from));
          for (const auto cursor = reader.cursor(base.table, range); cursor->next();)
            found.emplace_back(cursor->key(), cursor->stored().value);
        }));
    REQUIRE(found == expected);
  }
  state.reset(0);
  state.offer(shared, {});
  CHECK(!shared.read(0, [](const auto&, const auto&, auto&) {}));
}

TEST_CASE_FIXTURE(QueriedState, "a copy tells since when it lacks a commit of its own task") {
  const auto at = [](int seconds) { return Instant{std::chrono::seconds{seconds}}; };
  const auto behind_since = [&] {
    Instant since;
    REQUIRE(shared.read(
        0, [&](const SharedCopy::Role& role, const auto&, auto&) { since = role.behind_since; }));
    return since;
  };
  REQUIRE(state.flush());
  state.offer(shared, {.generation = 2});
  // The task has ended, so that commit is never taken.
  shared.expect_commit(1, at(10));
  CHECK(behind_since() == Instant::max());
  shared.expect_commit(2, at(20));
  shared.expect_commit(2, at(30));
  shared.on_commit_taken(1);
  CHECK(behind_since() == at(20));
  shared.on_commit_taken(2);
  CHECK(behind_since() == at(30));
  shared.on_commit_taken(2);
  CHECK(behind_since() == Instant::max());
}

TEST_CASE_FIXTURE(QueriedState, "a store knows by which hash its keys lie, until one strays") {
  const Partitioner by_crc{Partitioner::Hash::crc32, 4};
  bool tracks_from_the_start = false;
  SUBCASE("as they are written") { tracks_from_the_start = true; }
  SUBCASE("in files that do not say") {}
  if (tracks_from_the_start) state.track_keys(2, 4);
  if (tracks_from_the_start) CHECK(!hash());
  std::string stray;
  for (int number = 0; number < 200; ++number) {
    const std::string key = std::to_string(number);
    by_crc.partition_of(key) == 2 ? commit(key, "") : void(stray = key);
  }
  REQUIRE(state.flush());
  state.track_keys(2, 4);
  CHECK(hash() == Partitioner::Hash::crc32);
  commit(stray, "");
  CHECK(!hash());
}

}  // namespace
}  // namespace weir::detail::test
