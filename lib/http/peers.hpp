#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace weir::detail::http {

inline constexpr const char* peer_route = "/internal/read";
inline constexpr const char* protobuf_type = "application/x-protobuf";

/// Takes HOST:PORT apart.
std::pair<std::string, int> split_endpoint(const std::string& endpoint);

/// Asks the application's other processes, over connections that it keeps. Each process has a queue
/// of its own, so one that is slow holds up no query of another. Safe to use from any thread.
class Peers {
 public:
  /// The problem is empty if there is an answer.
  using Done = std::function<void(std::string answer, std::string problem)>;

  static std::shared_ptr<Peers> start(std::string token);
  virtual ~Peers() = default;

  /// `done` is called once, within seconds. Throws UsageError if the query is too large.
  virtual void ask(const std::string& endpoint, std::string query, Done done) = 0;
  /// Fails the queries that are under way, and all later ones.
  virtual void stop() = 0;
};

}  // namespace weir::detail::http
