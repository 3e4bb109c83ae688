#pragma once

#include <string>

#include "http/server.hpp"
#include "weir/application.hpp"

// The bodies of the endpoint's answers. docs/operations.md describes them.

namespace weir::detail::http {

/// In Prometheus' text format.
std::string metrics_text(const Application& application);
std::string status_json(const Application& application);
/// Throws UsageError and TryAgain.
std::string query_json(const Application& application, const std::string& store,
                       const Parameters& parameters);

}  // namespace weir::detail::http
