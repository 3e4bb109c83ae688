#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/crypto.h>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "base/text.hpp"
#include "http/peers.hpp"
#include "http/routes.hpp"
#include "queries/local_read.hpp"
#include "runtime/application.hpp"
#include "status_page.hpp"
#include "weir/http.hpp"
#include "weir/queries.hpp"

namespace weir {
namespace detail::http {
namespace {

constexpr const char* json_type = "application/json";
constexpr std::string_view stores_route = "/stores/";

bool is_loopback(const std::string& endpoint) {
  const std::string host = split_endpoint(endpoint).first;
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

Response refusal_for(const std::exception_ptr& failure) try {
  std::rethrow_exception(failure);
} catch (const TryAgain& error) {
  return refusal(503, fmt::format("try again: {}", error.what()));
} catch (const UsageError& error) {
  return refusal(400, error.what());
} catch (...) {
  return refusal(500, message_of(failure));
}

Response made_or_refused(const std::function<Response()>& make) try { return make(); } catch (...) {
  return refusal_for(std::current_exception());
}

void send(Response response, const Respond& respond) {
  respond([response = std::move(response)]() mutable { return std::move(response); });
}

bool uses_registry(const StoreSpec& store) {
  return std::ranges::any_of(
      std::array{store.codecs.key, store.subkey, store.codecs.value},
      [](const auto& codec) { return codec && has_part(*codec, "registered"); });
}

class Endpoint {
 public:
  explicit Endpoint(Application& application)
      : application_{application}, services_{ApplicationCore::of(application).services} {
    for (const StoreSpec& store : services_.blueprint.stores()) {
      has_json_values_.push_back(store.options.queryable && has_part(*store.codecs.value, "JSON"));
      uses_registry_.push_back(store.options.queryable && uses_registry(store));
    }
    if (std::ranges::count(uses_registry_, true) > 0) registry_threads_.emplace(2);
    const auto [host, port] = split_endpoint(services_.config.listener);
    server_ = Server::start(host, port, std::bind_front(&Endpoint::answer, this));
    if (!server_) {
      throw Error{
          fmt::format("cannot listen on {} (application.server): the port is taken, or the "
                      "address is not of this machine",
                      services_.config.listener)};
    }
    peers_ = Peers::start(services_.config.server_token);
    services_.locator.forwarder = std::make_shared<const TaskLocator::Forwarder>(forwarder());
    services_.config.log.info("serving http://{}/", services_.config.listener);
  }
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  /// In this order, since a query that waits for a peer holds its client's connection.
  ~Endpoint() {
    is_stopping_ = true;
    server_->stop();
    slow_routes_.stop();
    slow_routes_.join();
    peers_->stop();
    // It is not stopped, since a query of this process may wait for an answer that is queued there.
    if (registry_threads_) registry_threads_->join();
    services_.locator.forwarder.store(nullptr);
  }

 private:
  /// It may outlast this, but then gives only problems.
  TaskLocator::Forwarder forwarder() {
    return [this, peers = peers_, uses_registry = uses_registry_](
               std::optional<std::size_t> decoded, const std::string& endpoint, std::string query,
               Peers::Done done) {
      if (!decoded || !uses_registry[*decoded])
        return peers->ask(endpoint, std::move(query), std::move(done));
      peers->ask(endpoint, std::move(query), [this, done](std::string answer, std::string problem) {
        if (!problem.empty()) return done({}, std::move(problem));
        beside_registry([this, done, answer = std::move(answer)] {
          is_stopping_ ? done({}, "this process no longer serves HTTP") : done(answer, {});
        });
      });
    };
  }

  void beside_registry(std::function<void()> work) {
    boost::asio::post(registry_threads_.value(), std::move(work));
  }

  void answer(const Request& request, const Respond& respond) try {
    const auto reply = [&](Response response) { send(std::move(response), respond); };
    const auto reply_later = [&](const char* type,
                                 const std::function<std::string(const Application&)>& make) {
      boost::asio::post(slow_routes_, [this, respond, type, make] {
        send(made_or_refused([&] { return Response{type, make(application_)}; }), respond);
      });
    };
    const std::string& path = request.path;
    const bool is_get = request.method == "GET";
    if (constexpr std::size_t longest = 8192; path.size() > longest)
      return reply(refusal(414, "the path is too long"));
    if (is_get && path == "/") return reply(page());
    if (is_get && path == "/status") return reply_later(json_type, status_json);
    if (is_get && path == "/metrics")
      return reply_later("text/plain; version=0.0.4; charset=utf-8", metrics_text);
    if (is_get && (path == "/healthz" || path == "/readyz"))
      return reply(health(path == "/readyz"));
    const bool is_from_peer = request.method == "POST" && path == peer_route;
    if (!is_from_peer && !(is_get && (path == "/hot-keys" || path.starts_with(stores_route))))
      return reply(refusal(404, "there is no such route"));
    if (auto denial = deny(request)) return reply(*std::move(denial));
    if (is_from_peer) return reply(read_for_peer(request));
    if (path == "/hot-keys") {
      if (is_counting_keys_.exchange(true)) throw TryAgain{"the keys are being counted already"};
      return reply_later(json_type, [this](const Application& application) {
        const absl::Cleanup done = [this] { is_counting_keys_ = false; };
        return hot_keys_json(application);
      });
    }
    const std::size_t store = find_queryable(services_.blueprint, path.substr(stores_route.size()));
    if (!uses_registry_[store]) return query(store, request.parameters, respond);
    beside_registry([this, store, parameters = request.parameters, respond] {
      // The page is made here too, and not on the connection's thread.
      if (!is_stopping_)
        query(store, parameters, [respond](const auto& make) { send(make(), respond); });
    });
  } catch (...) {
    send(refusal_for(std::current_exception()), respond);
  }

  static Response page() {
    return {"text/html; charset=utf-8",
            status_page,
            200,
            {{"Content-Security-Policy",
              "default-src 'none'; connect-src 'self'; img-src data:; "
              "script-src 'unsafe-inline'; style-src 'unsafe-inline'"}}};
  }

  [[nodiscard]] Response health(bool asks_ready) const {
    const State state = application_.state();
    std::string blockage = asks_ready ? services_.locator.blockage.get() : "";
    if (asks_ready && state == State::running &&
        steady_now() > services_.leases.member_until.load())
      blockage = "out of touch with Kafka";
    const bool is_well =
        asks_ready ? state == State::running && blockage.empty() : state < State::stopped;
    return {"text/plain", fmt::format("{}\n", blockage.empty() ? name_of(state) : blockage),
            is_well ? 200U : 503U};
  }

  /// For the routes that show keys or values.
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

  void query(std::size_t store, const Parameters& parameters, const Respond& respond) try {
    const auto query = std::make_shared<const Query>(parse_query(application_, store, parameters));
    ask(application_, *query,
        [this, query, respond](RawPage page, const std::exception_ptr& error) {
          if (error) return send(refusal_for(error), respond);
          respond([this, query, page = std::move(page)] {
            return made_or_refused([&] {
              return Response{
                  json_type, page_json(application_, *query, page, has_json_values_[query->store])};
            });
          });
        });
  } catch (...) {
    send(refusal_for(std::current_exception()), respond);
  }

  Response read_for_peer(const Request& request) {
    format::PeerQuery query;
    if (!query.ParseFromString(request.body)) throw UsageError{"the body is not a query"};
    return {protobuf_type, read_locally(services_, query).SerializeAsString()};
  }

  Application& application_;
  Services& services_;
  /// By store.
  std::vector<bool> has_json_values_;
  std::vector<bool> uses_registry_;
  std::atomic<bool> is_counting_keys_ = false;
  std::atomic<bool> is_stopping_ = false;
  std::unique_ptr<Server> server_;
  std::shared_ptr<Peers> peers_;
  /// What is queued in these two holds connections, so they must go before the server.
  boost::asio::thread_pool slow_routes_{2};
  /// For the serdes of stores that use a registry, which may wait minutes for a schema. They would
  /// hold up all connections of a thread, or all answers from other processes.
  std::optional<boost::asio::thread_pool> registry_threads_;
};

}  // namespace
}  // namespace detail::http

std::shared_ptr<void> serve_http(Application& application) {
  if (detail::ApplicationCore::of(application).services.config.endpoint.empty()) return nullptr;
  return std::make_shared<detail::http::Endpoint>(application);
}

}  // namespace weir
