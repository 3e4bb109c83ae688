#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace weir::detail::http {

/// Of a POST. A query that is passed on holds its key twice, and any key of a URI must fit.
inline constexpr std::size_t largest_body = 256U << 10U;
inline constexpr std::size_t worker_threads = 16;

using Parameters = std::multimap<std::string, std::string>;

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

/// It runs on one of the worker threads, and must not throw.
using Handler = std::function<Response(const Request&)>;

/// Serves for as long as the result is kept, with limits on the bytes and the time of each request.
/// Null if it cannot listen.
std::shared_ptr<void> serve(const std::string& host, int port, Handler handler);

}  // namespace weir::detail::http
