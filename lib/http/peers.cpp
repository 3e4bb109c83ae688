#include "http/peers.hpp"

#include <fmt/format.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <deque>
#include <list>
#include <thread>

#include "base/locked.hpp"
#include "base/text.hpp"
#include "http/server.hpp"

namespace weir::detail::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using beast::error_code;
using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

constexpr std::size_t most_links = 16;
constexpr std::size_t most_waiting = 4096;
constexpr auto time_to_answer = 3s;
/// The other process would close it soon after.
constexpr auto longest_idleness = 30s;

struct Call {
  std::string endpoint;
  std::string query;
  Peers::Done done;
  SteadyClock::time_point deadline = SteadyClock::now() + time_to_answer;
};

// Each step only starts the next, which runs later.
// NOLINTBEGIN(misc-no-recursion)
/// The connections to one process, and the calls that wait for one of them.
class Peer {
 public:
  Peer(asio::io_context& context, std::string endpoint, const std::string& token)
      : context_{context}, endpoint_{std::move(endpoint)}, token_{token} {}

  void add(Call call) {
    if (waiting_.size() >= most_waiting) return fail(call, "has too many queries waiting");
    waiting_.push_back(std::move(call));
    begin_calls();
  }

  /// Gives up what is overdue. False if nothing is left.
  bool sweep(SteadyClock::time_point now) {
    for (; !waiting_.empty() && waiting_.front().deadline <= now; waiting_.pop_front())
      fail(waiting_.front(), "does not answer");
    for (Link& link : links_) {
      if (!link.call || link.call->deadline > now) continue;
      // Its pending step then fails, and removes it.
      fail(*std::exchange(link.call, std::nullopt), "does not answer");
      link.close();
    }
    for (; !idle_.empty() && now - idle_.front()->idle_since > longest_idleness; idle_.pop_front())
      links_.erase(idle_.front());
    return !links_.empty() || !waiting_.empty();
  }

 private:
  struct Link {
    explicit Link(asio::io_context& context) : socket{context}, resolver{context} {}

    void close() {
      error_code ignored;
      ignored = socket.close(ignored);
      resolver.cancel();
    }

    asio::basic_stream_socket<tcp, asio::io_context::executor_type> socket;
    tcp::resolver resolver;
    std::optional<Call> call;
    beast::http::request<beast::http::string_body> request;
    beast::flat_buffer received;
    std::optional<beast::http::response_parser<beast::http::string_body>> parser;
    bool has_served = false;
    SteadyClock::time_point idle_since;
  };
  using LinkPlace = std::list<Link>::iterator;

  void fail(const Call& call, std::string_view why) const {
    call.done({}, fmt::format("the process at {} {}", endpoint_, why));
  }

  void begin_calls() {
    while (!waiting_.empty() && (!idle_.empty() || links_.size() < most_links)) {
      const bool is_new = idle_.empty();
      const auto link = is_new ? links_.emplace(links_.end(), context_) : idle_.back();
      if (!is_new) idle_.pop_back();
      link->call = std::move(waiting_.front());
      waiting_.pop_front();
      is_new ? connect(link) : send(link);
    }
  }

  void connect(LinkPlace link) {
    link->request = {beast::http::verb::post, peer_route, 11};
    link->request.set(beast::http::field::host, endpoint_);
    link->request.set(beast::http::field::content_type, protobuf_type);
    if (!token_.empty()) link->request.set(beast::http::field::authorization, "Bearer " + token_);
    const auto [host, port] = split_endpoint(endpoint_);
    link->resolver.async_resolve(
        host, std::to_string(port),
        [this, link](error_code error, const tcp::resolver::results_type& addresses) {
          if (error || !link->call) return drop(link);
          asio::async_connect(link->socket, addresses,
                              [this, link](error_code failure, const tcp::endpoint&) {
                                if (!failure)
                                  failure = link->socket.set_option(tcp::no_delay{true}, failure);
                                failure ? drop(link) : send(link);
                              });
        });
  }

  void send(LinkPlace link) {
    if (!link->call) return drop(link);
    link->request.body() = link->call->query;
    link->request.prepare_payload();
    beast::http::async_write(
        link->socket, link->request, [this, link](error_code error, std::size_t) {
          if (error) return drop(link);
          auto& parser = link->parser.emplace();
          parser.body_limit(UINT32_MAX);
          beast::http::async_read(link->socket, link->received, parser,
                                  [this, link, &parser](error_code failure, std::size_t) {
                                    failure ? drop(link) : end_call(link, parser.release());
                                  });
        });
  }

  void end_call(LinkPlace link, beast::http::response<beast::http::string_body> response) {
    const std::optional<Call> call = std::exchange(link->call, std::nullopt);
    if (call && response.keep_alive()) {
      link->has_served = true;
      link->idle_since = SteadyClock::now();
      idle_.push_back(link);
    } else {
      links_.erase(link);
    }
    begin_calls();
    if (!call) return;
    if (response.result() != beast::http::status::ok)
      return fail(*call, "says " + in_quotes(response.body()));
    call->done(std::move(response.body()), {});
  }

  void drop(LinkPlace link) {
    std::optional<Call> call = std::move(link->call);
    // The other process may have closed a connection while it was idle.
    const bool tries_again = link->has_served;
    links_.erase(link);
    if (call) tries_again ? waiting_.push_front(*std::move(call)) : fail(*call, "does not answer");
    begin_calls();
  }

  asio::io_context& context_;
  std::string endpoint_;
  const std::string& token_;
  std::deque<Call> waiting_;
  std::list<Link> links_;
  /// The one that has been idle longest comes first.
  std::deque<LinkPlace> idle_;
};

class PeerLoop final : public Peers {
 public:
  explicit PeerLoop(std::string token) : token_{std::move(token)} {
    sweep();
    thread_ = std::jthread{[this] { context_.run(); }};
  }

  void ask(const std::string& endpoint, std::string query, Done done) override {
    // The other process would refuse it however often it was tried.
    if (query.size() > largest_body)
      throw UsageError{"the query's keys are too long to be sent to another process"};
    {
      const auto [lock, inbox] = inbox_.lock();
      if (!inbox.is_closed) {
        inbox.calls.push_back({endpoint, std::move(query), std::move(done)});
        if (inbox.calls.size() == 1) asio::post(context_, [this] { take_calls(); });
        return;
      }
    }
    done({}, "this process no longer serves HTTP");
  }

  void stop() override {
    inbox_->is_closed = true;
    context_.stop();
    thread_ = {};
    take_calls();
    for (auto& [endpoint, peer] : peers_) peer.sweep(SteadyClock::time_point::max());
  }

 private:
  struct Inbox {
    std::vector<Call> calls;
    bool is_closed = false;
  };

  void take_calls() {
    std::vector<Call> calls;
    calls.swap(inbox_->calls);
    for (Call& call : calls) {
      const std::string endpoint = std::move(call.endpoint);
      peers_.try_emplace(endpoint, context_, endpoint, token_).first->second.add(std::move(call));
    }
  }

  void sweep() {
    for (auto peer = peers_.begin(); peer != peers_.end();)
      peer = peer->second.sweep(SteadyClock::now()) ? std::next(peer) : peers_.erase(peer);
    timer_.expires_after(500ms);
    timer_.async_wait([this](error_code) { sweep(); });
  }

  std::string token_;
  Locked<Inbox> inbox_;
  asio::io_context context_{1};
  asio::steady_timer timer_{context_};
  std::map<std::string, Peer> peers_;
  std::jthread thread_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::pair<std::string, int> split_endpoint(const std::string& endpoint) {
  const std::size_t colon = endpoint.rfind(':');
  std::string host = endpoint.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return {host, parse_number<int>(endpoint.substr(colon + 1)).value_or(0)};
}

std::shared_ptr<Peers> Peers::start(std::string token) {
  return std::make_shared<PeerLoop>(std::move(token));
}

}  // namespace weir::detail::http
