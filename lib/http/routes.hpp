#pragma once

#include <string>

#include "http/server.hpp"
#include "weir/detail/query.hpp"

// The bodies of the endpoint's answers. docs/operations.md describes them.

namespace weir::detail::http {

/// In Prometheus' text format.
std::string metrics_text(const Application& application);
std::string status_json(const Application& application);
/// Counts each task's keys for a second.
std::string hot_keys_json(const Application& application);

/// Throws UsageError.
Query parse_query(const Application& application, std::size_t store, const Parameters& parameters);
std::string page_json(const Application& application, const Query& query, const RawPage& page,
                      bool has_json_values);
/// Whether its structure has a part of that type, also within versions or a registry's framing.
bool has_part(const Codec& codec, std::string_view type);
/// Appends a field and a comma. Bytes that are not UTF-8 go under `name` with "Base64" added.
void write_text_field(std::string_view name, std::string_view text, std::string& out);

}  // namespace weir::detail::http
