#include "registry/json_schema.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "registry/fitted_jsoncons.hpp"
#include "weir/json.hpp"

namespace weir::detail::registry {
namespace {

namespace jsonschema = jsoncons::jsonschema;
using CompiledSchema = jsonschema::json_schema<Json>;

Json number_of(const json::Token& token) {
  if (const auto number = parse_number<std::int64_t>(token.text())) return Json(*number);
  if (const auto number = parse_number<std::uint64_t>(token.text())) return Json(*number);
  return Json(json::read_double(token));
}

/// From Weir's own tokens, so that the validator sees what the serde will read.
Json tree_of(const json::Token& token) {
  if (token.kind == json::Kind::null) return Json::null();
  if (token.kind == json::Kind::boolean) return Json(json::read_bool(token));
  if (std::string scratch; token.kind == json::Kind::string)
    return Json(json::read_text(token, scratch));
  if (token.kind == json::Kind::array) {
    Json items(jsoncons::json_array_arg);
    json::for_each_element(token, [&](const json::Token& item) { items.push_back(tree_of(item)); });
    return items;
  }
  if (token.kind != json::Kind::object) return number_of(token);
  // Sorted first, or each insertion would move the others.
  std::vector<std::pair<std::string, const json::Token*>> fields;
  json::for_each_field(token, [&](std::string_view name, const json::Token& field) {
    fields.emplace_back(name, &field);
  });
  std::ranges::sort(fields);
  Json object(jsoncons::json_object_arg);
  object.reserve(fields.size());
  for (const auto& [name, field] : fields) object.insert_or_assign(name, tree_of(*field));
  return object;
}

/// People spell `$schema` in many ways, of which jsoncons takes one. With none it is draft 7.
CompiledSchema compile(Json schema) {
  using Version = jsonschema::schema_version;
  std::string version = Version::draft7();
  if (schema.is_object() && schema.contains("$schema")) {
    const auto given = schema["$schema"].as<std::string>();
    for (const auto& [mark, known] : {std::pair{"draft-04", Version::draft4()},
                                      {"draft-06", Version::draft6()},
                                      {"2019-09", Version::draft201909()},
                                      {"2020-12", Version::draft202012()}}) {
      if (given.find(mark) != std::string::npos) version = known;
    }
    schema["$schema"] = version;
  }
  // The later drafts take a format for a mere remark.
  const bool checks_formats = version.find("draft-0") != std::string::npos;
  return jsonschema::make_json_schema(
      std::move(schema),
      jsonschema::evaluation_options{}.default_version(version).require_format_validation(
          checks_formats));
}

void validate(const CompiledSchema& schema, const Json& document) {
  validation_start = stack_position();
  std::string problem;
  schema.validate(document, [&](const jsonschema::validation_message& message) {
    // Its own message quotes the value, and the value's path may hold a map's key.
    problem =
        fmt::format("the JSON breaks its schema at '{}' of #{}: {}", printable(message.keyword()),
                    printable(message.schema_location().fragment()),
                    concealed(message.instance_location().string() + ": " + message.message()));
    return jsonschema::walk_result::abort;
  });
  if (!problem.empty()) throw SerdeError{problem};
}

/// The library has exceptions of its own.
auto refusing_with_serde_error(const auto& work) try {
  return work();
} catch (const std::bad_alloc&) {
  throw;
} catch (const std::exception& error) {
  throw SerdeError{error.what()};
}

}  // namespace

std::string title_of(std::string_view json_schema) {
  const json::Document document{json_schema};
  // The schemas `true` and `false` have no fields.
  if (document.root().kind == json::Kind::boolean) return {};
  std::string title;
  const json::Token* found = json::find(document.root(), "title");
  if (found != nullptr && found->kind == json::Kind::string) json::read_string(*found, title);
  return title;
}

JsonValidator make_validator(std::string_view json_schema) {
  const auto schema = refusing_with_serde_error([&] {
    return std::make_shared<CompiledSchema>(compile(tree_of(json::Document{json_schema}.root())));
  });
  return [schema](std::string_view text) {
    refusing_with_serde_error([&] { validate(*schema, tree_of(json::Document{text}.root())); });
  };
}

}  // namespace weir::detail::registry
