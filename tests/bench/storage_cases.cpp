#include <fmt/format.h>
#include <lmdb.h>

#include "interfaces.hpp"
#include "sql/database.hpp"
#include "sql/statements.hpp"

namespace weir::detail::bench {
namespace {

using Text = std::string;

Text key_of(std::int64_t number) { return fmt::format("key-{:012}", number); }

/// Keeps each record, and at one with no value times a scan.
class Scanner final : public Processor<Text, Text> {
 public:
  Scanner(ByteStore rows, double* cost) : rows_{rows}, cost_{cost} {}

  void process(const Record& record) override {
    if (!record.value().empty()) return rows_.put(record.key(), record.value());
    const double start = cpu_microseconds();
    double rows = 0;
    for (const auto& [key, value] : rows_.all()) rows += key == value ? 1 : 0;
    *cost_ = (cpu_microseconds() - start) / rows;
  }

 private:
  ByteStore rows_;
  double* cost_;
};

double scan_lmdb(const Trial& trial) {
  MDB_env* files = nullptr;
  MDB_txn* transaction = nullptr;
  MDB_dbi table = 0;
  MDB_cursor* cursor = nullptr;
  std::filesystem::create_directories(trial.place);
  require(mdb_env_create(&files) == 0 && mdb_env_set_mapsize(files, 1U << 30U) == 0 &&
          mdb_env_open(files, trial.place.c_str(), 0, 0600) == 0 &&
          mdb_txn_begin(files, nullptr, 0, &transaction) == 0 &&
          mdb_dbi_open(transaction, nullptr, 0, &table) == 0);
  MDB_val key{};
  MDB_val value{};
  for (std::int64_t number = 0; number < trial.size; ++number) {
    Text text = key_of(number);
    key = value = {text.size(), text.data()};
    mdb_put(transaction, table, &key, &value, MDB_APPEND);
  }
  require(mdb_txn_commit(transaction) == 0 &&
          mdb_txn_begin(files, nullptr, MDB_RDONLY, &transaction) == 0 &&
          mdb_cursor_open(transaction, table, &cursor) == 0);
  const double start = cpu_microseconds();
  std::int64_t rows = 0;
  while (mdb_cursor_get(cursor, &key, &value, MDB_NEXT) == 0)
    rows += std::memcmp(key.mv_data, value.mv_data, key.mv_size) == 0 ? 1 : 0;
  require(rows == trial.size);
  return (cpu_microseconds() - start) / static_cast<double>(rows);
}

double scan(const Trial& trial) {
  if (trial.is_baseline) return scan_lmdb(trial);
  double cost = 0;
  Topology topology;
  topology.processor<Scanner>("scanner", topology.source("in", serde::string, serde::string),
                              topology.byte_store("rows"), &cost);
  TaskRig rig{topology, trial.place};
  rig.run(trial.size,
          [](std::int64_t offset) { return std::pair{key_of(offset), key_of(offset)}; });
  rig.run(1, [](std::int64_t) { return std::pair{Text{}, Text{}}; });
  return cost;
}

/// With no `keys` it appends. The baseline sends what is needed, in the fewest statements that keep
/// the order.
double to_postgres(const Trial& trial, std::int64_t keys, bool erases) {
  constexpr std::int64_t rows_a_commit = 10'000;
  const SqlTable table{
      trial.place,
      "rows",
      {"name", "number"},
      keys > 0 ? std::vector<Text>{"name"} : std::vector<Text>{},
      fmt::format("DROP TABLE IF EXISTS rows; CREATE TABLE rows (name TEXT {}, number BIGINT)",
                  keys > 0 ? "PRIMARY KEY" : "")};
  const auto name_of = [=](std::int64_t offset) {
    return key_of(keys > 0 ? offset % keys : offset);
  };
  const auto is_erasure = [=](std::int64_t offset) { return erases && offset % 2 == 1; };
  if (!trial.is_baseline) {
    sql::connect_to_postgres(trial.place)->run_script("DROP TABLE IF EXISTS weir_offsets");
    Topology topology;
    topology.processor<SqlSink<Text, std::int64_t>>(
        "rows", topology.source("in", serde::string, serde::int64), table,
        [=](const Text& name, std::int64_t number) {
          return SqlRow{{name, number}, is_erasure(number)};
        });
    const Serde numbers{serde::int64};
    return TaskRig{topology, "unused"}.run(
        trial.size,
        [&](std::int64_t offset) {
          return std::pair{name_of(offset), numbers.to_bytes(offset).value()};
        },
        rows_a_commit);
  }
  const auto connection = sql::connect_to_postgres(trial.place);
  connection->run_script(table.setup);
  const double start = cpu_microseconds();
  for (std::int64_t first = 0; first < trial.size; first += rows_a_commit) {
    std::deque<sql::Values> values;
    std::array<std::vector<const sql::Values*>, 2> rows;
    const std::int64_t end = std::min(first + rows_a_commit, trial.size);
    for (std::int64_t offset = keys > 0 ? std::max(first, end - keys) : first; offset < end;
         ++offset) {
      values.push_back(is_erasure(offset) ? sql::Values{name_of(offset)}
                                          : sql::Values{name_of(offset), offset});
      rows.at(is_erasure(offset) ? 1 : 0).push_back(&values.back());
    }
    connection->begin();
    keys > 0 ? connection->run_for_each(sql::insert_statement(table), rows[0])
             : connection->copy(sql::copy_statement(table), rows[0]);
    if (erases) connection->run_for_each(sql::delete_statement(table), rows[1]);
    connection->run_script("COMMIT");
  }
  return (cpu_microseconds() - start) / static_cast<double>(trial.size);
}

}  // namespace

Cases storage_cases() {
  return {
      {"scan", scan},
      {"postgres-upserts", [](const Trial& trial) { return to_postgres(trial, 100, false); }},
      {"postgres-erasures", [](const Trial& trial) { return to_postgres(trial, 100'001, true); }},
      {"postgres-append", [](const Trial& trial) { return to_postgres(trial, 0, false); }}};
}

}  // namespace weir::detail::bench
