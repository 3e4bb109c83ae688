#pragma once

#include <httplib.h>

namespace weir::detail::http {

/// cpp-httplib's server, with limits on the bytes and the time of each request, and on how many
/// wait.
class BoundedServer final : public httplib::Server {
 public:
  static constexpr std::ptrdiff_t threads = 16;

  BoundedServer();

 private:
  bool process_and_close_socket(socket_t socket) override;
};

}  // namespace weir::detail::http
