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
      const std::string value(random() % 40 == 0 ? 9000 : random() % 200, 'v');
      changes->add(key, erases ? NullableBytes{} : value, {});
      erases ? void(contents.erase(key)) : void(contents[key] = value);
    }
    state.add(0, std::move(changes));
    REQUIRE(state.flush());
    REQUIRE_NOTHROW(lmdb::check_integrity(folder));
  }
  return contents;
}

/// The keys and the sizes of the values, since a large value's own bytes have no structure.
std::map<std::string, std::size_t> sizes_in(const LocalState& state) {
  std::map<std::string, std::size_t> sizes;
  const auto reader = state.bases().at(0).storage->reader();
  const KeyRange all;
  for (const auto cursor = reader->cursor(0, all); cursor->next();) {
    sizes[std::string{cursor->key()}] = cursor->stored().value.size();
  }
  return sizes;
}

}  // namespace

TEST_SUITE_BEGIN("damaged files");

TEST_CASE("files with a page lost or overwritten are set aside, unless that page was not in use") {
  int set_aside = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    const TemporaryFolder parent;
    const std::filesystem::path folder = parent.path() / "0_0";
    std::map<std::string, std::size_t> sizes;
    for (const auto& [key, value] : fill(folder, seed)) sizes[key] = value.size();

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
    if (is_set_aside) sizes.clear();
    CHECK(sizes_in(*state) == sizes);
    set_aside += is_set_aside ? 1 : 0;
  }
  CHECK(set_aside > 20);
  CHECK(set_aside < 60);
}

TEST_SUITE_END();

}  // namespace weir::detail::test
