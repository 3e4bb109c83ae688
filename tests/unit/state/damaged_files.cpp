#include <fstream>
#include <map>

#include "state/lmdb_integrity.hpp"
#include "store_rig.hpp"

namespace weir::detail::test {
namespace {

using Contents = std::map<std::string, std::string>;

constexpr std::size_t page_bytes = 4096;

const Blueprint& one_byte_store() {
  static const Blueprint blueprint =
      with_store([](Topology& topology) { return topology.byte_store("texts"); });
  return blueprint;
}

/// Grows and shrinks a store, with long keys and large values among the rest. The files must pass
/// the check after each flush.
Contents fill(const std::filesystem::path& folder, unsigned seed) {
  std::mt19937 random{seed};
  LocalState state{one_byte_store(), {0}, folder};
  Contents contents;
  for (int flush = 0; flush < 8; ++flush) {
    auto changes = std::make_shared<RecordBuffer>();
    for (int change = 0; change < 400; ++change) {
      const auto number = random() % 600;
      const std::string key = std::to_string(number) + std::string(number % 50 == 0 ? 700 : 0, 'k');
      const bool erases = random() % 8 < (flush % 3 == 2 ? 7U : 1U);
      const std::string value(random() % 40 == 0 ? 9000 : random() % 200,
                              static_cast<char>('a' + flush));
      changes->add(key, erases ? NullableBytes{} : value, {});
      erases ? void(contents.erase(key)) : void(contents[key] = value);
    }
    state.add(0, std::move(changes));
    REQUIRE(state.flush());
    REQUIRE_NOTHROW(lmdb::inspect(folder, lmdb::Depth::all));
  }
  return contents;
}

Contents contents_of(const LocalState& state) {
  Contents contents;
  const auto reader = state.bases().at(0).storage->reader();
  const KeyRange all;
  for (const auto cursor = reader->cursor(0, all); cursor->next();)
    contents[std::string{cursor->key()}] = cursor->stored().value;
  // A lookup takes another way through the tree.
  for (const auto& [key, value] : contents) {
    const auto found = reader->get(0, key);
    if (!found || found->value != value) contents["a lookup differs"];
  }
  return contents;
}

/// In the headers of the file and its pages, where bytes are few and decide much, or else anywhere.
std::size_t pick_place(std::mt19937& random, std::size_t size) {
  const std::size_t page = random() % (size / page_bytes) * page_bytes;
  switch (random() % 4) {
    case 0: return (random() % 2 * page_bytes) + (random() % 152);
    case 1: return page + (random() % 32);
    case 2: return page + page_bytes - 1 - (random() % 256);
    default: return random() % size;
  }
}

}  // namespace

TEST_SUITE_BEGIN("damaged files");

TEST_CASE("files with a page lost or overwritten are set aside, unless that page was not in use") {
  int set_aside = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    const TemporaryFolder parent;
    const std::filesystem::path folder = parent.path() / "0_0";
    const Contents contents = fill(folder, seed);

    std::mt19937 random{seed};
    const std::size_t place =
        random() % (std::filesystem::file_size(folder / "data.mdb") / page_bytes) * page_bytes;
    if (seed % 3 == 0) {
      std::filesystem::resize_file(folder / "data.mdb", place + 1);
    } else {
      std::string page(page_bytes, '\0');
      if (seed % 3 == 1) std::ranges::generate(page, [&] { return static_cast<char>(random()); });
      std::fstream{folder / "data.mdb"}.seekp(static_cast<std::streamoff>(place)) << page;
    }

    std::string said;
    const Log log{LogLevel::warning, [&](LogLevel, std::string_view line) { said += line; }};
    const auto state = open_local_state(one_byte_store(), {0}, folder, log);
    const bool is_set_aside = std::filesystem::exists(parent.path() / "0_0.damaged" / "data.mdb");
    CHECK(is_set_aside == (said.find("0_0.damaged") != std::string::npos));
    CHECK(contents_of(*state) == (is_set_aside ? Contents{} : contents));
    set_aside += is_set_aside ? 1 : 0;
  }
  CHECK(set_aside > 20);
  CHECK(set_aside < 60);
}

TEST_CASE("a byte that has changed anywhere is found, or changes nothing") {
  const TemporaryFolder parent;
  const std::filesystem::path sound = parent.path() / "sound";
  const std::filesystem::path folder = parent.path() / "0_0";
  const Contents contents = fill(sound, 1);
  {
    // A flip can make the snapshot before the last one count, which is as sound.
    LocalState state{one_byte_store(), {0}, sound};
    state.advance(0, 0, 1);
    REQUIRE(state.flush());
  }
  const std::size_t size = std::filesystem::file_size(sound / "data.mdb");
  int set_aside = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    std::mt19937 random{seed};
    const auto place = static_cast<std::streamoff>(pick_place(random, size));
    CAPTURE(seed);
    CAPTURE(place);
    std::filesystem::remove_all(folder);
    std::filesystem::copy(sound, folder);
    {
      std::fstream file{folder / "data.mdb"};
      const int change = seed % 2 == 0 ? 1 << (random() % 8) : 1 + static_cast<int>(random() % 255);
      const auto changed = static_cast<char>(file.seekg(place).get() ^ change);
      file.seekp(place).put(changed);
    }

    bool is_set_aside = false;
    const Log log{LogLevel::warning, [&](LogLevel, std::string_view) { is_set_aside = true; }};
    const auto state = open_local_state(one_byte_store(), {0}, folder, log);
    set_aside += is_set_aside ? 1 : 0;
    Contents expected = is_set_aside ? Contents{} : contents;
    REQUIRE(contents_of(*state) == expected);
    if (is_set_aside) continue;
    // A wrong list of free pages shows only once they are used.
    auto changes = std::make_shared<RecordBuffer>();
    for (int number = 0; number < 600; number += 2)
      changes->add(std::to_string(number), expected[std::to_string(number)] = std::string(300, 'n'),
                   {});
    state->add(0, std::move(changes));
    REQUIRE(state->flush());
    REQUIRE(contents_of(*state) == expected);
  }
  CHECK(set_aside > 200);
  CHECK(set_aside < 1000);
}

TEST_CASE("a value that changes while the files are open is not believed") {
  const TemporaryFolder parent;
  LocalState state{one_byte_store(), {0}, parent.path()};
  auto changes = std::make_shared<RecordBuffer>();
  changes->add("balance", "one thousand", {});
  state.add(0, std::move(changes));
  REQUIRE(state.flush());
  {
    std::fstream file{parent.path() / "data.mdb"};
    const std::string bytes{std::istreambuf_iterator<char>{file}, {}};
    file.seekp(static_cast<std::streamoff>(bytes.find("one thousand"))) << "ten";
  }
  CHECK_THROWS_AS(state.bases().at(0).storage->reader()->get(0, "balance"), DamagedFiles);
}

TEST_SUITE_END();

}  // namespace weir::detail::test
