#include <map>

#include "state/lmdb_integrity.hpp"
#include "store_rig.hpp"

namespace weir::detail::test {
namespace {

using Model = std::map<std::string, std::string>;

const Blueprint& plain_store() {
  static const Blueprint blueprint =
      with_store([](Topology& topology) { return topology.byte_store("texts"); });
  return blueprint;
}

Model entries_of(const LocalState& state) {
  Model found;
  const auto reader = state.bases().at(0).storage->reader();
  const KeyRange all;
  for (const auto cursor = reader->cursor(0, all); cursor->next();)
    found[std::string{cursor->key()}] = cursor->stored().value;
  return found;
}

TEST_CASE("spilled changes reach the files with the next flush, and a crash loses only them") {
  const TemporaryFolder folder;
  std::mt19937 random{5};
  Model flushed;
  for (std::int64_t life = 0; life < 4; ++life) {
    LocalState state{plain_store(), {0}, folder.path()};
    CHECK(entries_of(state) == flushed);
    CHECK(state.position(0, 0).value_or(0) == life);
    state.advance(0, 0, life);
    REQUIRE(state.flush());
    Model model = flushed;
    for (int lot = 1; lot <= 45; ++lot) {
      auto changes = std::make_shared<RecordBuffer>();
      for (int change = 0; change < 500; ++change) {
        const auto number = random() % 9000;
        const std::string key =
            std::to_string(number) + std::string(number % 99 == 0 ? 700 : 0, 'k');
        const std::string value(random() % 900, static_cast<char>('a' + (lot % 26)));
        const bool erases = random() % 4 == 0;
        changes->add(key, erases ? NullableBytes{} : value, {});
        erases ? void(model.erase(key)) : void(model[key] = value);
      }
      state.add(0, std::move(changes));
      if (lot != 35) {
        if (lot % 2 == 0) REQUIRE(state.spill());
        continue;
      }
      state.advance(0, 0, life + 1);
      REQUIRE(state.flush());
      CHECK(entries_of(state) == (flushed = model));
    }
    CHECK(state.has_spilled());
  }
}

TEST_CASE("files that are mostly empty shrink, and keep the tables that are not open") {
  const TemporaryFolder folder;
  const auto size = [&] { return std::filesystem::file_size(folder.path() / "data.mdb"); };
  const auto with_other_table = [&] {
    return open_lmdb_storage(folder.path(), {"other"}, [](std::string_view) {});
  };
  const auto other = std::make_shared<RecordBuffer>();
  other->add("key", "kept", {});
  std::vector<TableWrite> writes(1);
  writes[0].changes = {{other}, KeyLayout{plain_store().stores()[0]}, -1};
  REQUIRE(with_other_table()->write(writes, "", Atomicity::all_or_nothing));

  constexpr int keys = 200'000;
  const std::string value(300, 'v');
  auto state =
      std::make_unique<LocalState>(plain_store(), std::vector<std::size_t>{0}, folder.path());
  auto reader = state->bases().at(0).storage->reader();
  std::uintmax_t full = 0;
  for (const bool erases : {false, true}) {
    full = size();
    for (int first = 0; first < keys; first += 20'000) {
      auto changes = std::make_shared<RecordBuffer>();
      for (int key = first; key < first + 20'000; ++key) {
        if (!erases || key % 10 != 0)
          changes->add(std::to_string(keys + key), erases ? NullableBytes{} : value, {});
      }
      state->add(0, std::move(changes));
      REQUIRE(state->flush());
    }
  }
  CHECK(size() < full / 2);
  CHECK(reader->get(0, std::to_string(keys + 10)).value_or(Stored{}).value == value);
  reader.reset();
  CHECK(entries_of(*state).size() == keys / 10);
  CHECK(lmdb::inspect(folder.path(), lmdb::Depth::all) == lmdb::Contents::with_checksums);
  state.reset();
  const auto storage = with_other_table();
  CHECK(storage->reader()->get(0, "key").has_value());
}

}  // namespace
}  // namespace weir::detail::test
