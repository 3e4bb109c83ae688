#include "http/bounded_server.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <poll.h>

#include <semaphore>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "weir/json.hpp"

namespace weir::detail::http {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t largest_request = 64U << 10U;
constexpr std::size_t longest_line = 60U << 10U;
constexpr std::size_t most_discarded = 4U << 20U;
constexpr auto time_to_ask = 3s;
constexpr auto time_to_take_answer = 10s;

class BoundedStream final : public httplib::Stream {
 public:
  explicit BoundedStream(socket_t socket) : socket_{socket} {}

  [[nodiscard]] bool is_readable() const override {
    return next_ < received_.size() || await(POLLIN, read_by_);
  }
  [[nodiscard]] bool is_writable() const override { return true; }

  ssize_t read(char* bytes, std::size_t size) override {
    if (next_ == received_.size()) {
      if (const ssize_t count = receive(); count <= 0) return count;
    }
    const std::size_t count = received_.copy(bytes, size, next_);
    next_ += count;
    return static_cast<ssize_t>(count);
  }

  ssize_t write(const char* bytes, std::size_t size) override {
    if (!write_by_) write_by_ = steady_now() + time_to_take_answer;
    for (std::string_view rest{bytes, size}; !rest.empty();) {
      if (!await(POLLOUT, *write_by_)) return -1;
      const ssize_t count = send(socket_, rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (count < 0) return -1;
      rest.remove_prefix(static_cast<std::size_t>(count));
    }
    return static_cast<ssize_t>(size);
  }

  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  [[nodiscard]] socket_t socket() const override { return socket_; }

  /// Takes what follows the '?' out of the request's first line, before cpp-httplib sees it. That
  /// misreads a value with '=' or '?' in it, and has a limit of 8 KB built in. Gives nothing if the
  /// line is too long.
  std::optional<std::string> take_query() {
    while (received_.find('\n') == std::string::npos && receive() > 0) {
    }
    const std::string_view line = std::string_view{received_}.substr(0, received_.find('\n'));
    if (line.size() > longest_line) return std::nullopt;
    if (line.starts_with("POST ")) limit_ += BoundedServer::largest_body;
    const std::size_t start = line.find_first_of("?#");
    const std::size_t end = line.find(' ', start);
    if (end == std::string_view::npos) return "";
    std::string query{line.substr(start, std::min(end, line.find('#')) - start)};
    received_.erase(start, end - start);
    return query.erase(0, 1);
  }

  /// Closing with input unread resets the connection, and the client may never see the answer.
  void discard_rest() {
    if (total_ < limit_ && next_ == received_.size()) return;
    shutdown(socket_, SHUT_WR);
    limit_ = most_discarded;
    while (receive() > 0) received_.clear();
  }

 private:
  ssize_t receive() {
    std::array<char, 4096> chunk{};
    if (total_ >= limit_ || !await(POLLIN, read_by_)) return -1;
    const ssize_t count = recv(socket_, chunk.data(), chunk.size(), MSG_DONTWAIT);
    if (count <= 0) return count;
    received_.append(chunk.data(), static_cast<std::size_t>(count));
    total_ += static_cast<std::size_t>(count);
    return count;
  }

  [[nodiscard]] bool await(short event, Instant deadline) const {
    const auto left = std::chrono::ceil<Duration>(deadline - steady_now());
    pollfd watched{socket_, event, 0};
    return left > 0ms && poll(&watched, 1, static_cast<int>(left.count())) > 0;
  }

  socket_t socket_;
  std::string received_;
  std::size_t next_ = 0;
  std::size_t total_ = 0;
  std::size_t limit_ = largest_request;
  Instant read_by_ = steady_now() + time_to_ask;
  std::optional<Instant> write_by_;
};

/// Accepts no connection while all threads are busy, so that the others wait in the kernel.
class BoundedPool final : public httplib::TaskQueue {
 public:
  /// Void in Debian 12's cpp-httplib, and bool in later ones.
  using Enqueued = decltype(std::declval<httplib::TaskQueue&>().enqueue({}));

  Enqueued enqueue(std::function<void()> job) override {
    idle_.acquire();
    return pool_.enqueue([this, job = std::move(job)] {
      job();
      idle_.release();
    });
  }
  void shutdown() override { pool_.shutdown(); }

 private:
  std::counting_semaphore<> idle_{BoundedServer::threads};
  httplib::ThreadPool pool_{BoundedServer::threads};
};

httplib::Params parse_query(const std::string& query) {
  httplib::Params parameters;
  for (const auto& part : absl::StrSplit(query, '&', absl::SkipEmpty{})) {
    const std::pair<std::string, std::string> pair = absl::StrSplit(part, absl::MaxSplits('=', 1));
    parameters.emplace(httplib::detail::decode_url(pair.first, true),
                       httplib::detail::decode_url(pair.second, true));
  }
  return parameters;
}

std::string error_json(std::string_view why) {
  std::string body;
  json::write(std::map<std::string, std::string>{{"error", printable(why)}}, body);
  return body;
}

/// For what cpp-httplib refuses by itself, with no body.
std::string_view reason_for(int status) {
  if (status == 404) return "there is no such route";
  if (status == 414) return "the path is too long";
  return "the request is malformed, or too large, or took over 3 s to arrive";
}

void refuse_long_line(BoundedStream& stream) {
  const std::string body =
      error_json("the URI is over 60 KB, counting its keys as they are escaped");
  const std::string answer = fmt::format(
      "HTTP/1.1 414 URI Too Long\r\nConnection: close\r\nContent-Type: application/json\r\n"
      "Content-Length: {}\r\n\r\n{}",
      body.size(), body);
  stream.write(answer.data(), answer.size());
}

}  // namespace

void refuse(httplib::Response& response, int status, std::string_view why) {
  response.status = status;
  if (status == 503) response.set_header("Retry-After", "1");
  response.set_content(error_json(why), "application/json");
}

BoundedServer::BoundedServer() {
  set_error_handler([](const httplib::Request&, httplib::Response& response) {
    if (response.body.empty()) refuse(response, response.status, reason_for(response.status));
  });
  new_task_queue = [] { return new BoundedPool; };
  set_payload_max_length(largest_body);
  set_tcp_nodelay(true);
  // In place of SO_REUSEPORT, under which a second process would silently share the port.
  set_socket_options([](socket_t socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
}

bool BoundedServer::open(const std::string& host, int port) {
  // cpp-httplib has a backlog of 5 built in. Listening again changes it.
  return bind_to_port(host, port) && ::listen(svr_sock_, SOMAXCONN) == 0;
}

// One request for each connection, so that no client can keep a thread.
bool BoundedServer::process_and_close_socket(socket_t socket) {
  BoundedStream stream{socket};
  bool is_served = false;
  if (const auto query = stream.take_query()) {
    bool is_closed = false;
    const auto set_up = [&](httplib::Request& request) { request.params = parse_query(*query); };
    // Later versions of cpp-httplib also take both ends' addresses.
    is_served = [&](auto& server) {
      if constexpr (requires { server.process_request(stream, true, is_closed, set_up); }) {
        return server.process_request(stream, true, is_closed, set_up);
      } else {
        return server.process_request(stream, "", 0, "", 0, true, is_closed, set_up);
      }
    }(*this);
  } else {
    refuse_long_line(stream);
  }
  stream.discard_rest();
  close(socket);
  return is_served;
}

}  // namespace weir::detail::http
