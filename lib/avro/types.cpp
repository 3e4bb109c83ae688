#include "avro/types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.hpp"
#include "serde/decimals.hpp"

namespace weir {
namespace detail::avro {
namespace {

constexpr std::array<std::string_view, 14> kind_names{
    "null",   "boolean", "int",  "long",  "float", "double", "bytes",
    "string", "record",  "enum", "fixed", "array", "map",    "union"};

std::string text_of(JsonView json) {
  std::string text;
  json.read_string(text);
  return text;
}

JsonView required(JsonView json, std::string_view name) {
  if (const auto found = json.find(name)) return *found;
  throw SerdeError{fmt::format("a type lacks \"{}\"", name)};
}

std::vector<std::string> texts_in(JsonView json, std::string_view name) {
  std::vector<std::string> texts;
  if (const auto list = json.find(name)) {
    if (list->is_null()) return texts;
    list->for_each_element([&](JsonView each) { texts.push_back(text_of(each)); });
  }
  return texts;
}

std::string_view short_name(std::string_view name) { return name.substr(name.rfind('.') + 1); }

class Parser {
 public:
  Parser(Types& types, Author author) : types_{types}, author_{author} {}

  const Type* parse(JsonView json, const std::string& space) {
    if (json.is_string()) return look_up(text_of(json), space);
    if (json.is_array()) return parse_union(json, space);
    const JsonView kind = required(json, "type");
    if (!kind.is_string()) return parse(kind, space);
    const std::string name = text_of(kind) == "error" ? "record" : text_of(kind);
    const auto* known = std::ranges::find(kind_names, name);
    if (known >= kind_names.end() - 1) return look_up(name, space);

    Type& type = types_.all.emplace_back(Type{static_cast<Kind>(known - kind_names.begin())});
    if (type.is_named()) parse_named(json, space, type);
    if (type.kind == Kind::array) type.parts = {parse(required(json, "items"), space)};
    if (type.kind == Kind::map) type.parts = {parse(required(json, "values"), space)};
    parse_logical(json, type);
    return &type;
  }

  /// Only now is each record whole, which a default may need.
  void read_defaults() {
    for (const auto& [record, index, json] : defaults_) {
      Field& field = record->fields[index];
      try {
        field.fallback = from_json(json, *field.type);
      } catch (const SerdeError& error) {
        if (author_ == Author::other) continue;
        throw SerdeError{fmt::format("the default of {}: {}", in_quotes(field.name), error.what())};
      }
    }
  }

 private:
  const Type* look_up(const std::string& name, const std::string& space) {
    const auto index = std::ranges::find(kind_names, name) - kind_names.begin();
    if (static_cast<Kind>(index) <= Kind::string) {
      return &types_.all.emplace_back(Type{static_cast<Kind>(index)});
    }
    for (const std::string& full : {fmt::format("{}.{}", space, name), name}) {
      if (!types_.by_name.contains(full)) continue;
      const auto [type, part] = types_.by_name.at(full);
      if (part + 1 < types_.parts.size()) types_.parts.back().uses.insert(part);
      return type;
    }
    throw SerdeError{"there is no type " + in_quotes(name) + ", in it or in its references"};
  }

  const Type* parse_union(JsonView json, const std::string& space) {
    Type& type = types_.all.emplace_back(Type{Kind::choice});
    std::set<std::string> labels;
    json.for_each_element([&](JsonView each) {
      const Type& branch = *type.parts.emplace_back(parse(each, space));
      if (branch.kind == Kind::choice || !labels.insert(branch.label()).second) {
        throw SerdeError{"a union cannot hold another " + in_quotes(branch.label())};
      }
    });
    return &type;
  }

  void parse_named(JsonView json, std::string space, Type& type) {
    type.name = text_of(required(json, "name"));
    if (const auto own = json.find("namespace")) space = own->is_null() ? "" : text_of(*own);
    if (const std::size_t dot = type.name.rfind('.'); dot != std::string::npos) {
      space = type.name.substr(0, dot);
    } else if (!space.empty()) {
      type.name = space + "." + type.name;
    }
    if (!types_.by_name.emplace(type.name, Types::Named{&type, types_.parts.size() - 1}).second) {
      throw SerdeError{in_quotes(type.name) + " is defined twice"};
    }
    type.aliases = texts_in(json, "aliases");
    if (type.kind == Kind::fixed) type.size = required(json, "size").as_uint64();
    if (type.kind == Kind::enumeration) {
      required(json, "symbols");
      type.symbols = texts_in(json, "symbols");
      if (const auto symbol = json.find("default"); symbol && symbol->is_string())
        type.fallback_symbol = text_of(*symbol);
    }
    if (type.kind != Kind::record) return;
    required(json, "fields").for_each_element([&](JsonView each) {
      Field field{text_of(required(each, "name")), texts_in(each, "aliases"),
                  parse(required(each, "type"), space)};
      if (std::ranges::count(type.fields, field.name, &Field::name) > 0) {
        throw SerdeError{"the field " + in_quotes(field.name) + " is defined twice"};
      }
      if (const auto value = each.find("default"))
        defaults_.push_back({&type, type.fields.size(), *value});
      type.fields.push_back(std::move(field));
    });
  }

  /// One that does not fit its type is ignored, as the specification demands.
  void parse_logical(JsonView json, Type& type) const {
    const auto given = json.find("logicalType");
    const std::string name = given && given->is_string() ? text_of(*given) : "";
    if (const auto own = json.find("connect.name"); own && own->is_string())
      find_time_type(text_of(*own), type);
    find_time_type(name, type);
    if (type.kind == Kind::bytes && name == "big-decimal") type.meaning = Meaning::big_decimal;
    if (type.size == 12 && name == "duration") type.meaning = Meaning::calendar_duration;
    if ((type.kind == Kind::string || type.size == 16) && name == "uuid")
      type.logical = Logical::uuid;
    if ((type.kind != Kind::bytes && type.kind != Kind::fixed) || name != "decimal") return;
    const std::int64_t precision = count_in(json, "precision");
    const std::int64_t scale = count_in(json, "scale");
    if (precision <= 0 || scale < 0 || scale > precision) return;
    if (std::cmp_greater(precision, most_decimal_digits) || type.size > most_decimal_digits) {
      if (author_ == Author::other) return;
      throw SerdeError{fmt::format("a decimal can have at most {} digits", most_decimal_digits)};
    }
    type.logical = Logical::decimal;
    type.precision = static_cast<std::size_t>(precision);
    type.scale = static_cast<std::size_t>(scale);
  }

  /// 0 if it is missing, and -1 if it is no integer.
  static std::int64_t count_in(JsonView json, std::string_view name) {
    const auto found = json.find(name);
    if (!found) return 0;
    const json::Token& token = *Access::inner(*found);
    return token.kind == json::Kind::integer ? parse_number<std::int64_t>(token.text()).value_or(-1)
                                             : -1;
  }

  struct Default {
    Type* record;
    std::size_t field;
    JsonView json;
  };

  Types& types_;
  Author author_;
  std::vector<Default> defaults_;
};

}  // namespace

std::string Type::label() const {
  return is_named() ? name : std::string{kind_names.at(static_cast<std::size_t>(kind))};
}

bool Type::answers_to(std::string_view full_name) const {
  const auto fits = [&](const std::string& own) {
    return short_name(own) == short_name(full_name);
  };
  return fits(name) || std::ranges::any_of(aliases, fits);
}

void Types::add(std::string_view schema, Author author, std::string subject) {
  parts.push_back({std::string{schema}, std::move(subject)});
  Parser parser{*this, author};
  root = parser.parse(JsonView::parse(schema), "");
  parser.read_defaults();
  parts.back().name = root->label();
}

bool has_null_before(const Type& choice, std::size_t branch) {
  return std::ranges::count(choice.parts | std::views::take(branch), Kind::null, &Type::kind) > 0;
}

Value in_branch(Value value, const Type& choice, std::size_t branch) {
  const std::size_t branches = has_null_before(choice, branch) ? choice.parts.size() : 0;
  value.branch = branch;
  value.hints.branches = static_cast<std::uint32_t>(branches);
  return value;
}

}  // namespace detail::avro

avro::Schema::Schema(std::string_view json, const std::vector<Reference>& references) {
  auto types = std::make_shared<detail::avro::Types>();
  try {
    for (const auto& [subject, schema] : references)
      types->add(schema, detail::avro::Author::own, subject);
    types->add(json, detail::avro::Author::own);
  } catch (const SerdeError& error) {
    throw UsageError{fmt::format("the Avro schema is wrong: {}", error.what())};
  }
  inner_ = std::move(types);
}

const avro::Value* avro::Value::find(std::string_view field) const {
  const auto* fields = std::get_if<Fields>(&data);
  if (fields == nullptr) return nullptr;
  const auto found = std::ranges::find(*fields, field, &Fields::value_type::first);
  return found == fields->end() ? nullptr : &found->second;
}

}  // namespace weir
