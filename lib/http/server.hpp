#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace weir::detail::http {

/// Of a POST. The keys of any query must fit.
inline constexpr std::size_t largest_body = 256U << 10U;

/// In the order of the URI.
using Parameters = std::vector<std::pair<std::string, std::string>>;

/// The path and the parameters are unescaped. A HEAD comes as a GET.
struct Request {
  std::string method;
  std::string path;
  Parameters parameters;
  std::string authorization;
  std::string body;
};

struct Response {
  std::string content_type;
  std::string body;
  unsigned status = 200;
  std::map<std::string, std::string> headers = {};
};

/// Gives the reason in JSON.
Response refusal(unsigned status, std::string_view why);

/// Call it once, on any thread, while the server lasts. It takes what makes the response, which it
/// runs on the connection's own thread.
using Respond = std::function<void(std::function<Response()>)>;
/// It runs on a thread that serves many connections, so it must not wait for long, or throw.
using Handler = std::function<void(const Request&, const Respond&)>;

/// Serves with limits on the connections, and on the bytes and the time of each request.
class Server {
 public:
  /// Null if it cannot listen.
  static std::unique_ptr<Server> start(const std::string& host, int port, Handler handler);
  virtual ~Server() = default;

  /// Once this returns, no handler runs.
  virtual void stop() = 0;
};

}  // namespace weir::detail::http
