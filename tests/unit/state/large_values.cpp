#include <map>

#include "base/stored_data_error.hpp"
#include "store_rig.hpp"

namespace weir::detail::test {
namespace {

constexpr std::size_t record_limit = 400;
using Logged = std::vector<std::pair<std::string, std::optional<std::string>>>;
using Values = std::map<std::string, std::string>;

Blueprint with_values() {
  return with_store([](Topology& topology) { return topology.byte_store("values"); });
}

void append(ValueSplitter& splitter, const std::string& key, NullableBytes value, Logged& log) {
  RecordBuffer records;
  splitter.add({key, value, {}}, record_limit, records);
  for (std::size_t i = 0; i < records.size(); ++i) {
    REQUIRE(size_of(records[i].key) + size_of(records[i].value) + record_overhead <= record_limit);
    log.emplace_back(records[i].key.value_or(""), records[i].value);
  }
}

bool is_superseded(const Logged& log, std::size_t offset) {
  return std::ranges::count(std::span{log}.subspan(offset + 1), log[offset].first,
                            &Logged::value_type::first) > 0;
}

Values contents(const LocalState& state) {
  Values values;
  const KeyRange all;
  const auto reader = state.bases().at(0).storage->reader();
  for (const auto cursor = reader->cursor(0, all); cursor->next();)
    values.emplace(cursor->key(), cursor->stored().value);
  return values;
}

}  // namespace

TEST_SUITE_BEGIN("large values");

TEST_CASE("a reader gets each large value whole, whatever compaction takes and wherever it dies") {
  const Blueprint blueprint = with_values();
  const std::string mark{parts_mark};
  const std::array<std::string, 4> keys{"", "k", mark, mark + std::string(5, '\0')};
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    ValueSplitter splitter;
    Logged log;
    Values model;
    std::set<std::string> ever;
    for (int write = 0; write < 25; ++write) {
      const std::string& key = keys.at(random() % keys.size());
      std::string value = random() % 4 == 0 ? mark : "";
      value.append(random() % 2 == 0 ? random() % 20 : random() % 2000,
                   static_cast<char>('a' + write));
      const bool is_erasure = random() % 5 == 0;
      is_erasure ? void(model.erase(key)) : void(model[key] = *ever.insert(value).first);
      append(splitter, key, is_erasure ? NullableBytes{} : value, log);
    }

    const TemporaryFolder folder;
    std::optional<LocalState> state{std::in_place, blueprint, std::vector<std::size_t>{0},
                                    folder.path()};
    state->advance(0, 0, 0);
    for (std::int64_t offset = 0; (offset = state->position(0, 0).value_or(0)) < std::ssize(log);) {
      auto records = std::make_shared<RecordBuffer>();
      const auto end =
          std::min<std::int64_t>(offset + 1 + static_cast<int>(random() % 6), std::ssize(log));
      for (; offset < end; ++offset) {
        if (!is_superseded(log, offset) || random() % 8 > 0)
          records->add(log[offset].first, log[offset].second, {});
      }
      state->add(0, records);
      state->advance(0, 0, end);
      if (random() % 3 > 0) continue;
      REQUIRE(state->flush());
      for (const auto& [key, value] : contents(*state)) REQUIRE(ever.contains(value));
      if (random() % 2 == 0) state.emplace(blueprint, std::vector<std::size_t>{0}, folder.path());
    }
    REQUIRE(state->flush());
    REQUIRE(contents(*state) == model);

    // The task that goes on from there knows which parts to erase.
    ValueSplitter next{state->bases().at(0).large_values};
    REQUIRE(!next.torn_key());
    for (const std::string& key : keys) append(next, key, std::nullopt, log);
    for (std::size_t offset = 0; offset < log.size(); ++offset)
      REQUIRE((!log[offset].second || is_superseded(log, offset)));
  }
}

TEST_CASE("a task does not start on a value of which the log has lost a part") {
  const Blueprint blueprint = with_values();
  ValueSplitter splitter;
  Logged log;
  append(splitter, "k", std::string(1000, 'x'), log);
  LocalState state{blueprint, {0}, std::nullopt};
  for (const auto& [key, value] : std::span{log}.subspan(1))
    state.add(0, changes_of({{key, value}}));
  REQUIRE(state.flush());
  StoreSet stores{blueprint, state.bases(), false};
  CHECK_THROWS_AS(stores.resume(no_time), StoredDataError);
}

TEST_SUITE_END();

}  // namespace weir::detail::test
