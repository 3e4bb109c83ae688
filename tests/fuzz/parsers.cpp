// libFuzzer's way into each parser that Weir wrote. WEIR_FUZZ_PARSER names one. A parser may
// refuse its input with an Error; anything else is a fault.

#include <google/protobuf/timestamp.pb.h>
#include <xxhash.h>

#include <cstdlib>
#include <map>

#include "base/record_splitter.hpp"
#include "broker/packs.hpp"
#include "cli/csv_sheet.hpp"
#include "cluster/records.hpp"
#include "config/java_login.hpp"
#include "config/key_stores.hpp"
#include "config/properties.hpp"
#include "registry/json_schema.hpp"
#include "serde/dates.hpp"
#include "serde/decimals.hpp"
#include "sql/setup.hpp"
#include "state/key_layout.hpp"
#include "upgrade/commits.hpp"
#include "weir/csv.hpp"
#include "weir/debezium.hpp"
#include "weir/fluent.hpp"
#include "weir/registry.hpp"

namespace weir::detail {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

std::vector<std::string> split(std::string_view bytes, std::size_t chunk,
                               RecordSplitter::Form form = RecordSplitter::Form::unknown) {
  RecordSplitter splitter{1U << 20U, form};
  std::vector<std::string> records;
  while (!splitter.is_exhausted()) {
    splitter.add(bytes.substr(0, chunk));
    bytes.remove_prefix(std::min(chunk, bytes.size()));
    while (const auto record = splitter.next()) records.emplace_back(*record);
  }
  require(splitter.has_ended());
  return records;
}

void files(std::string_view bytes) { require(split(bytes, 1) == split(bytes, SIZE_MAX)); }
void properties(std::string_view bytes) { parse_properties(bytes); }
void dates(std::string_view bytes) { parse_date(bytes, Duration{0}); }
void durations(std::string_view bytes) { require(parse_duration(bytes) >= Duration{0}); }
void json_dates(std::string_view bytes) { static_cast<void>(JsonView::parse(bytes).as_time()); }
void coordination(std::string_view bytes) { cluster::decode_log_record(bytes); }

void metadata(std::string_view bytes) {
  const Checkpoint decoded = upgrade::read_checkpoint({{{"in", 0}, {1, std::string{bytes}}}});
  require(decode_checkpoint(encode(decoded, 0)) == decoded);
}

void changelog_keys(std::string_view bytes) {
  for (const StoreKind kind : {StoreKind::window, StoreKind::session, StoreKind::timer}) {
    const KeyLayout layout{{.kind = kind}};
    const auto parts = layout.parse_changelog(bytes, {});
    if (!parts) continue;
    std::string local;
    std::string scratch;
    std::string again;
    layout.append_local(*parts, local);
    layout.append_changelog(layout.parse_local(local, scratch), again);
    require(again == bytes);
  }
}

/// A writer's schema, a reader's and a datum, with a newline between each two.
void avro_data(std::string_view bytes) {
  const auto take_line = [&] {
    const std::string_view line = bytes.substr(0, bytes.find('\n'));
    bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
    return line;
  };
  const weir::avro::Schema writer{take_line()};
  const std::string_view second = take_line();
  const weir::avro::Schema reader = second.empty() ? writer : weir::avro::Schema{second};
  const weir::avro::Value value =
      bytes.starts_with('=') ? avro::parse(bytes.substr(1), reader) : reader.decode(bytes, writer);
  avro::print(value);
  std::string encoded;
  reader.encode(value, encoded);
}

void frames(std::string_view bytes) {
  // Reading Protobuf from a changelog asks the registry nothing.
  static const Serde framed{serde::registered(Registry{{.url = "http://unused.invalid"}},
                                              serde::protobuf<google::protobuf::Timestamp>())};
  static_cast<void>(framed.from_bytes(bytes, {"a-changelog"}));
}

void moves(std::string_view bytes) {
  static_cast<void>(Serde{detail::MoveSerde<std::string>{serde::string}}.from_bytes(bytes));
}
void subscriptions(std::string_view bytes) {
  static_cast<void>(Serde{detail::SubscriptionSerde{}}.from_bytes(bytes));
}

/// A type for each kind of member. What has been read must come back from what is written.
void json_values(std::string_view bytes) {
  using Leaf = std::variant<std::monostate, bool, Decimal, std::string>;
  using Times = std::vector<std::chrono::sys_time<std::chrono::microseconds>>;
  const auto try_as = [&]<class T>(const T& /*type*/) {
    const Serde json{serde::json<T>()};
    const T value = json.from_bytes(bytes);
    try {
      require(json.from_bytes(json.to_bytes(value)) == value);
    } catch (const Error&) {
      require(false);
    }
  };
  switch (bytes.size() % 4) {
    case 0: return try_as(std::map<std::string, std::vector<Leaf>>{});
    case 1: return try_as(Times{});
    case 2: return try_as(std::vector<Timestamp>{});
    default:
      return try_as(std::variant<std::vector<std::byte>, std::vector<Duration>, std::int64_t>{});
  }
}

void change_events(std::string_view bytes) {
  const DebeziumOptions options{.decimal_scales = {{"d", 2}}};
  const auto plain = bytes.size() % 2 == 0 ? debezium::row_in(bytes, options, {})
                                           : debezium::key_in(bytes, true, options, {});
  try {
    if (plain) JsonView::parse(plain->text);
  } catch (const Error& error) {
    require(std::string_view{error.what()}.find("nests") != std::string_view::npos);
  }
}

struct Row {
  std::string text;
  std::optional<double> number;
  std::optional<Timestamp> time;
  static auto fields() {
    return weir::fields("a", &Row::text, "b", &Row::number, "c",
                        date_format("%d/%m/%Y %H:%M", &Row::time));
  }
};

void sheets(std::string_view bytes) {
  static const auto rows = serde::csv<Row>();
  const auto lines = split(bytes, 1, RecordSplitter::Form::csv);
  require(lines == split(bytes, SIZE_MAX, RecordSplitter::Form::csv));
  CsvSheet sheet = CsvSheet::of(rows.structure()).value();
  for (const std::string& line : lines) {
    const auto text = sheet.convert(line);
    if (!text) continue;
    const Row row = rows.parse(*text);
    const Row again = rows.parse(rows.print(row));
    require(again.text == row.text && again.time == row.time);
  }
}

/// A schema, a newline and a record.
void json_schemas(std::string_view bytes) {
  const std::size_t end = bytes.find('\n');
  registry::make_validator(bytes.substr(0, end))(bytes.substr(end + 1));
}

void sql_setups(std::string_view bytes) {
  static_cast<void>(sql::Setup{std::string{bytes}, bytes.size() % 2 == 0});
}

void decimals(std::string_view bytes) {
  const std::string digits = unscaled_digits(bytes, 3);
  require(unscaled_digits(decimal_text(unscaled_bytes(digits, bytes.starts_with('-'), 0), 3), 3) ==
          digits);
}

void logins(std::string_view bytes) {
  GivenSettings settings{{"sasl.jaas.config", {"key", std::string{bytes}}}};
  translate_login(settings, false);
}

void inline_certificates(std::string_view bytes) {
  ClientProperties clients;
  clients.admin = {{"security.protocol", "ssl"},
                   {"ssl.truststore.certificates", std::string{bytes}}};
  static_cast<void>(open_key_stores(clients, Log{}));
}

/// The checksum is made right, so that the rest is reached.
void packs(std::string_view bytes) {
  std::string pack{bytes};
  append_big_endian(static_cast<std::uint32_t>(XXH3_64bits(bytes.data(), bytes.size())), pack);
  static const broker::RowForm form{serde::json<Row>().compact_form()};
  std::vector<InputRecord> rows;
  broker::Expansions expansions;
  broker::unpack({broker::pack_key, pack}, form, rows, expansions);
  require(rows.size() <= most_rows_a_pack);
  for (const InputRecord& row : rows) {
    static_cast<void>(row.plain_value());
    if (Row value; row.compact != nullptr) row.compact->decode(row.value.value(), &value);
  }
}

/// What the stock steps, upgraded values and header stores keep.
void stored_values(std::string_view bytes) {
  const auto try_with = [&](const auto& own) {
    static_cast<void>(Serde{own}.from_bytes(bytes, {"a-changelog"}));
  };
  switch (bytes.size() % 4) {
    case 0: return try_with(ListSerde<std::int64_t>{serde::int64});
    case 1: return try_with(SightingSerde{});
    case 2: return try_with(serde::with_headers(serde::string));
    default:
      return try_with(serde::upgraded(2, serde::int64, serde::int32,
                                      [](std::int32_t old) { return std::int64_t{old}; }));
  }
}

}  // namespace
}  // namespace weir::detail

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace weir::detail;
  static const auto parse = std::map<std::string, void (*)(std::string_view)>{
      {"files", files},
      {"properties", properties},
      {"dates", dates},
      {"durations", durations},
      {"json_dates", json_dates},
      {"coordination", coordination},
      {"metadata", metadata},
      {"changelog_keys", changelog_keys},
      {"avro_data", avro_data},
      {"frames", frames},
      {"moves", moves},
      {"subscriptions", subscriptions},
      {"json_values", json_values},
      {"change_events", change_events},
      {"sheets", sheets},
      {"json_schemas", json_schemas},
      {"sql_setups", sql_setups},
      {"decimals", decimals},
      {"packs", packs},
      {"logins", logins},
      {"inline_certificates", inline_certificates},
      {"stored_values",
       stored_values}}.at(secure_getenv("WEIR_FUZZ_PARSER"));
  try {
    parse({reinterpret_cast<const char*>(data), size});
  } catch (const weir::Error&) {
    return 0;
  }
  return 0;
}
