#include <absl/strings/escaping.h>
#include <doctest/doctest.h>
#include <fmt/core.h>
#include <xxhash.h>

#include "base/clock.hpp"
#include "upgrade/commits.hpp"

namespace weir::detail::test {
namespace {

using TimeKind = CommittedTimes::Kind;

Checkpoint decode_text(const std::string& metadata) {
  return decode_checkpoint({{{"in", 0}, {7, metadata}}});
}

/// What a program that knows only Kafka Streams' fields commits.
broker::CommittedOffsets with_numbers(std::int64_t offset, const SavedNumbers& numbers) {
  broker::CommittedOffsets offsets =
      encode({.inputs = {{"in", {offset, timestamp(42)}}}, .saved = numbers}, 0);
  std::string& text = offsets.begin()->second.metadata;
  std::string bytes;
  REQUIRE(absl::Base64Unescape(text, &bytes));
  std::size_t size = 13;
  for (const auto& [name, number] : numbers) size += 12 + name.size();
  text = absl::Base64Escape(bytes.substr(0, size));
  return offsets;
}

std::string old_name(std::string_view prefix, std::string_view name) {
  return fmt::format("weir.{}{:08x}", prefix, XXH32(name.data(), name.size(), 0));
}

TEST_CASE("commit metadata reads both of Java's versions, ignores other text and refuses newer") {
  CHECK(decode_text("AQAAAAAAAAAq").inputs.at("in") == InputPosition{7, timestamp(42)});
  const std::string javas = "AgAAAAAAAAAqAAAAAQAAAAFhAAAAAAAAAAE=";
  CHECK(with_numbers(7, {{"a", 1}}).begin()->second.metadata == javas);
  const Checkpoint read = decode_text(javas);
  CHECK(read.saved == SavedNumbers{{"a", 1}});
  CHECK(read.times.stream_time == timestamp(42));
  CHECK(read.lineage == Lineage::none);
  const Checkpoint bare{.inputs = {{"in", {7}}}, .is_outdated = true};
  CHECK(decode_text("") == bare);
  CHECK(decode_text("consumerhostname") == bare);
  CHECK_THROWS_AS(decode_text("AwAAAAAAAAAq"), Error);
  // Kafka Streams' fields, and then a checkpoint in format 2.
  CHECK_THROWS_WITH(decode_text("AgAAAAAAAAAqAAAAAAgC"), doctest::Contains{"format 2"});
}

TEST_CASE("a checkpoint survives its encoding") {
  const ReshardMark mark{ReshardMark::Phase::copying, 2, 3, {{0, 9}}};
  Checkpoint checkpoint{
      {{"a", {5, timestamp(100), TopicId{~0ULL}, 0}}, {"b", {6, timestamp(90), {}, {}, mark}}},
      {{"sum", -1}},
      {.stream_time = timestamp(100),
       .has_claimed = true,
       .has_pending_work = true,
       .ended_tiers = 2},
      Lineage{7},
      {Lineage{7}},
      {{hash_of("log"), {12, TopicId{3}, true}}},
      {{hash_of("log"), 2}}};
  checkpoint.times.set(TimeKind::watermark, "a", no_time);
  checkpoint.times.set(TimeKind::hold, "a", timestamp(80));
  broker::CommittedOffsets offsets = encode(checkpoint, 4);
  CHECK(decode_checkpoint(offsets) == checkpoint);
  ++offsets.at({"a", 4}).offset;
  CHECK(decode_checkpoint(offsets).is_outdated);
}

TEST_CASE("tasks that have become one go on from both their commits") {
  broker::CommittedOffsets offsets = encode(
      {{{"a", {1, timestamp(5)}}}, {{"n", 2}}, {}, Lineage{8}, {}, {{hash_of("x"), {4}}}}, 0);
  offsets.merge(encode(
      {{{"b", {1, timestamp(9)}}}, {{"n", 1}}, {}, Lineage{7}, {}, {{hash_of("y"), {6}}}}, 0));
  const Checkpoint joined = decode_checkpoint(offsets);
  CHECK(joined.lineage == Lineage{8});
  CHECK(joined.ancestors == std::set{Lineage{7}, Lineage{8}});
  CHECK(joined.saved.at("n") == 2);
  CHECK(joined.times.stream_time == timestamp(9));
  CHECK(joined.changelogs.size() == 2);
  CHECK(!joined.is_outdated);
}

TEST_CASE("the numbers of an earlier release become a checkpoint") {
  const auto stamp = static_cast<std::int64_t>(XXH64("in=7,", 5, 0) >> 2U << 1U);
  SavedNumbers numbers{{"own", 3},
                       {"weir.lineage", 11},
                       {"weir.end.at", stamp + 1},
                       {"weir.end.lost", 4},
                       {"weir.end.tx", 2},
                       {old_name("end.", "log"), 20},
                       {old_name("v.", "log"), 2},
                       {old_name("end.tw", "in"), 30},
                       {old_name("end.te", "store"), 25}};
  const Checkpoint read = upgrade::read_checkpoint(with_numbers(7, numbers));
  CHECK(read.saved == SavedNumbers{{"own", 3}});
  CHECK(read.lineage == Lineage{11});
  CHECK(read.inputs.at("in") == InputPosition{7, timestamp(42), {}, 4});
  CHECK(read.changelogs == std::map{std::pair{hash_of("log"), ChangelogEnd{20, {}, true}}});
  CHECK(read.value_versions.at(hash_of("log")) == 2);
  CHECK(read.times.get(TimeKind::watermark, "in") == timestamp(30));
  CHECK(read.times.get(TimeKind::expiry, "store") == timestamp(25));
  CHECK(read.times.ended_tiers == 2);
  CHECK(!read.is_outdated);

  const Checkpoint after_java = upgrade::read_checkpoint(with_numbers(8, numbers));
  CHECK(after_java.is_outdated);
  CHECK(after_java.end_of("log") == ChangelogEnd{20});
  numbers["weir.end.at"] = stamp;
  CHECK(upgrade::read_checkpoint(with_numbers(7, numbers)).end_of("log") == ChangelogEnd{20});
}

}  // namespace
}  // namespace weir::detail::test
