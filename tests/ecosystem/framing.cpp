// What other writers put in a real registry, and what Weir puts there. WEIR_REGISTRY is its URL.

#include <google/protobuf/wrappers.pb.h>

#include <cstdlib>

#include "../unit/api/support.hpp"
#include "avro/types.hpp"
#include "registry/client.hpp"
#include "registry/transport.hpp"
#include "weir/fluent.hpp"

namespace weir::api_test {
namespace {

enum class Size { small, large };

}  // namespace
}  // namespace weir::api_test

template <>
struct weir::Mapping<weir::api_test::Size> {
  static auto names() {
    return weir::fields("S", api_test::Size::small, "L", api_test::Size::large);
  }
};

namespace weir::api_test {
namespace {

RegistryOptions options() { return {.url = secure_getenv("WEIR_REGISTRY")}; }

std::set<std::string> subjects() {
  return Serde{serde::json<std::set<std::string>>()}.from_bytes(
      detail::registry::call(options(), "/subjects"));
}

/// Registers a schema as another program would, and gives the frame that names it.
std::string frame_of(const std::string& schema, const std::string& type = "AVRO",
                     std::string subject = "") {
  if (subject.empty()) subject = "other-" + show(std::ssize(subjects()));
  std::string frame(1, '\0');
  const auto entry = detail::registry::Client{options()}.publish(subject, {type, schema}, true);
  detail::append_big_endian(entry.id.value(), frame);
  return frame;
}

template <class T>
auto framed(const std::string& schema, Framing framing = {},
            const std::vector<avro::Reference>& references = {}) {
  return Serde{serde::registered(Registry{options()}, serde::avro<T>(schema, references), framing)};
}

std::string field(const std::string& name, const std::string& type) {
  return R"({"name":")" + name + R"(","type":)" + type + "}";
}
std::string record(const std::string& fields, const std::string& name = "Row") {
  return R"({"type":"record","name":")" + name + R"(","fields":[)" + fields + "]}";
}
std::string logical(const std::string& type, const std::string& rest) {
  return R"({"type":")" + type + R"(","logicalType":)" + rest + "}";
}
std::string text_datum(const std::string& text) {
  return static_cast<char>(2 * text.size()) + text;
}

template <class T>
struct One {
  T a{};
  static auto fields() { return weir::fields("a", &One::a); }
};

template <class T>
T resolved(const std::string& written, const std::string& datum, const std::string& wanted) {
  return framed<One<T>>(record(field("a", wanted)))
      .from_bytes(frame_of(record(field("a", written))) + datum, {"rows"})
      .a;
}

const std::string long_type = R"("long")";

// Apicurio refuses these schemas, which Confluent's registry holds.
TEST_CASE("a writer's default need not fit its type") {
  const avro::Schema reader{record(field("a", long_type))};
  for (const char* type : {R"("string","default":null)", R"(["null","int"],"default":"null")"}) {
    const auto types = std::make_shared<detail::avro::Types>();
    types->add(record(field("b", type) + "," + field("a", long_type)), detail::avro::Author::other);
    const auto writer =
        detail::Access::make<avro::Schema>(std::shared_ptr<const detail::avro::Types>{types});
    One<int> row;
    detail::avro::from_value(reader.decode(std::string{"\0\x0e", 2}, writer), row);
    CHECK(row.a == 7);
  }
}

TEST_CASE("a frame's indexes do not count the entry of a map<>") {
  const auto name_in = [](const std::string& field) {
    const auto writer = detail::registry::Client{options()}.understand(
        {"syntax = \"proto3\"; message A { " + field + " message B {} }", "PROTOBUF"});
    return writer.protobuf.message_type(0).nested_type(0).name();
  };
  CHECK(name_in("map<string, string> labels = 1;") == "B");
  CHECK(name_in("message LabelsEntry { option map_entry = true; }") == "LabelsEntry");
}

TEST_CASE("a stored time keeps its value when its schema's unit changes") {
  struct Row {
    Timestamp time;
    static auto fields() { return weir::fields("a", since_epoch<Duration>(&Row::time)); }
  };
  const auto schema = [](const std::string& unit) {
    return record(field("a", logical("long", R"("local-timestamp-)" + unit + '"')));
  };
  const auto bytes =
      framed<Row>(schema("millis")).to_bytes({Timestamp{5ms}}, {"app-times-changelog"});
  CHECK(framed<Row>(schema("micros")).from_bytes(bytes, {"app-times-changelog"}).time ==
        Timestamp{5ms});
}

/// A registry with what Apicurio lacks, whose answers are in contracts.py.
auto contracted() {
  const Registry registry{
      {.url = secure_getenv("WEIR_CONTRACTS"), .headers = {{"target-sr-cluster", "c"}}}};
  return Serde{serde::registered(registry, serde::avro<One<int>>(record(field("a", R"("int")"))))};
}

TEST_CASE("an id is looked up under its topic's subject, with references that are deleted") {
  const std::string bytes{"\0\0\0\0\1\2\4", 7};
  const Serde rows = contracted();
  CHECK(rows.from_bytes(bytes, {"local"}).a == 1);
  CHECK(rows.from_bytes(bytes, {"linked"}).a == 2);
}

TEST_CASE("nothing is written or read past a subject's rule") {
  const Serde rows = contracted();
  CHECK(error_of<EnvironmentError>([&] { static_cast<void>(rows.to_bytes({1}, {"cards"})); }) ==
        Mentions{"cards-value", "'hide'"});
  CHECK(error_of<EnvironmentError>([&] {
          static_cast<void>(rows.from_bytes(std::string{"\0\0\0\0\2\2", 6}, {"cards"}));
        }) == Mentions{"'hide'"});
}

TEST_CASE("nothing in a field that is not read refuses an Avro record") {
  const std::vector<std::pair<std::string, std::string>> others{
      {R"("string")", text_datum("\xff")},
      {logical("string", R"("uuid")"), text_datum("none")},
      {logical("bytes", R"("decimal","precision":1)"), text_datum(std::string(40, 'x'))},
      {logical("bytes", R"("decimal","precision":5000)"), text_datum("x")},
      {R"({"type":"array","items":"boolean"})", "\x80\x92\xf4\x01" + std::string(2'000'001, '\0')}};
  for (const auto& other : others) {
    CAPTURE(other.first);
    const std::string frame =
        frame_of(record(field("b", other.first) + "," + field("a", long_type)));
    CHECK(framed<One<int>>(record(field("a", long_type)))
              .from_bytes(frame + other.second + "\x0e", {"rows"})
              .a == 7);
  }
}

TEST_CASE(
    "a logical type that only the writer has leaves a value plain, unless the member needs it") {
  const std::string micros = logical("long", R"("timestamp-micros")");
  CHECK(resolved<std::int64_t>(micros, "\xa0\x1f", long_type) == 2000);
  CHECK(std::get<std::int64_t>(resolved<avro::Value>(micros, "\xa0\x1f", long_type).data) == 2000);
  CHECK(resolved<Timestamp>(micros, "\xa0\x1f", long_type) == at(2));
  CHECK(resolved<Timestamp>(micros, "\xa0\x1f", logical("long", R"("timestamp-millis")")) == at(2));
  CHECK(resolved<std::string>(logical("string", R"("uuid")"), text_datum("ABC"), R"("string")") ==
        "ABC");
  CHECK(error_of<SerdeError>([] { resolved<Timestamp>(long_type, "\x02", long_type); }) ==
        Mentions{"since_epoch"});
}

TEST_CASE("an invalid decimal is the type beneath it") {
  for (const std::string rest : {R"("precision":6,"scale":-2)", R"("precision":"6")",
                                 R"("precision":6.5)", R"("scale":2)"}) {
    const std::string type = logical("bytes", R"("decimal",)" + rest);
    CHECK(resolved<avro::Bytes>(type, text_datum("09"), type).size() == 2);
  }
}

struct Parcel {
  Size size = Size::small;
  int weight = 5;
  Timestamp sent;
  static auto fields() {
    return weir::fields("size", &Parcel::size, "weight", defaulted(&Parcel::weight), "sent",
                        since_epoch<std::chrono::seconds>(&Parcel::sent));
  }
};

TEST_CASE("an Avro struct has the same kinds of member as one in JSON") {
  const Serde parcels{serde::avro<Parcel>(
      record(field("size", R"({"type":"enum","name":"Size","symbols":["L","S"]})") + "," +
             field("sent", long_type)))};
  CHECK(hex(parcels.to_bytes({Size::large, 9, at(3000)})) == "0006");
  const Parcel parcel = parcels.from_bytes("\x02\x06");
  CHECK(std::tie(parcel.size, parcel.weight, parcel.sent) == std::tuple{Size::small, 5, at(3000)});
}

TEST_CASE("a logical type's unit counts for more than a member's, in writing too") {
  const Timestamp sent = at(259'201'345);
  const auto check = [&](const std::string& type, std::int64_t number, std::int64_t read) {
    CAPTURE(type);
    const std::string size = field("size", R"("string")") + ",";
    const Serde parcels{serde::avro<Parcel>(record(size + field("sent", type)))};
    const auto bytes = parcels.to_bytes({Size::small, 5, sent});
    const Serde raw{serde::avro<One<std::int64_t>>(record(size + field("a", long_type)))};
    CHECK(raw.from_bytes(bytes).a == number);
    CHECK(parcels.from_bytes(bytes).sent == at(read));
  };
  check(logical("long", R"("timestamp-millis")"), 259'201'345, 259'201'345);
  check(logical("long", R"("timestamp-micros")"), 259'201'345'000, 259'201'345);
  check(logical("int", R"("date")"), 3, 259'200'000);
  check(long_type, 259'201, 259'201'000);
}

TEST_CASE("a variant in an optional keeps its alternative, wherever the union has its null") {
  using Movement = std::optional<std::variant<One<int>, One<std::int64_t>>>;
  const std::string in = record(field("a", long_type), "Deposit");
  const std::string out = record(field("a", long_type), "Withdrawal");
  const std::string null = R"("null")";
  const auto check = [](const std::string& branches, const Lines& expected) {
    CAPTURE(branches);
    const Serde movements{serde::avro<One<Movement>>(record(field("a", "[" + branches + "]")))};
    Lines written;
    for (const Movement& movement : {Movement{One<int>{7}}, {One<std::int64_t>{7}}, {}}) {
      const auto bytes = movements.to_bytes({movement});
      written.push_back(hex(bytes));
      const Movement read = movements.from_bytes(bytes).a;
      CHECK((read ? read->index() : 2) == (movement ? movement->index() : 2));
    }
    CHECK(written == expected);
  };
  check(null + "," + in + "," + out, {"020e", "040e", "00"});
  check(in + "," + null + "," + out, {"000e", "040e", "02"});
  check(in + "," + out + "," + null, {"000e", "020e", "04"});
}

TEST_CASE("under the schema bytes a record has no length, and a changelog with one is still read") {
  const auto blobs = framed<avro::Bytes>(R"("bytes")");
  const std::string frame = frame_of(R"("bytes")");
  const Serde raw{serde::bytes};
  for (const std::string text : {"", "hello", "\x04ok", "\x06\x04ok"}) {
    CAPTURE(hex(text));
    const avro::Bytes bytes = raw.from_bytes(text);
    CHECK(blobs.to_bytes(bytes, {"blobs"})->substr(5) == text);
    CHECK(blobs.from_bytes(frame + text, {"blobs"}) == bytes);
    for (const bool is_key : {false, true}) {
      const SerdeContext changelog{"app-blobs-changelog", is_key};
      CHECK(blobs.from_bytes(frame + text_datum(text), changelog) == bytes);
      CHECK(blobs.from_bytes(blobs.to_bytes(bytes, changelog), changelog) == bytes);
    }
    CHECK(blobs.to_bytes(bytes, {"app-blobs-changelog", true})->substr(5) == text_datum(text));
  }
  CHECK(blobs.to_bytes(raw.from_bytes("hello"), {"app-blobs-changelog"})->substr(5) == "hello");
}

TEST_CASE("a Protobuf frame must name the message that is read, at any index and in any package") {
  const std::string frame = frame_of(R"(syntax = "proto3"; package moved;
      message BoolValue { bool value = 1; } message Int64Value { int64 value = 1; })",
                                     "PROTOBUF");
  const Serde numbers{
      serde::registered(Registry{options()}, serde::protobuf<google::protobuf::Int64Value>())};
  CHECK(numbers.from_bytes(frame + "\x02\x02\x08\x2a", {"rows"}).value() == 42);
  CHECK(error_of<SerdeError>([&] {
          std::ignore = numbers.from_bytes(frame + "\x00\x08\x01"s, {"rows"});
        }) == Mentions{"moved.BoolValue", "Int64Value"});
  CHECK_THROWS_AS(std::ignore = numbers.from_bytes(frame_of(long_type) + "\x00"s, {"rows"}),
                  SerdeError);
}

TEST_CASE("a union of referenced event types shares a topic") {
  using Event = std::variant<One<One<int>>, One<std::string>>;
  const std::vector<avro::Reference> references{
      {"money", record(field("a", long_type), "shop.Money")},
      {"order", record(field("a", R"("Money")"), "shop.Order")},
      {"refund", record(field("a", R"("string")"), "shop.Refund")}};
  const auto bytes = framed<Event>(R"(["shop.Order","shop.Refund"])", {}, references)
                         .to_bytes(One<One<int>>{{7}}, {"events"});
  CHECK(hex(bytes->substr(5)) == "000e");
  CHECK(std::ranges::includes(subjects(),
                              std::set<std::string>{"events-value", "money", "order", "refund"}));

  // Another program knows the branches in the other order, and may register nothing.
  using Reversed = std::variant<One<std::string>, One<One<int>>>;
  const auto other =
      framed<Reversed>(R"(["shop.Refund","shop.Order"])",
                       {.may_register = false, .use_latest_version = true}, references);
  CHECK(std::get<1>(other.from_bytes(bytes, {"events"})).a.a == 7);
  CHECK(other.to_bytes(One<One<int>>{{7}}, {"events"}) == bytes);
  // And a third writes only refunds.
  const auto refunds = framed<One<std::string>>(references[2].schema, {.use_latest_version = true});
  CHECK(refunds.to_bytes({"x"}, {"events"}) == bytes->substr(0, 5) + "\x02\x02x");
}

TEST_CASE("the latest version adds its defaults, drops no field, and leaves changelogs alone") {
  const std::string own = record(field("a", R"("int")"));
  const std::string frame =
      frame_of(record(field("b", R"("string","default":"x")") + "," + field("a", long_type)),
               "AVRO", "wider-value");
  frame_of(record(field("b", R"("string","default":"x")")), "AVRO", "narrower-value");
  const auto rows = framed<One<int>>(own, {.use_latest_version = true});
  CHECK(rows.to_bytes({7}, {"wider"}) == frame + "\x02x\x0e");
  CHECK(error_of<SerdeError>([&] { std::ignore = rows.to_bytes({7}, {"narrower"}); }) ==
        Mentions{"latest", "'a'"});
  CHECK(error_of<EnvironmentError>([&] { std::ignore = rows.to_bytes({7}, {"unknown"}); }) ==
        Mentions{"unknown-value"});
  CHECK(rows.to_bytes({7}, {"app-rows-changelog"})->substr(5) == "\x0e");
}

TEST_CASE("JSON is validated both ways if that is asked for") {
  const std::string schema =
      R"({"type":"object","properties":{"a":{"type":"string","pattern":"^[a-z]+$"}}})";
  const auto make = [&](bool validates) {
    return Serde{serde::registered(Registry{options()}, serde::json<One<std::string>>(), schema,
                                   {.validates = validates})};
  };
  const auto strict = make(true);
  CHECK(strict.from_bytes(strict.to_bytes({"fine"}, {"names"}), {"names"}).a == "fine");
  CHECK(error_of<SerdeError>([&] { std::ignore = strict.to_bytes({"X"}, {"names"}); }) ==
        Mentions{"properties/a", "pattern"});
  const auto unchecked = make(false).to_bytes({"X"}, {"names"});
  CHECK_THROWS_AS(std::ignore = strict.from_bytes(unchecked, {"names"}), SerdeError);
  CHECK(strict.to_bytes({std::string(500'000, 'x')}, {"names"})->size() > 500'000);
}

struct Two {
  int a = 0;
  int b = 0;
  static auto fields() { return weir::fields("a", &Two::a, "b", defaulted(&Two::b)); }
};

TEST_CASE("a store refuses a member that its Avro schema would lose, and an output does not") {
  const auto narrow = serde::avro<Two>(record(field("a", R"("int")")));
  for (const Serde<Two>& values : {Serde{narrow}, framed<Two>(record(field("a", R"("int")")))}) {
    Topology topology;
    const auto in = stream(topology, "in", serde::string, serde::json<Two>());
    in.to("two", serde::string, values);
    static_cast<void>(in.with_value_serde(values).to_table("rows"));
    TestDriver driver{topology};
    text_topic(driver, "in").write("k", R"({"a":1})");
    CHECK(values.to_bytes({1, 100}, {"two"}) == values.to_bytes({1, 0}, {"two"}));
    CHECK(error_of<Error>([&] { text_topic(driver, "in").write("k", R"({"a":1,"b":100})"); }) ==
          Mentions{"'rows'", "'b'"});
  }
}

TEST_CASE("the check of a build registers no schema") {
  const auto version = [](const auto& keys) {
    Topology topology;
    static_cast<void>(table(topology, "rows", "rows", keys, serde::string));
    return topology;
  };
  const std::string a = field("a", R"("int")");
  const auto keys = framed<Two>(record(a));
  TestDriver driver{version(keys), {.settings = {{"application.id", "trial"}}}};
  driver.topic("rows", keys, serde::string).write({1, 0}, "row");
  const auto grown = framed<Two>(record(a + R"(,{"name":"b","type":"int","default":0})"));
  CHECK(error_of<Error>([&] { driver.restart(version(grown)); }) ==
        Mentions{"'rows'", "would not find"});
  CHECK(detail::registry::call(options(), "/subjects/trial-rows-changelog-key/versions") == "[1]");
}

TEST_CASE("the stock steps register only subjects of their own application") {
  const auto ids = framed<One<int>>(record(field("a", R"("int")"), "Id"));
  const auto named = [](const One<int>&, const One<int>& value) { return value; };
  Topology topology;
  const auto customers = table(topology, "customers", "shop-customers", ids, ids);
  const auto orders = stream(topology, "shop-orders", ids, ids).deduplicate("payments", 1h);
  const auto invoices = orders.to_table("orders").join("invoices", customers, named, named, ids);
  invoices.throttle("calm", 1s).to("shop-out", ids, ids);
  orders.in_time_order("sorted", 0s)
      .select_key(named)
      .with_key_serde(ids)
      .join_when_present("waiting", customers, named)
      .with_value_serde(ids)
      .group_by_key()
      .pre_aggregated()
      .top("top", 2, [](const One<int>& a, const One<int>& b) { return a.a < b.a; });

  const auto before = subjects();
  TestDriver driver{topology, {.settings = {{"application.id", "shop"}}}};
  driver.topic("shop-orders", ids, ids).write({7}, {1}, at(0));
  driver.topic("shop-customers", ids, ids).write({1}, {100}, at(0));
  driver.topic("shop-orders", ids, ids).write({8}, {1}, at(5000));
  CHECK(driver.topic("shop-out", ids, ids).read().size() == 1);
  for (const std::string& subject : subjects())
    CHECK_MESSAGE((before.contains(subject) || subject.starts_with("shop-")), subject);
}

}  // namespace
}  // namespace weir::api_test
