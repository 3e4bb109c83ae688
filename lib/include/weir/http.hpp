#pragma once

#include <memory>

#include "weir/application.hpp"

// Needs the library weir-http.

namespace weir {

/// Serves queries, metrics, health checks and a status page on `application.server`, for as long
/// as the result is kept, which must be no longer than the application. With that setting unset it
/// does nothing. Call it before `Application::start`, or name it as `Program::service`.
///
/// Anywhere but on loopback, queries need `application.server.token`. Throws Error if it cannot
/// listen. The endpoint has no TLS, so keep it on a private network. It needs the library
/// weir-http.
[[nodiscard]] std::shared_ptr<void> serve_http(Application& application);

}  // namespace weir
