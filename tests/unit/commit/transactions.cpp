#include "commit/transactions.hpp"

#include "../state/store_rig.hpp"
#include "commit/commit_metadata.hpp"
#include "commit/commit_sizer.hpp"

namespace weir::detail::test {
namespace {

using namespace std::chrono_literals;

struct RecordedTransactions : Transactions {
  void write(const OutputBatch& /*output*/) override { calls += "output "; }
  void write_changelog(std::size_t /*store*/, std::int32_t /*partition*/,
                       const Changes& /*changes*/, std::int64_t& end) override {
    calls += "changelog ";
    ends.push_back(&end);
  }
  void flush() override {
    calls += "flush ";
    for (std::int64_t* end : ends) *end = std::max(*end, acknowledged_end);
  }
  std::int64_t find_end(const TopicPartition& /*place*/) override { return found_end; }
  void commit(const broker::CommittedOffsets& offsets) override {
    calls += "commit";
    committed = offsets;
  }

  /// Each task has a record of output, and two for a changelog that ended at 10.
  void commit_tasks(std::int32_t count) {
    std::vector<CommitRequest> requests;
    for (TaskId task; task.partition < count; ++task.partition) {
      requests.push_back({task,
                          {1, {}, {{0, changes_of({{"a", "1"}, {"b", "2"}})}}},
                          {.inputs = {{"in", {5}}}, .changelogs = {{hash_of(changelog), {10}}}}});
      requests.back().seal.output.add("out", 0, {"key", "value", {}}, {});
    }
    detail::commit(blueprint, requests, *this);
  }

  Blueprint blueprint = with_store([](Topology& topology) { return topology.byte_store("s"); });
  std::string changelog = "test-s-changelog";
  std::int64_t acknowledged_end = 13;
  std::int64_t found_end = 99;
  std::vector<std::int64_t*> ends;
  std::string calls;
  broker::CommittedOffsets committed;
};

TEST_CASE_FIXTURE(RecordedTransactions, "one transaction has all the tasks' records and offsets") {
  commit_tasks(2);
  CHECK(calls == "output changelog output changelog flush commit");
  CHECK(committed.at({"in", 0}).offset == 5);
  CHECK(committed.at({"in", 1}).offset == 5);
}

TEST_CASE_FIXTURE(RecordedTransactions, "the checkpoint says where each changelog ends") {
  SUBCASE("as acknowledged") {}
  SUBCASE("as found, if the acknowledgement had no offset") {
    acknowledged_end = 0;
    found_end = 13;
  }
  commit_tasks(1);
  CHECK(decode_checkpoint(committed).end_of(changelog) == ChangelogEnd{13});
}

TEST_CASE_FIXTURE(RecordedTransactions, "a changelog that is too short fails the commit") {
  acknowledged_end = 2;
  found_end = 11;
  CHECK_THROWS_AS(commit_tasks(1), broker::KafkaError);
  CHECK(committed.empty());
}

TEST_CASE("transactions shrink to what Kafka takes in time, and grow again") {
  constexpr std::size_t mebibyte = 1U << 20U;
  CommitSizer sizer{8s};
  // Neither slow round trips nor a stall say that the link is narrow.
  sizer.on_committed({{{}, 0}}, 2s);
  sizer.on_committed({{{}, 16 * mebibyte}}, 2900ms);
  sizer.on_committed({{{}, 100}}, 7s);
  CHECK(sizer.most_bytes() > 1000 * mebibyte);
  sizer.on_committed({{{0, 0}, 8 * mebibyte}, {{0, 1}, 8 * mebibyte}}, 6s);
  CHECK(sizer.most_bytes() == 4 * mebibyte);
  sizer.on_committed({{{}, 0}}, 2s);
  sizer.on_committed({{{}, 4 * mebibyte}}, 2100ms);
  CHECK(sizer.most_bytes() == 5 * mebibyte);
  sizer.on_failed({{{}, 5 * mebibyte}}, 1s, "fenced");
  CHECK(sizer.most_bytes() == 5 * mebibyte);
  sizer.on_failed({{{}, 16 * mebibyte}}, 8s, "timed out");
  CHECK(sizer.most_bytes() == mebibyte);
}

TEST_CASE("a commit may fail nine times in a row, or time out twice") {
  CommitSizer sizer{10s};
  for (int failure = 1; failure < 10; ++failure) sizer.on_failed({{{0, 0}, 1000}}, 1s, "fenced");
  CHECK_THROWS_AS(sizer.on_failed({{{0, 0}, 1000}}, 1s, "fenced"), broker::PermanentError);

  for (const std::size_t shrinking : {16'000'000, 1'000'000, 300'000, 64'000, 64'000})
    sizer.on_failed({{{0, 2}, shrinking}}, 10s, "throttled");

  const CommitSizer::Sizes large{{{0, 1}, 1'000'000}};
  // Only committing about as much as failed ends a run of failures.
  for (const std::size_t committed : {250'000, 250'000, 10}) {
    sizer.on_failed(large, 10s, "late");
    sizer.on_failed(large, 10s, "late");
    for (int commit = 0; commit < 2; ++commit) sizer.on_committed({{{0, 1}, committed}}, 1ms);
  }
  CHECK_THROWS_WITH(sizer.on_failed(large, 10s, "late"),
                    doctest::Contains{"transaction.timeout.ms"});
}

}  // namespace
}  // namespace weir::detail::test
