#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include "base/text.hpp"
#include "http/routes.hpp"
#include "queries/partition_read.hpp"
#include "runtime/application.hpp"
#include "serde/dates.hpp"
#include "weir/json.hpp"
#include "weir/queries.hpp"

namespace weir::detail::http {
namespace {

struct RowView {
  std::optional<std::string> key, key_base64, subkey, subkey_base64, value, value_base64;
  std::optional<std::int64_t> start, end;
  std::int64_t time = 0;
  static auto fields() {
    return weir::fields("key", &RowView::key, "keyBase64", &RowView::key_base64, "subkey",
                        &RowView::subkey, "subkeyBase64", &RowView::subkey_base64, "start",
                        &RowView::start, "end", &RowView::end, "value", &RowView::value,
                        "valueBase64", &RowView::value_base64, "time", &RowView::time);
  }
};

struct PageView {
  std::vector<RowView> rows;
  std::optional<std::string> next;
  std::optional<std::int64_t> standby_lag;
  static auto fields() {
    return weir::fields("rows", &PageView::rows, "next", &PageView::next, "standbyLag",
                        &PageView::standby_lag);
  }
};

void show(std::string bytes, std::optional<std::string>& text, std::optional<std::string>& base64) {
  is_utf8(bytes) ? text = std::move(bytes) : base64 = absl::Base64Escape(bytes);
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

void take_parameter(const Blueprint& blueprint, const std::string& name, const std::string& text,
                    Query& query) {
  const auto key = [&] {
    return blueprint.stores()[query.store].codecs.key->from_text(
        text, {blueprint.serde_topic(query.store), true});
  };
  const bool is_range = query.kind == Query::Kind::range;
  const bool has_windows = query.kind == Query::Kind::windows;
  if (name == "key" || (name == "from" && is_range)) {
    query.key = key();
  } else if (name == "to" && is_range) {
    query.last_key = key();
  } else if ((name == "from" || name == "to") && has_windows) {
    (name == "from" ? query.from : query.to) = time_in(text);
  } else if ((name == "from" || name == "to") && query.kind == Query::Kind::elements) {
    const std::string subkey = blueprint.stores()[query.store].subkey->from_text(
        text, {blueprint.serde_topic(query.store), true});
    name == "from" ? void(query.subkey = subkey) : void(query.last_subkey = subkey);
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

Query parse(const Blueprint& blueprint, const std::string& store, const Parameters& given) {
  Query query{find_queryable(blueprint, store)};
  if (blueprint.stores()[query.store].has_windows()) {
    if (!given.contains("key")) throw UsageError{"a store with windows needs the parameter 'key'"};
    query.kind = Query::Kind::windows;
  } else if (blueprint.stores()[query.store].subkey) {
    if (!given.contains("key"))
      throw UsageError{"a store of collections needs the parameter 'key'"};
    query.kind = Query::Kind::elements;
  } else if (!given.contains("key")) {
    query.kind = Query::Kind::range;
  }
  for (const auto& [name, text] : given) {
    try {
      take_parameter(blueprint, name, text, query);
    } catch (const SerdeError& error) {
      throw UsageError{fmt::format("{}: {}", in_quotes(name), error.what())};
    }
  }
  return query;
}

}  // namespace

std::string query_json(const Application& application, const std::string& store,
                       const Parameters& parameters) {
  const Blueprint& blueprint = ApplicationCore::of(application).services.blueprint;
  const Query query = parse(blueprint, store, parameters);
  const StoreSpec& spec = blueprint.stores()[query.store];
  const SerdeContext of_keys{blueprint.serde_topic(query.store), true};
  const RawPage page = ask(application, query);

  PageView view{{}, page.next, page.standby_lag};
  for (const RawPage::Row& row : page.rows) {
    RowView& shown = view.rows.emplace_back();
    show(spec.codecs.key->to_text(spec.subkey ? query.key.value_or("") : row.key.key, of_keys),
         shown.key, shown.key_base64);
    if (spec.subkey)
      show(spec.subkey->to_text(row.key.key, of_keys), shown.subkey, shown.subkey_base64);
    show(spec.codecs.value->to_text(row.value, {of_keys.topic}), shown.value, shown.value_base64);
    shown.time = millis(row.time);
    if (query.kind != Query::Kind::windows) continue;
    shown.start = millis(row.key.window.start);
    shown.end = millis(row.key.window.end);
  }
  std::string text;
  json::write(view, text);
  return text;
}

}  // namespace weir::detail::http
