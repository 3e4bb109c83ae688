#include "http/bounded_server.hpp"

#include <poll.h>

#include <semaphore>

#include "base/clock.hpp"

namespace weir::detail::http {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t largest_request = 64U << 10U;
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
      std::array<char, 4096> chunk{};
      if (received_.size() >= largest_request || !await(POLLIN, read_by_)) return -1;
      const ssize_t count = recv(socket_, chunk.data(), chunk.size(), MSG_DONTWAIT);
      if (count <= 0) return count;
      received_.append(chunk.data(), static_cast<std::size_t>(count));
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

 private:
  [[nodiscard]] bool await(short event, Instant deadline) const {
    const auto left = std::chrono::ceil<Duration>(deadline - steady_now());
    pollfd watched{socket_, event, 0};
    return left > 0ms && poll(&watched, 1, static_cast<int>(left.count())) > 0;
  }

  socket_t socket_;
  std::string received_;
  std::size_t next_ = 0;
  Instant read_by_ = steady_now() + time_to_ask;
  std::optional<Instant> write_by_;
};

/// Accepts no connection while all threads are busy, so that the others wait in the kernel.
class BoundedPool final : public httplib::TaskQueue {
 public:
  void enqueue(std::function<void()> job) override {
    idle_.acquire();
    pool_.enqueue([this, job = std::move(job)] {
      job();
      idle_.release();
    });
  }
  void shutdown() override { pool_.shutdown(); }

 private:
  std::counting_semaphore<> idle_{BoundedServer::threads};
  httplib::ThreadPool pool_{BoundedServer::threads};
};

}  // namespace

BoundedServer::BoundedServer() {
  new_task_queue = [] { return new BoundedPool; };
  set_payload_max_length(largest_request);
  set_tcp_nodelay(true);
  // In place of SO_REUSEPORT, under which a second process would silently share the port.
  set_socket_options([](socket_t socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
}

// One request for each connection, so that no client can keep a thread.
bool BoundedServer::process_and_close_socket(socket_t socket) {
  BoundedStream stream{socket};
  bool is_closed = false;
  const bool is_served = process_request(stream, true, is_closed, nullptr);
  close(socket);
  return is_served;
}

}  // namespace weir::detail::http
