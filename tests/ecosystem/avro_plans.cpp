// A struct that goes by a plan must meet the same bytes and values as one that goes by an
// avro::Value.

#include <random>

#include "../unit/api/support.hpp"
#include "weir/avro.hpp"

namespace weir::api_test {
namespace {

struct Parcel {
  bool is_fragile = false;
  std::int32_t floor = 0;
  std::int64_t id = 0;
  std::optional<double> weight;
  std::optional<std::string> note;
  std::string town;
  Timestamp sent;
  std::vector<std::int64_t> stops;
  static auto fields() {
    return weir::fields("fragile", &Parcel::is_fragile, "floor", &Parcel::floor, "id", &Parcel::id,
                        "weight", &Parcel::weight, "note", &Parcel::note, "town", &Parcel::town,
                        "sent", &Parcel::sent, "stops", &Parcel::stops);
  }
  friend bool operator==(const Parcel&, const Parcel&) = default;
};

/// Its fields come in any order, and in any of their forms. A writer's may lack some.
std::string parcel_schema(std::mt19937_64& random, bool is_writers) {
  const auto either = [&](const char* one, const char* other) {
    return std::string{random() % 2 == 0 ? one : other};
  };
  Lines fields{
      R"("name":"fragile","type":"boolean")",
      R"("name":"floor","type":)" + either(R"("int")", is_writers ? R"("int")" : R"("long")"),
      R"("name":"id","type":)" + either(R"("long")", is_writers ? R"("int")" : R"("long")"),
      R"("name":"weight","type":)" + either(R"(["null","double"])", R"(["double","null"])"),
      R"("name":"sent","type":{"type":"long","logicalType":)" +
          either(R"("timestamp-millis"})", R"("timestamp-micros"})"),
      R"("name":"stops","type":{"type":"array","items":"long"})"};
  if (!is_writers || random() % 2 == 0)
    fields.emplace_back(R"("name":"note","type":["null","string"],"default":null)");
  if (!is_writers || random() % 2 == 0)
    fields.emplace_back(R"("name":"town","type":"string","default":"here")");
  if (random() % 2 == 0) fields.emplace_back(R"("name":"other","type":"string","default":"x")");
  std::ranges::shuffle(fields, random);
  std::string schema = R"({"type":"record","name":"Parcel","fields":[)";
  for (const std::string& field : fields) schema += "{" + field + "},";
  schema.back() = ']';
  return schema + "}";
}

}  // namespace

TEST_CASE("a plan reads and writes what a value does, for any pair of schemas") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random{seed};
    const auto serde = serde::avro<Parcel>(parcel_schema(random, false));
    const avro::Schema writer{parcel_schema(random, true)};
    Parcel parcel{random() % 2 == 0,
                  static_cast<std::int32_t>(random()),
                  static_cast<std::int32_t>(random()),
                  {},
                  {},
                  "Zürich",
                  at(seed),
                  {1, -2}};
    if (random() % 2 == 0) parcel.weight = -1.5;
    if (random() % 2 == 0) parcel.note = "";

    std::string planned;
    std::string generic;
    REQUIRE(detail::avro::encode_by_plan(serde.plans.get(), serde.schema, &parcel, false, planned));
    serde.schema.encode(detail::avro::to_value(parcel), generic);
    CHECK(planned == generic);

    std::string written;
    writer.encode(detail::avro::to_value(parcel), written);
    Parcel expected;
    detail::avro::from_value(serde.schema.decode(written, writer), expected);
    Parcel read{.weight = 9, .note = "left over"};
    const auto by_plan = [&](std::string_view bytes) {
      return detail::avro::decode_by_plan(serde.plans.get(), bytes, writer, serde.schema, false,
                                          &read);
    };
    REQUIRE(by_plan(written));
    CHECK((read == expected));
    CHECK(!by_plan(written + "x"));
    CHECK(!by_plan(written.substr(0, random() % written.size())));
  }
}

}  // namespace weir::api_test
