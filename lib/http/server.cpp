#include "http/server.hpp"

#include <absl/strings/str_split.h>
#include <curl/curl.h>

#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <optional>
#include <thread>

#include "base/text.hpp"
#include "weir/json.hpp"

namespace weir::detail::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using beast::error_code;
using namespace std::chrono_literals;
using Message = beast::http::request<beast::http::string_body>;

constexpr std::uint32_t largest_head = 64U << 10U;
constexpr std::size_t longest_uri = 60U << 10U;
constexpr std::size_t most_discarded = 4U << 20U;
constexpr long most_connections = 256;
constexpr auto time_to_ask = 3s;
constexpr auto time_to_take_answer = 10s;

std::string unescape(const std::string& text) {
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> plain{
      curl_easy_unescape(nullptr, text.c_str(), 0, &size), curl_free};
  if (!plain) throw std::bad_alloc{};
  return {plain.get(), static_cast<std::size_t>(size)};
}

Request request_of(Message& message) {
  using Pair = std::pair<std::string, std::string>;
  const std::string uri{message.target()};
  auto [path, query] = Pair(absl::StrSplit(uri.substr(0, uri.find('#')), absl::MaxSplits('?', 1)));
  const bool is_head = message.method() == beast::http::verb::head;
  Request request{is_head ? "GET" : std::string{message.method_string()},
                  unescape(path),
                  {},
                  std::string{message[beast::http::field::authorization]},
                  std::move(message.body())};
  std::ranges::replace(query, '+', ' ');
  for (const auto& part : absl::StrSplit(query, '&', absl::SkipEmpty{})) {
    const Pair parameter = absl::StrSplit(part, absl::MaxSplits('=', 1));
    request.parameters.emplace(unescape(parameter.first), unescape(parameter.second));
  }
  return request;
}

/// All but the handler runs on the server's one thread for sockets.
struct Shared {
  /// Each connection holds a copy, so this counts them.
  [[nodiscard]] bool is_full() const { return seat.use_count() > most_connections; }

  Handler handler;
  std::shared_ptr<int> seat = std::make_shared<int>();
  asio::io_context sockets{1};
  asio::thread_pool workers{worker_threads};
};

// Each step only starts the next, which runs later.
// NOLINTBEGIN(misc-no-recursion)
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, Shared& shared) : stream_{std::move(socket)}, shared_{shared} {}

  void read() {
    auto& parser = parser_.emplace();
    parser.header_limit(largest_head);
    parser.body_limit(largest_body);
    stream_.expires_after(time_to_ask);
    beast::http::async_read(stream_, received_, parser,
                            [self = shared_from_this(), &parser](error_code error, std::size_t) {
                              self->answer(error, parser.get());
                            });
  }

 private:
  void answer(error_code error, Message& message) {
    using Fault = beast::http::error;
    if (error == Fault::header_limit || message.target().size() > longest_uri) {
      return write(refusal(414,
                           "the URI is over 60 KB, counting its keys as they are escaped, or the "
                           "headers are too long"));
    }
    if (error == Fault::body_limit) return write(refusal(413, "the body is over 256 KB"));
    if (error == Fault::end_of_stream || error == beast::error::timeout) return;
    if (error) return write(refusal(400, "the request is malformed"));
    // Those that wait to be accepted get their turn.
    const bool stays_open = message.keep_alive() && !shared_.is_full();
    const bool has_body = message.method() != beast::http::verb::head;
    asio::post(shared_.workers, [self = shared_from_this(), request = request_of(message),
                                 stays_open, has_body]() mutable {
      Shared& shared = self->shared_;
      asio::post(shared.sockets,
                 [self = std::move(self), response = shared.handler(request), stays_open,
                  has_body]() mutable { self->write(std::move(response), stays_open, has_body); });
    });
  }

  void write(Response response, bool stays_open = false, bool has_body = true) {
    answer_ = {};
    answer_.result(response.status);
    answer_.keep_alive(stays_open);
    answer_.set("Content-Type", response.content_type);
    answer_.set("Cache-Control", "no-store");
    answer_.set("X-Content-Type-Options", "nosniff");
    for (const auto& [name, value] : response.headers) answer_.set(name, value);
    answer_.content_length(response.body.size());
    if (has_body) answer_.body() = std::move(response.body);
    stream_.expires_after(time_to_take_answer);
    beast::http::async_write(
        stream_, answer_, [self = shared_from_this(), stays_open](error_code error, std::size_t) {
          if (error) return;
          if (stays_open) return self->read();
          error = self->stream_.socket().shutdown(tcp::socket::shutdown_send, error);
          self->stream_.expires_after(time_to_ask);
          self->discard(0);
        });
  }

  /// Closing with input unread resets the connection, and the client may never see the answer.
  void discard(std::size_t total) {
    stream_.async_read_some(received_.prepare(4096),
                            [self = shared_from_this(), total](error_code error, std::size_t size) {
                              if (!error && total < most_discarded) self->discard(total + size);
                            });
  }

  beast::tcp_stream stream_;
  Shared& shared_;
  std::shared_ptr<int> seat_ = shared_.seat;
  beast::flat_buffer received_{largest_head + largest_body};
  std::optional<beast::http::request_parser<beast::http::string_body>> parser_;
  beast::http::response<beast::http::string_body> answer_;
};

class Server {
 public:
  Server(const std::string& host, int port, Handler handler)
      : shared_{std::move(handler)},
        acceptor_{shared_.sockets,
                  *tcp::resolver{shared_.sockets}.resolve(host, std::to_string(port)).begin()} {
    accept();
    thread_ = std::jthread{[this] { shared_.sockets.run(); }};
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() { shared_.sockets.stop(); }

 private:
  void accept() {
    if (shared_.is_full()) return pause();
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (error) return pause();
      error = socket.set_option(tcp::no_delay{true}, error);
      std::make_shared<Connection>(std::move(socket), shared_)->read();
      accept();
    });
  }

  /// Further connections wait in the kernel.
  void pause() {
    pause_.expires_after(5ms);
    pause_.async_wait([this](error_code) { accept(); });
  }

  Shared shared_;
  tcp::acceptor acceptor_;
  asio::steady_timer pause_{shared_.sockets};
  std::jthread thread_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Response refusal(unsigned status, std::string_view why) {
  Response response{"application/json", {}, status};
  if (status == 503) response.headers["Retry-After"] = "1";
  json::write(std::map<std::string, std::string>{{"error", printable(why)}}, response.body);
  return response;
}

std::shared_ptr<void> serve(const std::string& host, int port, Handler handler) try {
  return std::make_shared<Server>(host, port, std::move(handler));
} catch (const boost::system::system_error&) {
  return nullptr;
}

}  // namespace weir::detail::http
