// What Weir relies on in a broker and its clients. It is run on Kafka and on the broker in memory.

#include "contract.hpp"

#include <doctest/doctest.h>

#include <array>
#include <atomic>

#include "weir/weir.hpp"

namespace weir::contract {
namespace {

using namespace std::chrono_literals;
using namespace detail;
using namespace detail::broker;
using Lines = std::vector<std::string>;

constexpr Duration patience = 60s;

template <class Condition>
bool eventually(const Condition& holds) {
  for (Retry retry{patience}; !retrying(patience, holds);) {
    if (!retry.pause()) return false;
  }
  return true;
}

/// "passes", "may pass", "needs a new client" or "is permanent".
template <class Call>
std::string outcome_of(const Call& call) try {
  call();
  return "passes";
} catch (const PermanentError&) {
  return "is permanent";
} catch (const KafkaError& error) {
  return error.is_retriable() ? "may pass" : "needs a new client";
}

/// A topic and a group of its own for each case.
struct Site {
  [[nodiscard]] std::unique_ptr<Clients> open() const {
    auto opened = connect(config);
    opened->open_consumers(1, 1);
    return opened;
  }

  void create(const broker::Properties& settings = {}, std::int32_t partitions = 1) const {
    retrying(patience,
             [&] { clients->admin().create_topics({{name, partitions, -1, settings}}, 10s); });
    REQUIRE(eventually([&] { return clients->admin().partition_count(name) == partitions; }));
    REQUIRE(eventually([&] { return edge(Edge::end) >= 0; }));
  }

  [[nodiscard]] std::unique_ptr<Producer> producer(const std::optional<std::string>& id = {},
                                                   const broker::Properties& defaults = {}) const {
    auto made = clients->make_producer({"contract", defaults, id});
    REQUIRE(eventually([&] { return made->partition_count(name).has_value(); }));
    if (id) retrying(patience, [&] { made->init_transactions(1s); });
    return made;
  }

  /// Gives the end that was acknowledged, or 0.
  std::int64_t write(Producer& to, std::string_view key, NullableBytes value,
                     std::int32_t partition = 0, Timestamp time = system_now()) const {
    std::int64_t end = 0;
    REQUIRE(to.send(to.topic(name), partition, {key, value, time}, {}, &end) ==
            Producer::Sent::taken);
    REQUIRE(to.flush(patience));
    return end;
  }

  [[nodiscard]] std::int64_t edge(Edge which, std::int32_t partition = 0) const {
    return retrying(patience,
                    [&] { return clients->admin().list_offsets({{name, partition}}, which, 1s); })
        .begin()
        ->second;
  }

  /// As "OFFSET KEY=VALUE", until the reader has reached `end`.
  Lines read(Consumer& from, std::int64_t start, std::int64_t end) const {
    Lines lines;
    const auto reader = from.read(place, start, [] {}, {});
    REQUIRE(eventually([&] {
      for (const InputBatch batch = reader->poll(100); const InputRecord& record : batch.records)
        lines.push_back(
            fmt::format("{} {}={}", record.offset, *record.key, record.value.value_or("null")));
      return reader->position() >= end && reader->lag() == 0;
    }));
    CHECK(reader->position() == end);
    return lines;
  }

  [[nodiscard]] CommittedOffsets committed() const {
    return retrying(patience, [&] { return clients->group().committed({place}, 1s); });
  }

  std::string name = fmt::format("contract-{}", random_id());
  TopicPartition place{name, 0};
  Config config = make_config({{"application.id", name},
                               {"bootstrap.servers", address()},
                               // So that the inputs show what the logs hide.
                               {"processing.guarantee", "at_least_once"},
                               {"isolation.level", "read_uncommitted"},
                               {"session.timeout.ms", "2000"},
                               {"heartbeat.interval.ms", "100"},
                               {"log.level", "error"}},
                              {});
  std::unique_ptr<Clients> clients = open();
};

TEST_CASE_FIXTURE(Site, "topics are created once, and described with their defaults") {
  CHECK(!retrying(patience, [&] { return clients->admin().partition_count(name); }));
  CHECK(outcome_of([&] { clients->admin().list_offsets({place}, Edge::end, 500ms); }) ==
        "may pass");
  create({{"cleanup.policy", "compact"}}, 3);
  clients->admin().create_topics({{name, 5}}, 10s);
  CHECK(clients->admin().partition_count(name) == 3);
  CHECK(clients->admin().list_topics(10s).at(name) == 3);
  const auto settings = clients->admin().describe_topics({name}, 10s).at(name);
  CHECK(settings.at("cleanup.policy") == "compact");
  CHECK(settings.at("delete.retention.ms") == "86400000");
}

TEST_CASE_FIXTURE(Site, "a topic keeps its id, and one that is created again has another") {
  const auto ids = [&] {
    return retrying(
        patience, [&] { return clients->admin().topic_ids({name, name + "-missing", name}, 1s); });
  };
  CHECK(clients->admin().topic_ids({}, 1s).empty());
  CHECK(ids().empty());
  create();
  const auto first = ids();
  REQUIRE(first.size() == 1);
  CHECK(first.at(name) != detail::TopicId::unknown);
  CHECK(open()->admin().topic_ids({name}, 10s) == first);
  delete_topic(*clients, name);
  CHECK(eventually([&] { return ids().empty(); }));
  create();
  CHECK(ids().at(name) != first.at(name));
}

TEST_CASE_FIXTURE(Site, "a time leads to the first record that is no older, or to the end") {
  create({}, 1);
  const auto writer = producer();
  const Timestamp now = system_now();
  for (const Duration age : {30s, 10s, 20s}) write(*writer, "a", "", 0, now - age);
  const auto offset_at = [&](Duration age) {
    return retrying(patience, [&] { return clients->admin().offsets_at({place}, now - age, 1s); })
        .at(place);
  };
  CHECK(offset_at(30s) == 0);
  CHECK(offset_at(20s) == 1);
  CHECK(offset_at(5s) == 3);
}

TEST_CASE_FIXTURE(Site, "records keep their order, and a key decides its partition") {
  create({}, 3);
  const auto writer = producer();
  CHECK(write(*writer, "a", "1") == 1);
  CHECK(write(*writer, "b", std::nullopt) == 2);
  CHECK(read(clients->inputs(), 0, 2) == Lines{"0 a=1", "1 b=null"});
  CHECK(read(clients->inputs(), 1, 2) == Lines{"1 b=null"});
  REQUIRE(partition_of("a", 3) == 1);
  write(*writer, "a", "2", any_partition);
  CHECK(edge(Edge::end, 1) == 1);
}

TEST_CASE_FIXTURE(Site, "a reader is woken when its queue stops being empty") {
  create();
  std::atomic<int> wakes = 0;
  const auto reader = clients->inputs().read(place, 0, [&] { ++wakes; }, {});
  REQUIRE(eventually([&] {
    return reader->poll(10).records.empty() && reader->is_drained() && reader->lag() == 0;
  }));
  const int before = wakes;
  write(*producer(), "a", "1");
  CHECK(eventually([&] { return wakes > before; }));
  CHECK(reader->poll(10).records.size() == 1);
}

TEST_CASE_FIXTURE(Site, "an open transaction holds back committed readers and offsets") {
  create();
  const auto writer = producer(name);
  writer->begin_transaction();
  write(*writer, "a", "1");
  write(*producer(), "plain", "2");
  writer->send_offsets({{place, {7, "text"}}}, name, patience);
  CHECK(edge(Edge::end) == 2);
  CHECK(retrying(patience, [&] { return clients->logs().readable_ends({place}, 1s); }).at(place) ==
        0);
  CHECK(read(clients->inputs(), 0, 2).size() == 2);
  CHECK(outcome_of([&] { clients->group().committed({place}, 500ms); }) == "may pass");
  const auto so_far = [&] {
    return retrying(patience, [&] { return clients->group().committed_so_far({place}, 1s); });
  };
  CHECK(so_far().empty());

  writer->commit_transaction(patience);
  CHECK(committed().at(place).offset == 7);
  CHECK(so_far().at(place).metadata == "text");
  CHECK(committed().at(place).metadata == "text");
  // The marker takes an offset.
  CHECK(read(clients->logs(), 0, 3) == Lines{"0 a=1", "1 plain=2"});
}

TEST_CASE_FIXTURE(Site, "a second producer of an id aborts the first one's work, and fences it") {
  create();
  const auto zombie = producer(name);
  zombie->begin_transaction();
  write(*zombie, "a", "1");
  zombie->send_offsets({{place, {7, ""}}}, name, patience);
  const auto successor = producer(name);
  CHECK(committed().empty());
  CHECK(read(clients->logs(), 0, 2).empty());
  SUBCASE("its commit fails") {
    CHECK(outcome_of([&] { zombie->commit_transaction(patience); }) == "needs a new client");
  }
  SUBCASE("its records are refused") {
    CHECK(write(*zombie, "b", "2") == 0);
    CHECK(zombie->take_refusals().at(0).cause == Refusal::Cause::other);
  }
  CHECK(edge(Edge::end) == 2);
}

TEST_CASE_FIXTURE(Site, "a transaction that is left open is aborted at its timeout") {
  create();
  const auto writer = producer(name, {{"transaction.timeout.ms", "2000"}});
  writer->begin_transaction();
  write(*writer, "a", "1");
  CHECK(read(clients->logs(), 0, 2).empty());
  CHECK(outcome_of([&] { writer->commit_transaction(patience); }) == "needs a new client");
}

TEST_CASE_FIXTURE(Site, "a group has one leader, and only its members commit") {
  create();
  const std::array members{open(), open()};
  std::array<bool, 2> leads{};
  const auto settles_with = [&](std::size_t count) {
    return eventually([&] {
      bool have_joined = true;
      for (std::size_t i = 0; i < count; ++i) {
        if (const auto change = members.at(i)->group().poll()) leads.at(i) = change->is_leader;
        have_joined = have_joined && members.at(i)->group().has_joined();
      }
      const GroupDescription group = clients->admin().describe_group(name);
      return have_joined && group.is_stable && group.has_assignment &&
             group.members.size() == count && group.members.contains(members[0]->member_name()) &&
             std::count(leads.begin(), leads.begin() + count, true) == 1;
    });
  };
  retrying(patience, [&] { clients->group().commit({{place, {3, ""}}}, 1s); });
  for (const auto& member : members) member->group().join(name, [] {});
  REQUIRE(settles_with(2));
  CHECK(outcome_of([&] { clients->group().commit({{place, {9, ""}}}, 2s); }) == "may pass");
  CHECK(committed().at(place).offset == 3);

  members[1]->group().leave(5s);
  CHECK(settles_with(1));
  members[0]->group().leave(5s);
  CHECK(eventually([&] { return clients->admin().describe_group(name).members.empty(); }));
}

TEST_CASE_FIXTURE(Site, "a reader outside the log says so") {
  create();
  const auto writer = producer();
  for (const char* key : {"a", "b", "c"}) write(*writer, key, "1");
  CHECK(clients->admin().delete_records({{place, 2}}, 10s).empty());
  CHECK(clients->admin().delete_records({{place, 9}}, 10s).contains(place));
  CHECK(edge(Edge::start) == 2);
  CHECK(read(clients->logs(), 2, 3) == Lines{"2 c=1"});
  for (const std::int64_t offset : {1, 4}) {
    const auto reader = clients->logs().read(place, offset, [] {}, {});
    CHECK(
        eventually([&] { return reader->poll(10).records.empty() && reader->is_out_of_range(); }));
  }
}

TEST_CASE_FIXTURE(Site, "a reader is not told of the fault of the one before it") {
  create();
  write(*producer(), "a", "1");
  for (int round = 0; round < 24; ++round) {
    // These pauses aim at a reader that goes while its first fetch is under way.
    sleep_for(120ms);
    auto reader = clients->inputs().read(place, 9, [] {}, {});
    sleep_for(Duration{round % 3});
    reader.reset();
    sleep_for(20ms);
    reader = clients->inputs().read(place, 0, [] {}, {});
    REQUIRE(
        eventually([&] { return !reader->poll(1).records.empty() || reader->is_out_of_range(); }));
    REQUIRE(!reader->is_out_of_range());
  }
}

TEST_CASE_FIXTURE(
    Site, "compaction keeps each key's last record at its offset, and then drops tombstones") {
  create({{"cleanup.policy", "compact"},
          {"segment.ms", "50"},
          {"delete.retention.ms", "100"},
          {"min.cleanable.dirty.ratio", "0"}});
  const auto writer = producer();
  write(*writer, "a", "1");
  write(*writer, "b", "1");
  write(*writer, "a", "2");
  write(*writer, "b", std::nullopt);
  CHECK(eventually([&] {
    // Kafka cleans a segment only once another follows it.
    Lines lines = read(clients->logs(), 0, write(*writer, "filler", "0"));
    std::erase_if(lines, [](const std::string& line) { return line.ends_with("filler=0"); });
    return lines == Lines{"2 a=2"};
  }));
  CHECK(edge(Edge::start) == 0);
}

TEST_CASE_FIXTURE(Site, "retention goes by the records' own times") {
  create({{"retention.ms", "3600000"}});
  const auto writer = producer();
  write(*writer, "old", "1", 0, system_now() - 2h);
  CHECK(eventually([&] { return edge(Edge::start) == 1; }));
  write(*writer, "new", "2");
  CHECK(read(clients->inputs(), 1, 2) == Lines{"1 new=2"});
}

TEST_CASE_FIXTURE(Site, "a topic's offsets are deleted with it") {
  create();
  retrying(patience, [&] { clients->group().commit({{place, {3, ""}}}, 1s); });
  CHECK(committed().at(place).offset == 3);
  delete_topic(*clients, name);
  CHECK(eventually([&] { return committed().empty(); }));
}

}  // namespace
}  // namespace weir::contract
