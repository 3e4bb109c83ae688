#include "broker/packs.hpp"

#include <random>

#include "../state/store_rig.hpp"
#include "task/input_queue.hpp"
#include "topology/reach.hpp"
#include "weir/fluent.hpp"

namespace weir::detail::test {
namespace {

using namespace std::chrono_literals;

struct PackedRow {
  std::optional<std::string> key, value;
  Timestamp time;
  Headers headers;
  friend bool operator==(const PackedRow&, const PackedRow&) = default;
};

struct Unpacked {
  explicit Unpacked(std::string pack, broker::RowForm wanted = {})
      : bytes{std::move(pack)}, form{std::move(wanted)} {
    broker::unpack({broker::pack_key, bytes, {}, 5}, form, rows, expansions);
  }

  std::string bytes;
  broker::RowForm form;
  broker::Expansions expansions;
  std::vector<InputRecord> rows;
};

struct Stop {
  std::string name;
  std::optional<double> height;
  static auto fields() { return weir::fields("name", &Stop::name, "height", &Stop::height); }
  friend bool operator==(const Stop&, const Stop&) = default;
};

struct Trip {
  std::int64_t id = 0;
  std::uint8_t seats = 0;
  bool is_open = false;
  float price = 0;
  Timestamp start, booked;
  std::vector<Stop> stops;
  std::map<std::string, int> notes;
  static auto fields() {
    return weir::fields("id", &Trip::id, "seats", &Trip::seats, "open", &Trip::is_open, "price",
                        &Trip::price, "start", &Trip::start, "booked",
                        since_epoch<std::chrono::milliseconds>(&Trip::booked), "stops",
                        &Trip::stops, "notes", &Trip::notes);
  }
  friend bool operator==(const Trip&, const Trip&) = default;
};

struct LaterTrip : Trip {
  std::optional<std::string> guide;
  static auto fields() {
    return std::tuple_cat(weir::fields("guide", &LaterTrip::guide), Trip::fields());
  }
};

template <class T>
std::string pack_of(const T& value) {
  const CompactForm form = serde::json<T>().compact_form();
  std::string bytes;
  REQUIRE(form.encode(&value, bytes));
  broker::PackWriter pack{form.layout, 10'000};
  REQUIRE(pack.add({"k", bytes, {}}, {}, true));
  return pack.seal();
}

Repeats repeats_ahead_of(
    const std::function<void(Topology&, const Grouped<std::string, std::string, Unit>&)>& wire) {
  Topology topology;
  wire(topology, stream(topology, "in", serde::string, serde::string)
                     .group_by([](const std::string&, const std::string& value) { return value; }));
  const Blueprint blueprint{topology, "test"};
  const auto sink = std::ranges::find(blueprint.nodes(), true, &NodeSpec::is_repartition);
  return repeats_at(blueprint, static_cast<std::size_t>(sink - blueprint.nodes().begin()));
}

}  // namespace

TEST_SUITE_BEGIN("packs");

TEST_CASE("a pack gives back its rows, and never outgrows its limit") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random{seed};
    const auto bytes = [&]() -> std::optional<std::string> {
      if (random() % 5 == 0) return std::nullopt;
      return std::string(random() % 3 == 0 ? random() % 300 : random() % 2,
                         static_cast<char>(random()));
    };
    const std::size_t limit = 1500 + (random() % 200'000);
    broker::PackWriter pack{"", limit};
    std::vector<PackedRow> written;
    for (;;) {
      PackedRow row{bytes(), bytes(),
                    timestamp(static_cast<std::int64_t>(random() >> (1 + (random() % 63))))};
      if (random() % 9 == 0) row.headers = {{"a", bytes()}, {"", bytes()}};
      const auto copies = static_cast<std::int32_t>(random() % 20 == 0 ? 1 + (random() % 50) : 1);
      if (!pack.add({row.key, row.value, row.time}, row.headers, false, copies)) break;
      written.insert(written.end(), static_cast<std::size_t>(copies), row);
    }
    const Unpacked read{pack.seal()};
    CHECK(read.bytes.size() <= limit);
    std::vector<PackedRow> again;
    for (const InputRecord& row : read.rows) {
      REQUIRE(std::pair{row.offset, row.index} ==
              std::pair<std::int64_t, std::int32_t>{5, again.size()});
      again.push_back(
          {std::optional<std::string>{row.key}, row.plain_value(), row.time, row.headers});
    }
    CHECK((!written.empty() && again == written));
  }
}

TEST_CASE("a pack with any byte changed or cut off is refused whole") {
  const std::string pack = pack_of(Stop{"summit", 3.5});
  for (std::size_t place = 0; place < pack.size(); ++place) {
    std::string changed = pack;
    changed[place] = static_cast<char>(changed[place] ^ 4);
    CHECK_THROWS_AS(Unpacked{changed}, SerdeError);
    CHECK_THROWS_AS(Unpacked{pack.substr(0, place)}, SerdeError);
  }
}

TEST_CASE("a compact value is the same value, and becomes the very JSON that its serde writes") {
  const Serde json{serde::json<Trip>()};
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937_64 random{seed};
    const auto time = [&] {
      return timestamp(static_cast<std::int64_t>(random() % 4'000'000'000'000));
    };
    Trip trip{static_cast<std::int64_t>(random()) >> (random() % 64),
              static_cast<std::uint8_t>(random()),
              random() % 2 == 0,
              static_cast<float>(random() % 1000) / 7,
              time(),
              time()};
    while (random() % 3 != 0)
      trip.stops.push_back(
          {"é\"\n" + std::to_string(seed), random() % 2 == 0 ? std::optional{-0.1} : std::nullopt});
    if (random() % 2 == 0) trip.notes = {{"a", -1}};
    const Unpacked own{pack_of(trip), {serde::json<Trip>().compact_form()}};
    Trip again{.stops = {{"left over"}}};
    REQUIRE(own.rows.at(0).compact != nullptr);
    own.rows[0].compact->decode(own.rows[0].value.value(), &again);
    CHECK((again == trip));
    CHECK(own.rows[0].plain_value() == json.to_bytes(trip));
  }
}

TEST_CASE("builds with and without a member read each other's compact values") {
  LaterTrip later{{.id = 7, .stops = {{"inn"}}}, "Ada"};
  const Unpacked by_earlier{pack_of(later), {serde::json<Trip>().compact_form()}};
  CHECK((Serde{serde::json<Trip>()}.from_bytes(by_earlier.rows.at(0).value) == later));
  const Unpacked by_later{pack_of<Trip>(later), {serde::json<LaterTrip>().compact_form()}};
  const LaterTrip read = Serde{serde::json<LaterTrip>()}.from_bytes(by_later.rows.at(0).value);
  CHECK((read == later && !read.guide));
}

TEST_CASE("a value that JSON would refuse has no compact form either") {
  const Stop stop{"\xff"};
  std::string bytes;
  CHECK(!serde::json<Stop>().compact_form().encode(&stop, bytes));
}

TEST_CASE("an input that starts within a pack passes over the rows and copies that were taken") {
  Topology topology;
  topology.discard(topology.source("in", serde::string, serde::string));
  const Blueprint blueprint{topology, "test"};
  broker::PackWriter pack{"", 1000};
  for (const std::int32_t copies : {1, 5, 1}) pack.add({"k", "v", {}}, {}, false, copies);
  const std::string bytes = pack.seal();
  for (std::int32_t taken = 0; taken < 7; ++taken) {
    const Unpacked read{bytes, {.takes_copies = taken % 2 == 0}};
    InputQueue queue{0,
                     blueprint.nodes()[0],
                     "in",
                     0,
                     {.offset = 5, .rows_taken = taken},
                     {blueprint.time_graph().source(0), no_time}};
    CHECK(queue.place() == std::pair<std::int64_t, std::int32_t>{5, taken});
    queue.add({read.rows});
    for (std::int32_t next = taken; next < 7; queue.pop()) {
      REQUIRE(queue.place() == std::pair<std::int64_t, std::int32_t>{5, next});
      queue.decode();
      CHECK(queue.origin().offset == 1'000'000'000'005'000 + next);
      next += queue.head().copies;
    }
    CHECK(queue.place() == std::pair<std::int64_t, std::int32_t>{6, 0});
  }
}

TEST_CASE("records that are only counted become one with the latest time, also on disk") {
  const TemporaryFolder folder;
  OutputBatch batch;
  const auto write = [&](const std::string& topic, const RecordBuffer::View& record) {
    if (!batch.count_with_earlier(topic, record)) batch.add(topic, any_partition, record, {});
  };
  for (std::int64_t time = 0; time < 1500; ++time)
    write("t", {"a", "v", timestamp(time == 3 ? 9000 : time)});
  write("u", {"a", "v", {}});
  write("t", {"a", std::nullopt, {}});
  batch.spill(folder.path());
  write("t", {"a", "v", {}});
  std::vector<std::pair<int, std::int64_t>> rows;
  batch.for_each_part([&](const OutputBatch& part) {
    for (std::size_t index = 0; index < part.size(); ++index)
      rows.emplace_back(part.route(index).copies, millis(part.record(index).time));
  });
  CHECK((rows == std::vector<std::pair<int, std::int64_t>>{
                     {1000, 9000}, {500, 1499}, {1, 0}, {1, 0}, {1, 0}}));
}

TEST_CASE("records are added up ahead of a repartition only where nobody can tell") {
  using Texts = Grouped<std::string, std::string, Unit>;
  static const AggregateOptions at_commit{.emit = Emit::at_commit};
  CHECK(repeats_ahead_of([](Topology&, const Texts& in) { in.count("n", at_commit); }) ==
        Repeats::are_counted);
  CHECK(repeats_ahead_of([](Topology&, const Texts& in) {
          in.count_distinct("n",
                            [](const std::string&, const std::string& value) { return value; });
        }) == Repeats::are_ignored);
  CHECK(repeats_ahead_of([](Topology&, const Texts& in) { in.count("n"); }) == Repeats::matter);
  CHECK(repeats_ahead_of([](Topology&, const Texts& in) {
          in.windowed_by(Tumbling{1s, 0s}).count("n", at_commit);
        }) == Repeats::matter);
  CHECK(repeats_ahead_of([](Topology&, const Texts& in) {
          in.count("n", {.emit = Emit::at_commit, .store = {.time_to_live = 1s}});
        }) == Repeats::matter);
  CHECK(repeats_ahead_of([](Topology& topology, const Texts& in) {
          static_cast<void>(stream(topology, "other", serde::string, serde::string)
                                .join("j", in.count("n", at_commit),
                                      [](const std::string& text, std::int64_t) { return text; }));
        }) == Repeats::matter);
}

}  // namespace weir::detail::test
