#include "registry/json_schema.hpp"

#include <fmt/format.h>

#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "base/text.hpp"
#include "weir/json.hpp"

namespace weir::detail::registry {
namespace {

using Adapter = valijson::adapters::NlohmannJsonAdapter;

/// Valijson matches with std::regex, which takes stack for each character.
constexpr std::size_t longest_matched_string = 8192;

nlohmann::json parse(std::string_view text, std::size_t longest_string) {
  // First, since this one limits the nesting.
  const json::Document document{text};
  for (const json::Token& token : document.root()) {
    if (token.kind != json::Kind::string || token.size <= longest_string) continue;
    throw SerdeError{fmt::format(
        "under a schema with a pattern or a format, a string can be validated only up to {} bytes",
        longest_string)};
  }
  // Its exception would quote the text.
  nlohmann::json parsed = nlohmann::json::parse(text, nullptr, false);
  if (parsed.is_discarded()) throw SerdeError{concealed(text) + " is not strictly valid JSON"};
  return parsed;
}

void validate(const valijson::Schema& schema, const nlohmann::json& document) {
  // It keeps the patterns that it has compiled.
  thread_local valijson::Validator validator;
  if (validator.validate(schema, Adapter{document}, nullptr)) return;
  valijson::ValidationResults results;
  valijson::ValidationResults::Error first;
  validator.validate(schema, Adapter{document}, &results);
  results.popError(first);
  throw SerdeError{printable(fmt::format("the JSON breaks its schema at {}: {}",
                                         fmt::join(first.context, ""), first.description))};
}

/// The two libraries have exceptions of their own.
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
  const auto schema = std::make_shared<valijson::Schema>();
  refusing_with_serde_error([&] {
    const nlohmann::json parsed = parse(json_schema, SIZE_MAX);
    valijson::SchemaParser{}.populateSchema(Adapter{parsed}, *schema);
  });
  const bool matches = json_schema.find("\"pattern") != std::string_view::npos ||
                       json_schema.find("\"format\"") != std::string_view::npos;
  return [schema, longest = matches ? longest_matched_string : SIZE_MAX](std::string_view text) {
    refusing_with_serde_error([&] { validate(*schema, parse(text, longest)); });
  };
}

}  // namespace weir::detail::registry
