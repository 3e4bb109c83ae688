#pragma once

#include <string>

namespace weir::detail::http {

inline constexpr const char* peer_route = "/internal/read";
inline constexpr const char* protobuf_type = "application/x-protobuf";

/// Asks the process at `endpoint`, over a connection that this thread keeps. Throws TryAgain.
std::string forward_query(const std::string& token, const std::string& endpoint,
                          const std::string& query);

}  // namespace weir::detail::http
