#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include "base/text.hpp"
#include "http/routes.hpp"
#include "runtime/application.hpp"
#include "serde/dates.hpp"
#include "weir/json.hpp"
#include "weir/queries.hpp"

namespace weir::detail::http {
namespace {

/// Another program may have written anything to a global store's topic.
bool parses(std::string_view text) try {
  const json::Document document{text};
  return is_utf8(text) && !text.starts_with("\xef\xbb\xbf");
} catch (const SerdeError&) {
  return false;
}

void write_number_field(std::string_view name, std::int64_t number, std::string& out) {
  json::write_name(name, out);
  json::write_number(number, out);
  out += ',';
}

template <class Number>
Number number_in(const std::string& text) {
  if (const auto number = parse_number<Number>(text)) return *number;
  throw SerdeError{in_quotes(text) + " is not a whole number in range"};
}

Timestamp time_in(const std::string& text) {
  const auto millis = parse_number<std::int64_t>(text);
  return millis ? timestamp(*millis) : parse_date(text, Duration{0});
}

void begin_at(const std::string& start, Query& query) {
  query.start = std::max(query.start, start);
}
void end_before(const std::string& end, Query& query) {
  query.end = std::min(query.end.value_or(end), end);
}

void take_parameter(const Blueprint& blueprint, const std::string& name, const std::string& text,
                    Query& query) {
  const StoreSpec& spec = blueprint.stores()[query.store];
  const auto bytes_in = [&](const Codec& codec) {
    return codec.from_text(text, {blueprint.serde_topic(query.store), true});
  };
  const bool is_bound = name == "from" || name == "to";
  if (name == "key") {
    query.keys.push_back(bytes_in(*spec.codecs.key));
  } else if (is_bound && query.kind == Query::Kind::windows) {
    (name == "from" ? query.from : query.to) = time_in(text);
  } else if (is_bound && query.kind != Query::Kind::get) {
    const std::string bound = bytes_in(spec.subkey ? *spec.subkey : *spec.codecs.key);
    name == "from" ? begin_at(bound, query) : end_before(bound + '\0', query);
  } else if (name == "prefix" && query.kind == Query::Kind::range) {
    begin_at(text, query);
    if (const auto end = prefix_end(text)) end_before(*end, query);
  } else if (name == "limit") {
    query.options.limit = number_in<std::size_t>(text);
  } else if (name == "page") {
    query.options.page = text;
  } else if (name == "partition") {
    query.options.partition = number_in<std::int32_t>(text);
  } else if (name == "standby") {
    query.options.allow_standby = serde::boolean.parse(text);
  } else {
    throw SerdeError{"this kind of query has no such parameter"};
  }
}

}  // namespace

Query parse_query(const Application& application, std::size_t store, const Parameters& parameters) {
  const Blueprint& blueprint = ApplicationCore::of(application).services.blueprint;
  Query query{store};
  const StoreSpec& spec = blueprint.stores()[query.store];
  const auto count = [&](std::string_view name) {
    return std::ranges::count(parameters, name, &Parameters::value_type::first);
  };
  const auto keys = count("key");
  query.kind = spec.has_windows() ? Query::Kind::windows
               : spec.subkey      ? Query::Kind::elements
               : keys > 0         ? Query::Kind::get
                                  : Query::Kind::range;
  if ((spec.has_windows() || spec.subkey) && keys != 1) {
    throw UsageError{fmt::format("a store of {} needs the parameter 'key', once",
                                 spec.subkey ? "collections" : "windows")};
  }
  for (const auto& [name, text] : parameters) {
    try {
      take_parameter(blueprint, name, text, query);
      if (name != "key" && count(name) > 1) throw SerdeError{"it is given more than once"};
    } catch (const SerdeError& error) {
      throw UsageError{fmt::format("{}: {}", in_quotes(name), error.what())};
    }
  }
  return query;
}

bool has_part(const Codec& codec, std::string_view type) {
  const Structure whole = codec.structure();
  std::vector<const Structure*> left{&whole};
  while (!left.empty() && left.back()->type != type) {
    const Structure* next = left.back();
    left.pop_back();
    for (const Structure& part : next->parts) left.push_back(&part);
  }
  return !left.empty();
}

void write_text_field(std::string_view name, std::string_view text, std::string& out) {
  const bool is_text = is_utf8(text);
  json::write_name(is_text ? std::string{name} : fmt::format("{}Base64", name), out);
  is_text ? json::write_string(text, out)
          : json::write_string(absl::Base64Escape(std::string{text}), out);
  out += ',';
}

std::string page_json(const Application& application, const Query& query, const RawPage& page,
                      bool has_json_values) {
  const Blueprint& blueprint = ApplicationCore::of(application).services.blueprint;
  const StoreSpec& spec = blueprint.stores()[query.store];
  const SerdeContext of_keys{blueprint.serde_topic(query.store), true};
  std::string out = R"({"rows":[)";
  for (const RawPage::Row& row : page.rows) {
    out += '{';
    write_text_field(
        "key", spec.codecs.key->to_text(spec.subkey ? query.keys.front() : row.key.key, of_keys),
        out);
    if (spec.subkey) write_text_field("subkey", spec.subkey->to_text(row.key.key, of_keys), out);
    if (query.kind == Query::Kind::windows) {
      write_number_field("start", millis(row.key.window.start), out);
      write_number_field("end", millis(row.key.window.end), out);
    }
    const std::string value = spec.codecs.value->to_text(row.value, {of_keys.topic});
    if (has_json_values && parses(value)) {
      out.append(R"("value":)").append(value) += ',';
    } else {
      write_text_field("value", value, out);
    }
    write_number_field("time", millis(row.time), out);
    json::close('}', out);
    out += ',';
  }
  json::close(']', out);
  out += ',';
  if (page.next) write_text_field("next", *page.next, out);
  if (page.standby_lag) write_number_field("standbyLag", *page.standby_lag, out);
  json::close('}', out);
  return out;
}

}  // namespace weir::detail::http
