#include "../unit/api/support.hpp"
#include "sql/setup.hpp"
#include "sql/statements.hpp"

namespace weir::api_test {
namespace {

TEST_CASE("a setting of PostgreSQL's ends with each transaction") {
  const std::string function =
      "CREATE FUNCTION f() AS $b$ BEGIN; SET x = 1; END $b$; UPDATE t\nSET a = ';SET b';";
  const detail::sql::Setup setup{
      function + "-- it's;\nset session search_path TO s; SELECT set_config('a.b', 'c', false)",
      true};
  CHECK(setup.settings == "SET LOCAL search_path TO s;SELECT set_config('a.b', 'c', true)");
  CHECK(setup.at_start == function + setup.settings);
}

TEST_CASE("a pragma of SQLite's runs outside the transaction") {
  const std::string trigger = " CREATE TEMP TRIGGER t AFTER INSERT ON a BEGIN DELETE FROM b; END;";
  const detail::sql::Setup setup{"pragma foreign_keys=ON;" + trigger, false};
  CHECK(setup.on_connecting == "pragma foreign_keys=ON;");
  CHECK(setup.at_start == trigger);
  CHECK(setup.temporaries == trigger);
}

TEST_CASE("a time is text that its database takes for one") {
  using std::chrono::sys_days;
  CHECK(detail::sql::sortable_text(Timestamp{1s}) == "1970-01-01T00:00:01.000Z");
  CHECK(detail::sql::sortable_text(Timestamp::min()) == "-infinity");
  CHECK(detail::sql::text_of(Timestamp::max()) == "infinity");
  CHECK(detail::sql::text_of(Timestamp{sys_days{10000y / 1 / 1}}) == "10000-01-01T00:00:00.000Z");
  CHECK(detail::sql::text_of(Timestamp{sys_days{0y / 1 / 1}}) == "0001-01-01T00:00:00.000Z BC");
}

}  // namespace
}  // namespace weir::api_test
