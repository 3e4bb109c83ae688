#include <sys/resource.h>

#include <csignal>
#include <fstream>

#include "local_state.pb.h"
#include "state/state_directory.hpp"
#include "store_rig.hpp"
#include "weir/json.hpp"

namespace weir::detail::test {
namespace {

constexpr std::size_t small_map = 64U << 10U;

const Blueprint& texts() {
  static const Blueprint blueprint =
      with_store([](Topology& topology) { return topology.byte_store("texts"); });
  return blueprint;
}

std::optional<std::string> stored(const LocalState& state, std::string_view key) {
  const auto reader = state.bases().at(0).storage->reader();
  const auto found = reader->get(0, key);
  return found ? std::optional<std::string>{found->value} : std::nullopt;
}

/// Makes writes past a size fail as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_{std::signal(SIGXFSZ, SIG_IGN)} {
    REQUIRE(getrlimit(RLIMIT_FSIZE, &before_) == 0);
    const rlimit limit{bytes, before_.rlim_max};
    REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    static_cast<void>(std::signal(SIGXFSZ, handler_));
  }

 private:
  rlimit before_{};
  sighandler_t handler_;
};

template <class Action>
std::string error_from(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace

TEST_SUITE_BEGIN("local state");

TEST_CASE("the map grows when it fills, but never under a reader") {
  const TemporaryFolder folder;
  LocalState state{texts(), {0}, folder.path(), small_map};
  state.add(0, changes_of({{"small", "1"}}));
  REQUIRE(state.flush());
  const auto reader = state.bases().at(0).storage->reader();
  const std::string_view in_the_map = reader->get(0, "small").value_or(Stored{}).value;

  const std::string large(40 * small_map, 'x');
  state.add(0, changes_of({{"large", large}}));
  CHECK_FALSE(state.flush());
  CHECK(in_the_map == "1");
  reader->release();
  CHECK(state.flush());
  CHECK(stored(state, "large") == large);
}

TEST_CASE("a full disk is named as the cause, and leaves the data and its offset as they were") {
  const TemporaryFolder folder;
  const std::string large(4U << 20U, 'x');
  {
    LocalState state{texts(), {0}, folder.path()};
    state.add(0, changes_of({{"kept", "1"}}));
    state.advance(0, 0, 1);
    REQUIRE(state.flush());
    state.add(0, changes_of({{"kept", "2"}, {"large", large}}));
    state.advance(0, 0, 3);
    const std::string message = error_from([&] {
      const FileSizeLimit limit{1U << 20U};
      static_cast<void>(state.flush());
    });
    CHECK(message.find("disk may be full") != std::string::npos);
    CHECK(message.find(folder.path()) != std::string::npos);
  }
  const LocalState state{texts(), {0}, folder.path()};
  CHECK(state.position(0, 0) == 1);
  CHECK(stored(state, "kept") == "1");
  CHECK(stored(state, "large") == std::nullopt);
}

TEST_CASE("a large flush that is cut short leaves a part only where its log can make that good") {
  const TemporaryFolder folder;
  const std::string value(1000, 'x');
  auto many = std::make_shared<RecordBuffer>();
  for (int key = 100'000; key < 140'000; ++key) many->add(std::to_string(key), value, {});
  bool is_logged = true;
  bool is_anchored = true;
  SUBCASE("a store that follows its log") {}
  SUBCASE("one whose files do not yet say so") { is_anchored = false; }
  SUBCASE("one without a log") { is_logged = false; }
  const Blueprint blueprint = with_store(
      [&](Topology& topology) { return topology.byte_store("texts", {.logged = is_logged}); });
  {
    LocalState state{blueprint, {0}, folder.path()};
    if (is_anchored) state.advance(0, 0, 0);
    REQUIRE(state.flush());
    state.add(0, many);
    state.advance(0, 0, 40'000);
    const FileSizeLimit limit{30U << 20U};
    CHECK_THROWS_AS(static_cast<void>(state.flush()), EnvironmentError);
  }
  LocalState state{blueprint, {0}, folder.path()};
  CHECK(state.position(0, 0).value_or(0) == 0);
  CHECK(stored(state, "100000").has_value() == (is_logged && is_anchored));
  CHECK(stored(state, "139999") == std::nullopt);

  state.add(0, many);
  state.advance(0, 0, 40'000);
  REQUIRE(state.flush());
  const auto reader = state.bases().at(0).storage->reader();
  const KeyRange all;
  std::size_t count = 0;
  for (const auto cursor = reader->cursor(0, all); cursor->next();) ++count;
  CHECK(count == many->size());
}

TEST_CASE("a global store is not flushed in parts before its files can recognize its topic") {
  const Blueprint blueprint = with_store([](Topology& topology) {
    return topology.global_store("rows", "rows", serde::string, serde::string);
  });
  LocalState state{blueprint, {0}, std::nullopt};
  state.advance(0, 0, 0);
  for (const std::int64_t offset : {0, 1}) {
    REQUIRE(state.flush());
    state.set_last_record(0, 0, {offset, 7});
    state.advance(0, 0, offset + 1);
    CHECK(state.is_unanchored() == (offset == 0));
  }
}

TEST_CASE("a half-restored store that is closed has the offset of its data") {
  const TemporaryFolder folder;
  {
    LocalState state{texts(), {0}, folder.path()};
    state.add(0, changes_of({{"a", "1"}, {"a", std::nullopt}, {"a", "2"}}));
    state.advance(0, 0, 3);
    REQUIRE(state.flush());
    state.add(0, changes_of({{"a", "3"}}));
    state.advance(0, 0, 4);
  }
  const LocalState state{texts(), {0}, folder.path()};
  CHECK(state.position(0, 0) == 3);
  CHECK(stored(state, "a") == "2");
}

TEST_CASE("files of a newer format are refused by name and left alone") {
  const TemporaryFolder folder;
  format::LocalState newer;
  newer.set_format(7);
  REQUIRE(open_lmdb_storage(folder.path(), {}, {})
              ->write({}, newer.SerializeAsString(), Atomicity::all_or_nothing));
  const auto contents = [&] {
    std::ostringstream bytes;
    bytes << std::ifstream{folder.path() / "data.mdb"}.rdbuf();
    return bytes.str();
  };
  const std::string before = contents();
  CHECK(error_from([&] { LocalState{texts(), {0}, folder.path()}; }).find("format 7") !=
        std::string::npos);
  CHECK(contents() == before);
}

TEST_CASE("a store whose keys lie otherwise than before starts from nothing") {
  const TemporaryFolder folder;
  {
    LocalState state{texts(), {0}, folder.path()};
    state.add(0, changes_of({{"a", "1"}}));
    state.advance(0, 0, 1);
    REQUIRE(state.flush());
  }
  const Blueprint timers = with_store(
      [](Topology& topology) { return topology.timer_store("texts", serde::string, Clock::wall); });
  LocalState state{timers, {0}, folder.path()};
  REQUIRE(state.flush());
  CHECK(state.position(0, 0) == std::nullopt);
  CHECK(stored(state, "a") == std::nullopt);
}

TEST_CASE("a window changelog may be trimmed up to its last record that has expired") {
  const Blueprint windows = with_store([](Topology& topology) {
    return topology.window_store("windows", serde::string, serde::string,
                                 {Duration{10}, Duration{100}});
  });
  LocalState state{windows, {0}, std::nullopt};
  state.set_expiry(0, timestamp(150));
  std::int64_t offset = 0;
  const auto write = [&](std::int64_t start) {
    std::string key;
    KeyLayout{windows.stores()[0]}.append_changelog({"k", start}, key);
    state.add(0, changes_of({{key, "v"}}));
    state.advance(0, 0, ++offset);
    REQUIRE(state.flush());
    return state.expired_offset(0);
  };
  CHECK(write(0) == 0);
  CHECK(write(50) == 0);
  CHECK(write(10) == 0);
  CHECK(write(99) == 0);
  CHECK(write(100) == 1);
  // The record for window 10 lies behind the one for 50, which is still needed.
  CHECK(write(140) == 1);
  CHECK(write(150) == 3);
  // The commits' watermark has not got there.
  CHECK(write(1000) == 3);
  state.set_expiry(0, timestamp(1000));
  CHECK(write(1000) == 7);
}

TEST_CASE("versions that no read can reach are swept, as far as the commits allow") {
  const Blueprint versions = with_store([](Topology& topology) {
    return topology.versioned_store("versions", serde::string, serde::string, Duration{100});
  });
  LocalState state{versions, {0}, std::nullopt};
  const auto write = [&](const std::string& key, NullableBytes value, std::int64_t time) {
    auto changes = std::make_shared<RecordBuffer>();
    changes->add(key, value, timestamp(time));
    state.add(0, changes);
    REQUIRE(state.flush());
    std::size_t count = 0;
    const KeyRange all;
    const auto reader = state.bases().at(0).storage->reader();
    for (const auto cursor = reader->cursor(0, all); cursor->next();) ++count;
    return count;
  };
  for (const std::int64_t time : {1, 2, 950}) write("changed", "v", time);
  write("erased", "v", 3);
  write("erased", std::nullopt, 4);
  CHECK(write("new", "v", 1000) == 6);
  state.set_expiry(0, timestamp(1000));
  write("new", "v", 1000);
  // The version from time 2 was in force when the history starts.
  CHECK(write("new", "v", 1000) == 3);
}

TEST_CASE("a cache stays within its limit, and says when only a write to storage can help") {
  constexpr std::size_t limit = 100'000;
  LocalState state{texts(), {0}, std::nullopt};
  StoreSet stores{texts(), state.bases(), false};
  stores.set_limit(limit);
  stores.environment().is_writable = true;
  auto store = Access::make<ByteStore>(static_cast<StoreCore&>(stores.at(0)));
  std::size_t highest = 0;
  int flushes = 0;
  for (int i = 0; i < 2000; ++i) {
    store.put(std::to_string(i), std::string(1000, 'x'));
    stores.keep();
    highest = std::max(highest, stores.environment().ledger.bytes);
    if (!stores.is_full()) continue;
    state.add(0, stores.seal(SIZE_MAX).at(0));
    REQUIRE(state.flush());
    stores.on_durable(++flushes);
  }
  CHECK(flushes >= 20);
  CHECK(highest < limit + (limit / 10));
  CHECK(store.get("0") == std::string(1000, 'x'));
}

TEST_CASE("a cache notices, before any seal, a value that starts to grow after a long calm") {
  using Lines = std::vector<std::string>;
  const Blueprint blueprint = with_store([](Topology& topology) {
    return topology.key_value_store("lines", serde::string, serde::json<Lines>());
  });
  const LocalState state{blueprint, {0}, std::nullopt};
  StoreSet stores{blueprint, state.bases(), false};
  stores.environment().is_writable = true;
  auto store =
      Access::make<KeyValueStore<std::string, Lines>>(static_cast<StoreCore&>(stores.at(0)));
  for (int i = 0; i < 100'000; ++i) {
    store.update("key", [](Lines& lines) { lines.resize(1); });
    stores.keep();
  }
  CHECK(stores.environment().ledger.bytes < 1000);
  constexpr std::size_t line_bytes = 100;
  for (std::size_t count = 1; count <= 20'000; ++count) {
    store.update("key", [&](Lines& lines) { lines.emplace_back(line_bytes, 'x'); });
    stores.keep();
    if (count >= 1000) REQUIRE(stores.environment().ledger.bytes > count * line_bytes / 2);
  }
}

TEST_CASE("a state directory keeps its id, and a copy of it has another") {
  const TemporaryFolder folder;
  const std::int64_t id = lock_state_directory(folder.path() / "one")->id();
  CHECK(lock_state_directory(folder.path() / "one")->id() == id);
  std::filesystem::copy(folder.path() / "one", folder.path() / "two");
  CHECK(lock_state_directory(folder.path() / "two")->id() != id);
}

TEST_SUITE_END();

}  // namespace weir::detail::test
