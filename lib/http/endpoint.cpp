#include <absl/strings/match.h>
#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/crypto.h>

#include "base/text.hpp"
#include "http/forwarder.hpp"
#include "http/routes.hpp"
#include "queries/partition_read.hpp"
#include "runtime/application.hpp"
#include "status_page.hpp"
#include "weir/http.hpp"
#include "weir/queries.hpp"

namespace weir {
namespace detail::http {
namespace {

constexpr const char* json_type = "application/json";
constexpr std::string_view stores_route = "/stores/";

std::pair<std::string, int> split(const std::string& endpoint) {
  const std::size_t colon = endpoint.rfind(':');
  std::string host = endpoint.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return {host, parse_number<int>(endpoint.substr(colon + 1)).value_or(0)};
}

bool is_loopback(const std::string& endpoint) {
  const std::string host = split(endpoint).first;
  in_addr address{};
  return host == "localhost" || host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 &&
          ntohl(address.s_addr) >> 24U == IN_LOOPBACKNET);
}

/// It takes as long wherever they differ.
bool is_equal_secret(std::string_view given, std::string_view secret) {
  return given.size() == secret.size() &&
         CRYPTO_memcmp(given.data(), secret.data(), secret.size()) == 0;
}

class Endpoint {
 public:
  explicit Endpoint(Application& application)
      : application_{application}, services_{ApplicationCore::of(application).services} {
    const auto [host, port] = split(services_.config.listener);
    server_ = serve(host, port, [this](const Request& request) { return answer(request); });
    if (!server_) {
      throw Error{
          fmt::format("cannot listen on {} (application.server): the port is taken, or the "
                      "address is not of this machine",
                      services_.config.listener)};
    }
    services_.locator.forwarder = std::make_shared<const TaskLocator::Forwarder>(
        std::bind_front(forward_query, services_.config.server_token));
    services_.config.log.info("serving http://{}/", services_.config.listener);
  }

 private:
  Response answer(const Request& request) try {
    return route(request);
  } catch (const TryAgain& error) {
    return refusal(503, fmt::format("try again: {}", error.what()));
  } catch (const UsageError& error) {
    return refusal(400, error.what());
  } catch (...) {
    return refusal(500, message_of(std::current_exception()));
  }

  Response route(const Request& request) {
    const std::string& path = request.path;
    const bool is_get = request.method == "GET";
    if (constexpr std::size_t longest = 8192; path.size() > longest)
      return refusal(414, "the path is too long");
    if (is_get && path == "/") {
      return {"text/html; charset=utf-8",
              status_page,
              200,
              {{"Content-Security-Policy",
                "default-src 'none'; connect-src 'self'; img-src data:; "
                "script-src 'unsafe-inline'; style-src 'unsafe-inline'"}}};
    }
    if (is_get && path == "/status") return {json_type, status_json(application_)};
    if (is_get && path == "/metrics")
      return {"text/plain; version=0.0.4; charset=utf-8", metrics_text(application_)};
    if (is_get && (path == "/healthz" || path == "/readyz")) return health(path == "/readyz");
    const bool is_query = is_get && path.starts_with(stores_route);
    if (!is_query && (request.method != "POST" || path != peer_route))
      return refusal(404, "there is no such route");
    if (auto denial = deny(request)) return *std::move(denial);
    return is_query ? query(request) : read_for_peer(request);
  }

  [[nodiscard]] Response health(bool asks_ready) const {
    const State state = application_.state();
    const std::string blockage = asks_ready ? services_.locator.blockage.get() : "";
    const bool is_well =
        asks_ready ? state == State::running && blockage.empty() : state < State::stopped;
    return {"text/plain", fmt::format("{}\n", blockage.empty() ? name_of(state) : blockage),
            is_well ? 200U : 503U};
  }

  /// For the routes that give what the stores hold.
  [[nodiscard]] std::optional<Response> deny(const Request& request) const {
    const Config& config = services_.config;
    if (config.server_token.empty()) {
      if (is_loopback(config.listener) && is_loopback(config.endpoint)) return std::nullopt;
      return refusal(403,
                     "stores are served beyond loopback only once application.server.token is set");
    }
    constexpr std::string_view scheme = "Bearer ";
    const std::string& given = request.authorization;
    if (absl::StartsWithIgnoreCase(given, std::string{scheme}) &&
        is_equal_secret(trim(std::string_view{given}.substr(scheme.size())), config.server_token))
      return std::nullopt;
    Response denial =
        refusal(401, "send application.server.token in the header Authorization: Bearer");
    denial.headers["WWW-Authenticate"] = "Bearer";
    return denial;
  }

  /// Half of the threads stay free for probes, and for the reads that other processes wait for.
  Response query(const Request& request) {
    const std::shared_ptr<void> leave{nullptr, [this](void*) { --queries_; }};
    if (++queries_ > worker_threads / 2) throw TryAgain{"too many queries are running"};
    const std::string store = request.path.substr(stores_route.size());
    return {json_type, query_json(application_, store, request.parameters)};
  }

  Response read_for_peer(const Request& request) {
    format::PartitionQuery query;
    if (!query.ParseFromString(request.body)) throw UsageError{"the body is not a query"};
    return {protobuf_type, read_partition(services_, query).SerializeAsString()};
  }

  Application& application_;
  Services& services_;
  std::atomic<std::size_t> queries_ = 0;
  std::shared_ptr<void> server_;
};

}  // namespace
}  // namespace detail::http

std::shared_ptr<void> serve_http(Application& application) {
  if (detail::ApplicationCore::of(application).services.config.endpoint.empty()) return nullptr;
  return std::make_shared<detail::http::Endpoint>(application);
}

}  // namespace weir
