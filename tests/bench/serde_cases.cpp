#include <fmt/format.h>
#include <simdjson.h>

#include "interfaces.hpp"
#include "registry/json_schema.hpp"
#include "weir/csv.hpp"
#include "weir/registry.hpp"

namespace weir::detail::bench {
namespace {

/// A number and a text, under the names n00 and t00 and so on.
template <std::size_t Index>
struct Pair {
  static constexpr std::array<char, 6> names{'n', '0' + (Index / 10), '0' + (Index % 10),
                                             't', '0' + (Index / 10), '0' + (Index % 10)};
  static constexpr std::string_view number_name{names.data(), 3};
  static constexpr std::string_view text_name{&names[3], 3};

  std::int64_t number = 0;
  std::string text;
  friend bool operator==(const Pair&, const Pair&) = default;
};

template <class Indexes>
struct Wide;
template <std::size_t... Index>
struct Wide<std::index_sequence<Index...>> : Pair<Index>... {
  static auto fields() {
    return std::tuple_cat(weir::fields(Pair<Index>::number_name, &Pair<Index>::number,
                                       Pair<Index>::text_name, &Pair<Index>::text)...);
  }
  void for_each(const auto& visit) { (visit(static_cast<Pair<Index>&>(*this)), ...); }
  friend bool operator==(const Wide&, const Wide&) = default;
};

template <class Row>
struct Rig {
  Rig() {
    std::int64_t next = 7;
    row.for_each([&](auto& pair) {
      pair.text = fmt::format("word-{}", pair.number = next = next * 31 % 100'003);
      schema += fmt::format(R"({{"name":"{}","type":"long"}},{{"name":"{}","type":"string"}},)",
                            pair.number_name, pair.text_name);
    });
    schema.back() = ']';
    schema += '}';
  }

  double reading(const std::string& bytes, const auto& read) {
    Row again;
    const double cost = each_call([&] { read(bytes, again); });
    require(again == row);
    return cost;
  }
  double reading_with(const auto& serde) {
    return reading(Serde{serde}.to_bytes(row).value(),
                   [&](std::string_view bytes, Row& again) { serde.decode(bytes, again); });
  }

  double json_read(bool is_baseline) {
    if (!is_baseline) return reading_with(serde::json<Row>());
    simdjson::dom::parser parser;
    return reading(Serde{serde::json<Row>()}.to_bytes(row).value(),
                   [&](const std::string& text, Row& again) {
                     auto field = simdjson::dom::object{parser.parse(text)}.begin();
                     again.for_each([&](auto& pair) {
                       require(field.key() == pair.number_name);
                       pair.number = std::int64_t{(field++).value()};
                       require(field.key() == pair.text_name);
                       pair.text = std::string_view{(field++).value()};
                     });
                   });
  }

  double avro_read(bool is_baseline) {
    if (!is_baseline) return reading_with(serde::avro<Row>(schema));
    return reading(Serde{serde::avro<Row>(schema)}.to_bytes(row).value(),
                   [](std::string_view bytes, Row& again) {
                     VarintReader in{bytes};
                     again.for_each([&](auto& pair) {
                       pair.number = in.zigzag();
                       pair.text = in.take(in.varint() / 2);
                     });
                   });
  }

  double avro_write(bool is_baseline) {
    const auto avro = serde::avro<Row>(schema);
    std::string out;
    const double cost = each_call([&] {
      out.clear();
      if (!is_baseline) return avro.encode(row, out);
      row.for_each([&](const auto& pair) {
        append_zigzag(pair.number, out);
        append_zigzag(std::ssize(pair.text), out);
        out += pair.text;
      });
    });
    require(Serde{avro}.from_bytes(out) == row);
    return cost;
  }

  double csv_read(bool is_baseline) {
    return is_baseline ? json_read(false) : reading_with(serde::csv<Row>());
  }

  double compact_read(bool is_baseline) {
    if (is_baseline) return avro_read(true);
    const CompactForm form = serde::json<Row>().compact_form();
    std::string bytes;
    form.encode(&row, bytes);
    return reading(bytes, [&](std::string_view given, Row& again) { form.decode(given, &again); });
  }

  double json_schema(bool is_baseline) {
    if (is_baseline) return json_read(true);
    std::string rules;
    row.for_each([&](const auto& pair) {
      rules += fmt::format(R"("{}":{{"type":"integer"}},"{}":{{"type":"string"}},)",
                           pair.number_name, pair.text_name);
    });
    const auto validate =
        registry::make_validator(R"({"properties":{)" + rules + R"("at":{"format":"date-time"}}})");
    const std::string text = Serde{serde::json<Row>()}.to_bytes(row).value().insert(
        1, R"("at":"2026-03-01T10:00:00Z",)");
    return each_call([&] { validate(text); });
  }

  Row row;
  std::string schema = R"({"type":"record","name":"Row","fields":[)";
};

template <class Time>
struct Dated {
  Time at{};
  static auto fields() { return weir::fields("at", &Dated::at); }
};

/// The registry has the id 1, whose only field is a timestamp.
template <class Time>
double registered_read(const std::string& url, std::string_view bytes, bool is_known) {
  const auto serde = serde::registered(
      Registry{{.url = url}},
      serde::avro<Dated<Time>>(
          R"({"type":"record","name":"Row","fields":[{"name":"at","type":"long"}]})"));
  Dated<Time> row;
  const auto read = [&] {
    try {
      serde.decode(bytes, row, {"in"});
      require(is_known && row.at != Time{});
    } catch (const SerdeError&) {
      require(!is_known);
    }
  };
  read();
  return each_call(read);
}

}  // namespace

Cases serde_cases() {
  using namespace std::string_view_literals;
  const auto by_size = [](const auto& measure) {
    return [=](const Trial& trial) {
      return trial.size == 10
                 ? measure(Rig<Wide<std::make_index_sequence<5>>>{}, trial.is_baseline)
                 : measure(Rig<Wide<std::make_index_sequence<50>>>{}, trial.is_baseline);
    };
  };
  static constexpr auto known = "\0\0\0\0\1\2"sv;
  return {{"json-read", by_size([](auto rig, bool which) { return rig.json_read(which); })},
          {"json-schema", by_size([](auto rig, bool which) { return rig.json_schema(which); })},
          {"avro-read", by_size([](auto rig, bool which) { return rig.avro_read(which); })},
          {"avro-write", by_size([](auto rig, bool which) { return rig.avro_write(which); })},
          {"csv-read", by_size([](auto rig, bool which) { return rig.csv_read(which); })},
          {"compact-read", by_size([](auto rig, bool which) { return rig.compact_read(which); })},
          {"avro-logical-type",
           [](const Trial& trial) {
             return trial.is_baseline ? registered_read<std::int64_t>(trial.place, known, true)
                                      : registered_read<Timestamp>(trial.place, known, true);
           }},
          {"unknown-schema-id", [](const Trial& trial) {
             return registered_read<std::int64_t>(
                 trial.place, trial.is_baseline ? known : "\0\0\0\0\7\2"sv, trial.is_baseline);
           }}};
}

}  // namespace weir::detail::bench
