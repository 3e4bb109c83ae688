#include "http/server.hpp"

#include <absl/strings/str_split.h>
#include <curl/curl.h>
#include <sys/resource.h>

#include <boost/asio/dispatch.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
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
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<tcp, Executor>;
using SteadyClock = std::chrono::steady_clock;

constexpr std::uint32_t largest_head = 64U << 10U;
constexpr std::size_t longest_uri = 60U << 10U;
constexpr std::size_t most_discarded = 4U << 20U;
constexpr auto time_to_ask = 3s;
constexpr auto time_to_ask_again = 60s;
constexpr auto time_to_take_answer = 10s;

std::string unescape(const std::string& text) {
  if (text.find('%') == std::string::npos) return text;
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
    request.parameters.emplace_back(unescape(parameter.first), unescape(parameter.second));
  }
  return request;
}

/// The local stores need descriptors too.
long most_connections() {
  rlimit files{};
  return getrlimit(RLIMIT_NOFILE, &files) == 0
             ? static_cast<long>(std::min<rlim_t>(files.rlim_cur / 4, 4096))
             : 256;
}

struct Shared {
  [[nodiscard]] bool is_full() const { return seat.use_count() > seats; }

  Handler handler;
  long seats = most_connections();
  /// Each connection holds a copy, so this counts them.
  std::shared_ptr<int> seat = std::make_shared<int>();
};

// Each step only starts the next, which runs later.
// NOLINTBEGIN(misc-no-recursion)
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, Shared& shared) : socket_{std::move(socket)}, shared_{shared} {}

  void start() {
    asio::post(socket_.get_executor(), [self = shared_from_this()] {
      self->read(time_to_ask);
      self->watch();
    });
  }

 private:
  /// Setting a timer for each request would cost as much as answering it.
  void watch() {
    const auto now = SteadyClock::now();
    // One that is idle makes room for those that wait to be accepted.
    const bool is_in_the_way =
        is_idle_ && shared_.is_full() && deadline_ - now < time_to_ask_again - time_to_ask;
    if (now >= deadline_ || is_in_the_way) {
      error_code ignored;
      ignored = socket_.close(ignored);
      return;
    }
    timer_.expires_at(std::min<SteadyClock::time_point>(deadline_, now + time_to_ask));
    timer_.async_wait([weak = weak_from_this()](error_code) {
      if (const auto self = weak.lock()) self->watch();
    });
  }

  void read(SteadyClock::duration patience) {
    auto& parser = parser_.emplace();
    parser.header_limit(largest_head);
    parser.body_limit(largest_body);
    deadline_ = SteadyClock::now() + patience;
    is_idle_ = patience > time_to_ask;
    beast::http::async_read(socket_, received_, parser,
                            [self = shared_from_this(), &parser](error_code error, std::size_t) {
                              self->answer(error, parser.get());
                            });
  }

  void answer(error_code error, Message& message) {
    using Fault = beast::http::error;
    is_idle_ = false;
    deadline_ = SteadyClock::time_point::max();
    if (error == Fault::header_limit || message.target().size() > longest_uri) {
      return write(refusal(414,
                           "the URI is over 60 KB, counting its keys as they are escaped, or the "
                           "headers are too long"));
    }
    if (error == Fault::body_limit) return write(refusal(413, "the body is over 256 KB"));
    if (error == Fault::end_of_stream || !socket_.is_open()) return;
    if (error) return write(refusal(400, "the request is malformed"));
    // Those that wait to be accepted get their turn.
    const bool stays_open = message.keep_alive() && !shared_.is_full();
    const bool has_body = message.method() != beast::http::verb::head;
    shared_.handler(request_of(message), [self = shared_from_this(), stays_open,
                                          has_body](std::function<Response()> make) {
      asio::dispatch(self->socket_.get_executor(),
                     [self, stays_open, has_body, make = std::move(make)] {
                       self->write(make(), stays_open, has_body);
                     });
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
    deadline_ = SteadyClock::now() + time_to_take_answer;
    beast::http::async_write(
        socket_, answer_, [self = shared_from_this(), stays_open](error_code error, std::size_t) {
          if (error) return;
          if (stays_open) return self->read(time_to_ask_again);
          error = self->socket_.shutdown(tcp::socket::shutdown_send, error);
          self->deadline_ = SteadyClock::now() + time_to_ask;
          // A request with no end may have filled it.
          self->received_.clear();
          self->discard(0);
        });
  }

  /// Closing with input unread resets the connection, and the client may never see the answer.
  void discard(std::size_t total) {
    socket_.async_read_some(received_.prepare(4096),
                            [self = shared_from_this(), total](error_code error, std::size_t size) {
                              if (!error && total < most_discarded) self->discard(total + size);
                            });
  }

  Socket socket_;
  asio::steady_timer timer_{socket_.get_executor()};
  SteadyClock::time_point deadline_;
  bool is_idle_ = false;
  Shared& shared_;
  std::shared_ptr<int> seat_ = shared_.seat;
  beast::flat_buffer received_{largest_head + largest_body};
  std::optional<beast::http::request_parser<beast::http::string_body>> parser_;
  beast::http::response<beast::http::string_body> answer_;
};

class Listener final : public Server {
 public:
  Listener(const std::string& host, int port, Handler handler)
      : shared_{std::move(handler)},
        acceptor_{
            loops_.front().context,
            *tcp::resolver{loops_.front().context}.resolve(host, std::to_string(port)).begin()} {
    accept();
    for (Loop& loop : loops_) loop.thread = std::jthread{[&loop] { loop.context.run(); }};
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() override { stop(); }

  void stop() override {
    for (Loop& loop : loops_) loop.context.stop();
    for (Loop& loop : loops_) loop.thread = {};
  }

 private:
  /// A thread, and the connections that it serves.
  struct Loop {
    asio::io_context context{1};
    asio::executor_work_guard<Executor> work{context.get_executor()};
    std::jthread thread;
  };

  void accept() {
    if (shared_.is_full()) return pause();
    acceptor_.async_accept(loops_[accepted_++ % loops_.size()].context,
                           [this](error_code error, Socket socket) {
                             if (error) return pause();
                             error = socket.set_option(tcp::no_delay{true}, error);
                             std::make_shared<Connection>(std::move(socket), shared_)->start();
                             accept();
                           });
  }

  /// Further connections wait in the kernel.
  void pause() {
    pause_.expires_after(5ms);
    pause_.async_wait([this](error_code) { accept(); });
  }

  Shared shared_;
  /// The first goes first, since the socket that it is about to accept belongs to any of them.
  std::vector<Loop> loops_{std::clamp(std::thread::hardware_concurrency(), 2U, 8U)};
  tcp::acceptor acceptor_;
  asio::steady_timer pause_{loops_.front().context};
  std::size_t accepted_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Response refusal(unsigned status, std::string_view why) {
  Response response{"application/json", {}, status};
  if (status == 503) response.headers["Retry-After"] = "1";
  json::write(std::map<std::string, std::string>{{"error", printable(why)}}, response.body);
  return response;
}

std::unique_ptr<Server> Server::start(const std::string& host, int port, Handler handler) try {
  return std::make_unique<Listener>(host, port, std::move(handler));
} catch (const boost::system::system_error&) {
  return nullptr;
}

}  // namespace weir::detail::http
