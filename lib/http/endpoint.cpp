#include <absl/strings/match.h>
#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/crypto.h>

#include <thread>

#include "base/text.hpp"
#include "http/bounded_server.hpp"
#include "http/routes.hpp"
#include "queries/partition_read.hpp"
#include "runtime/application.hpp"
#include "status_page.hpp"
#include "weir/http.hpp"
#include "weir/queries.hpp"

namespace weir {
namespace detail::http {
namespace {

using httplib::Request;
using httplib::Response;

constexpr const char* json_type = "application/json";
constexpr const char* protobuf_type = "application/x-protobuf";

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

std::string forward_query(const std::string& token, const std::string& endpoint,
                          const std::string& query) {
  // The other process would refuse it however often it was tried.
  if (query.size() > BoundedServer::largest_body)
    throw UsageError{"the query's keys are too long to be sent to another process"};
  const auto [host, port] = split(endpoint);
  httplib::ClientImpl client{host, port};
  client.set_connection_timeout(std::chrono::seconds{1});
  client.set_read_timeout(std::chrono::seconds{4});
  client.set_tcp_nodelay(true);
  if (!token.empty()) client.set_bearer_token_auth(token);
  const auto reply = client.Post("/internal/read", query, protobuf_type);
  if (!reply) throw TryAgain{fmt::format("the process at {} does not answer", endpoint)};
  if (reply->status == 200) return reply->body;
  throw TryAgain{fmt::format("the process at {} says {}", endpoint, in_quotes(reply->body))};
}

void explain(const Request& /*request*/, Response& response, const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const TryAgain& refusal) {
    refuse(response, 503, fmt::format("try again: {}", refusal.what()));
  } catch (const UsageError& refusal) {
    refuse(response, 400, refusal.what());
  } catch (...) {
    refuse(response, 500, message_of(error));
  }
}

class Endpoint {
 public:
  explicit Endpoint(Application& application)
      : application_{application}, services_{ApplicationCore::of(application).services} {
    add_routes();
    const auto [host, port] = split(services_.config.listener);
    if (!server_.open(host, port)) {
      throw Error{
          fmt::format("cannot listen on {} (application.server): the port is taken, or the "
                      "address is not of this machine",
                      services_.config.listener)};
    }
    services_.locator.forwarder = std::make_shared<const TaskLocator::Forwarder>(
        std::bind_front(forward_query, services_.config.server_token));
    thread_ = std::thread{[this] {
      server_.listen_after_bind();
      has_ended_ = true;
    }};
    // Until then, stopping it would do nothing.
    while (!server_.is_running() && !has_ended_) std::this_thread::yield();
    services_.config.log.info("serving http://{}/", services_.config.listener);
  }

  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;

  ~Endpoint() {
    server_.stop();
    thread_.join();
  }

 private:
  void add_routes() {
    server_.set_exception_handler(explain);
    server_.set_default_headers(
        {{"Cache-Control", "no-store"}, {"X-Content-Type-Options", "nosniff"}});
    server_.Get("/", [](const Request&, Response& response) {
      response.set_header("Content-Security-Policy",
                          "default-src 'none'; connect-src 'self'; img-src data:; "
                          "script-src 'unsafe-inline'; style-src 'unsafe-inline'");
      response.set_content(status_page, "text/html; charset=utf-8");
    });
    server_.Get("/status", [this](const Request&, Response& response) {
      response.set_content(status_json(application_), json_type);
    });
    server_.Get("/metrics", [this](const Request&, Response& response) {
      response.set_content(metrics_text(application_), "text/plain; version=0.0.4; charset=utf-8");
    });
    server_.Get("/(healthz|readyz)", [this](const Request& request, Response& response) {
      const State state = application_.state();
      const bool asks_ready = request.path == "/readyz";
      const std::string blockage = asks_ready ? services_.locator.blockage.get() : "";
      const bool is_well =
          asks_ready ? state == State::running && blockage.empty() : state < State::stopped;
      response.status = is_well ? 200 : 503;
      response.set_content(fmt::format("{}\n", blockage.empty() ? name_of(state) : blockage),
                           "text/plain");
    });
    server_.Get("/stores/([^/]{1,249})", [this](const Request& request, Response& response) {
      if (admits(request, response)) query(request, response);
    });
    server_.Post("/internal/read", [this](const Request& request, Response& response) {
      if (!admits(request, response)) return;
      format::PartitionQuery query;
      if (!query.ParseFromString(request.body)) throw UsageError{"the body is not a query"};
      response.set_content(read_partition(services_, query).SerializeAsString(), protobuf_type);
    });
  }

  /// For the routes that give what the stores hold.
  bool admits(const Request& request, Response& response) const {
    const Config& config = services_.config;
    if (config.server_token.empty()) {
      if (is_loopback(config.listener) && is_loopback(config.endpoint)) return true;
      refuse(response, 403,
             "stores are served beyond loopback only once application.server.token is set");
      return false;
    }
    constexpr std::string_view scheme = "Bearer ";
    const std::string given = request.get_header_value("Authorization");
    if (absl::StartsWithIgnoreCase(given, std::string{scheme}) &&
        is_equal_secret(trim(std::string_view{given}.substr(scheme.size())), config.server_token))
      return true;
    response.set_header("WWW-Authenticate", "Bearer");
    refuse(response, 401, "send application.server.token in the header Authorization: Bearer");
    return false;
  }

  /// Half of the threads stay free for probes, and for the reads that other processes wait for.
  void query(const Request& request, Response& response) {
    const std::shared_ptr<void> leave{nullptr, [this](void*) { --queries_; }};
    if (++queries_ > BoundedServer::threads / 2) throw TryAgain{"too many queries are running"};
    response.set_content(query_json(application_, request.matches[1], request.params), json_type);
  }

  Application& application_;
  Services& services_;
  std::atomic<std::ptrdiff_t> queries_ = 0;
  std::atomic<bool> has_ended_ = false;
  BoundedServer server_;
  std::thread thread_;
};

}  // namespace
}  // namespace detail::http

std::shared_ptr<void> serve_http(Application& application) {
  if (detail::ApplicationCore::of(application).services.config.endpoint.empty()) return nullptr;
  return std::make_shared<detail::http::Endpoint>(application);
}

}  // namespace weir
