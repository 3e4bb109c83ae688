// Asks for random keys of the program `queried`, over connections that it keeps. It prints how many
// answers were right, refused and wrong.
// Usage: http-load PORT CLIENTS KEYS SECONDS

// Boost 1.74 needs this first.
#include <utility>
//
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <iostream>
#include <list>
#include <random>

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;

struct Tally {
  explicit Tally(std::size_t keys) : highest(keys) {}

  /// By key: no later query may get less.
  std::vector<std::int64_t> highest;
  std::minstd_rand chance{std::random_device{}()};
  std::int64_t right = 0;
  std::int64_t refused = 0;
  std::int64_t wrong = 0;
};

// Each step only starts the next, which runs later.
// NOLINTBEGIN(misc-no-recursion)
class Client {
 public:
  Client(asio::io_context& context, unsigned short port, Tally& tally)
      : socket_{context}, tally_{tally} {
    socket_.connect({asio::ip::address_v4::loopback(), port});
    socket_.set_option(asio::ip::tcp::no_delay{true});
    ask();
  }

 private:
  void ask() {
    const std::size_t key = tally_.chance() % tally_.highest.size();
    asio::write(socket_, asio::buffer("GET /stores/counts?key=key-" + std::to_string(key) +
                                      " HTTP/1.1\r\nHost: localhost\r\n\r\n"));
    response_ = {};
    http::async_read(
        socket_, received_, response_,
        [this, key, least = tally_.highest[key]](boost::system::error_code error, std::size_t) {
          if (error) throw boost::system::system_error{error};
          judge(key, least);
          ask();
        });
  }

  void judge(std::size_t key, std::int64_t least) {
    const std::string& body = response_.body();
    const std::string start = R"({"rows":[{"key":"key-)" + std::to_string(key) + R"(","value":")";
    const std::int64_t count = body.starts_with(start) ? std::stoll(body.substr(start.size())) : -1;
    ++(response_.result_int() == 503 ? tally_.refused
       : count < least               ? tally_.wrong
                                     : tally_.right);
    tally_.highest[key] = std::max(tally_.highest[key], count);
  }

  asio::ip::tcp::socket socket_;
  Tally& tally_;
  boost::beast::flat_buffer received_;
  http::response<http::string_body> response_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words{argv, argv + argc};
  asio::io_context context{1};
  Tally tally{std::stoul(words.at(3))};
  std::list<Client> clients;
  while (clients.size() < std::stoul(words.at(2)))
    clients.emplace_back(context, static_cast<unsigned short>(std::stoi(words.at(1))), tally);
  context.run_for(std::chrono::seconds{std::stoi(words.at(4))});
  std::cout << tally.right << ' ' << tally.refused << ' ' << tally.wrong << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
