#include "../state/store_rig.hpp"
#include "manifest/definitions.hpp"
#include "snapshot/entry_lines.hpp"
#include "snapshot/snapshot_files.hpp"
#include "weir/fluent.hpp"
#include "weir/test_driver.hpp"

namespace weir::detail::test {
namespace {

Topology counting_as(const std::string& store) {
  Topology topology;
  stream(topology, "in", serde::string, serde::string)
      .repartition("words")
      .group_by_key()
      .count(store)
      .to("out", serde::string, serde::int64);
  return topology;
}

/// Of the application "live" on three partitions. It has counted "a" 7 times, and an eighth is on
/// its way.
void write_counts(const std::filesystem::path& folder) {
  const Blueprint blueprint{counting_as("counts"), "live"};
  SnapshotWriter writer{folder};
  writer.manifest().set_application_id("live");
  for (const char* topic : {"in", "live-words-repartition", "live-counts-changelog"})
    (*writer.manifest().mutable_partition_counts())[topic] = 3;
  auto& histories = *writer.manifest().mutable_manifest()->mutable_histories();
  histories.Add()->set_topic("live-words-repartition");
  format::History& counts = *histories.Add();
  counts.set_topic("live-counts-changelog");
  *counts.add_definitions() = define_store(blueprint, 0);
  writer.begin_part({"live-counts-changelog", partition_of("a", 3)}, 1, false);
  writer.add({"a", Serde{serde::int64}.to_bytes(7), timestamp(1)}, {});
  writer.begin_part({"live-words-repartition", partition_of("a", 3)}, 1, true);
  writer.add({"a", "", timestamp(2)}, {});
  writer.finish();
}

TEST_CASE("a TestDriver starts from a snapshot, under the checks of a start") {
  const TemporaryFolder folder;
  write_counts(folder.path());
  const TestOptions options{.snapshot = folder.path()};
  TestDriver driver{counting_as("counts"), options};
  auto out = driver.topic("out", serde::string, serde::int64);
  driver.commit();
  CHECK(out.read().back().value == 8);
  driver.restart();
  driver.topic("in", serde::string, serde::string).write("a", "");
  CHECK(out.read().back().value == 9);
  CHECK_THROWS_WITH_AS(TestDriver(counting_as("renamed"), options),
                       doctest::Contains("store 'counts' holds data"), Error);
}

TEST_CASE("any bytes come back from their line, which stays one line") {
  const auto check = [](const auto& serde) {
    const Blueprint blueprint = with_store(
        [&](Topology& topology) { return topology.map_store("map", serde, serde, serde); });
    const EntryLines lines{blueprint.stores()[0], "app-map-changelog"};
    std::mt19937 random{3};
    const auto bytes = [&](std::size_t size) {
      constexpr std::string_view awkward{"\t\n\r\\@=\"+- ,xNEB01\xff\xef\xbb\xbf\x7f\0", 23};
      std::string made;
      while (made.size() < size) made += awkward[random() % awkward.size()];
      return made;
    };
    const bool is_text = blueprint.stores()[0].codecs.key->traits().is_verbatim;
    const auto some = [&] { return bytes(is_text ? random() % 5 : 8); };
    for (int round = 0; round < 3000; ++round) {
      const Entry entry{some(), {}, some(), some(), timestamp(std::int64_t{1} << (random() % 62))};
      const std::string line = lines.print(entry);
      REQUIRE(line.find_first_of("\r\n") == line.size() - 1);
      Cells cells{""};
      for (const char byte : line.substr(0, line.size() - 1))
        byte == '\t' ? void(cells.emplace_back("")) : void(cells.back().value() += byte);
      CAPTURE(line);
      const Entry read = lines.parse(cells);
      REQUIRE(std::tie(read.key, read.subkey, read.value, read.time) ==
              std::tie(entry.key, entry.subkey, entry.value, entry.time));
    }
  };
  check(serde::string);
  check(serde::float64);
}

}  // namespace
}  // namespace weir::detail::test
