#pragma once

#include <httplib.h>

namespace weir::detail::http {

/// Answers with the reason in JSON.
void refuse(httplib::Response& response, int status, std::string_view why);

/// cpp-httplib's server, with limits on the bytes and the time of each request, and on how many
/// wait.
class BoundedServer final : public httplib::Server {
 public:
  static constexpr std::ptrdiff_t threads = 16;
  /// Of a POST. A query that is passed on holds its key twice, and any key of a URI must fit.
  static constexpr std::size_t largest_body = 256U << 10U;

  BoundedServer();

  /// From then on, connections wait for `listen_after_bind`.
  bool open(const std::string& host, int port);

 private:
  bool process_and_close_socket(socket_t socket) override;
};

}  // namespace weir::detail::http
