// WEIR_SCHEMA_SUITE may name the folder `tests` of a later official suite than Debian's.

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "../unit/api/support.hpp"
#include "registry/json_schema.hpp"
#include "weir/json.hpp"

namespace weir::api_test {
namespace {

bool fits_schema(const std::string& schema, const std::string& value) {
  const auto validate = detail::registry::make_validator(schema);
  try {
    validate(value);
    return true;
  } catch (const SerdeError&) {
    return false;
  }
}

std::string source_of(JsonView object, std::string_view field) {
  const JsonView found = object.find(field).value();
  const detail::json::Token& token = *detail::Access::inner(found);
  const std::string text{token.text()};
  return token.kind == detail::json::Kind::string ? '"' + text + '"' : text;
}

/// Gives how many of the group's tests have run. Weir fetches no schema that another refers to.
int run_suite_group(JsonView group, const std::string& draft) {
  std::string schema = source_of(group, "schema");
  if (schema.find("localhost:1234") != std::string::npos) return 0;
  if (draft == "draft2020-12" && schema.starts_with('{') &&
      !group.find("schema").value().find("$schema"))
    schema.insert(1, schema.find('"') == std::string::npos ? "" : R"("$schema":"2020-12",)");
  int count = 0;
  group.find("tests").value().for_each_element([&](JsonView test) {
    INFO(draft, ": ", source_of(group, "description"), ", ", source_of(test, "description"));
    CHECK(fits_schema(schema, source_of(test, "data")) == test.find("valid").value().as_bool());
    ++count;
  });
  return count;
}

TEST_CASE("the official suite's required tests pass") {
  const char* given = secure_getenv("WEIR_SCHEMA_SUITE");
  const std::filesystem::path suite =
      given != nullptr ? given : "/usr/share/json-schema-test-suite/tests";
  int count = 0;
  for (const std::string draft : {"draft7", "draft2020-12"}) {
    if (!exists(suite / draft)) continue;
    for (const auto& entry : std::filesystem::directory_iterator{suite / draft}) {
      if (entry.is_directory()) continue;
      std::ifstream file{entry.path()};
      JsonView::parse(std::string{std::istreambuf_iterator<char>{file}, {}})
          .for_each_element([&](JsonView group) { count += run_suite_group(group, draft); });
    }
  }
  MESSAGE(count, " tests of the suite have run");
  CHECK(count > 300);
}

TEST_CASE("a format is about strings alone, and a number is what it is worth") {
  const std::string time = R"({"format":"date-time"})";
  for (const char* value : {"null", "[2024,3,1]", R"("2024-03-01T10:00:00Z")"})
    CHECK(fits_schema(time, value));
  CHECK(!fits_schema(time, R"("soon")"));
  CHECK(fits_schema(R"({"type":"integer"})", "3.0"));
  const auto cents = detail::registry::make_validator(R"({"multipleOf":0.01})");
  for (int count = -20'000; count < 2'000'000; count += 37)
    REQUIRE_NOTHROW(cents(show(count) + "e-2"));
  CHECK_THROWS_AS(cents("1.005"), SerdeError);
}

TEST_CASE("a pattern goes by characters, in a string of any length") {
  CHECK(fits_schema(R"({"pattern":"^\\p{L}\\p{Letter}{2}$"})", R"("Zo\u00eb")"));
  CHECK(!fits_schema(R"({"pattern":"^\\d$"})", R"("1\n")"));
  CHECK(fits_schema(R"({"pattern":"^(a|b)*$"})", '"' + std::string(200'000, 'a') + '"'));
}

TEST_CASE("a schema names its draft as people spell it") {
  CHECK(!fits_schema(
      R"({"$schema":"http://json-schema.org/draft/2020-12/schema#","prefixItems":[false]})",
      "[1]"));
  CHECK(fits_schema(
      R"({"$schema":"https://json-schema.org/draft-07/schema","prefixItems":[false]})", "[1]"));
}

TEST_CASE("no schema and no record ends the process") {
  for (const char* schema :
       {R"({"type":"strnig"})", R"({"$ref":"other.json"})", R"({"pattern":"("})", "[]"})
    CHECK_THROWS_AS(detail::registry::make_validator(schema), SerdeError);
  const auto endless = detail::registry::make_validator(R"({"allOf":[{"$ref":"#"}]})");
  CHECK(error_of<SerdeError>([&] { endless("1"); }) == Mentions{"refers to itself"});
  CHECK(fits_schema(R"({"items":{"anyOf":[{"$ref":"#"}]}})",
                    std::string(128, '[') + std::string(128, ']')));
}

}  // namespace
}  // namespace weir::api_test
