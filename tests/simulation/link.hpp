#pragma once

#include <optional>

#include "broker/errors.hpp"
#include "scheduler.hpp"

namespace weir::simulation {

/// One connection to the broker. Requests reach it in order, unless they are lost.
class Link {
 public:
  Link(Host& client, Host& broker) : client_{client}, broker_{broker} {}

  [[nodiscard]] Host& host() const { return client_; }

  /// `serve` runs at the broker, and again for a while as long as it returns false. `then` runs at
  /// the client, and is told whether a reply has come. If not, it may have been served or not.
  void exchange(std::function<bool()> serve, std::function<void(bool)> then);

  /// Blocks until `serve` has given something, which it may be asked for several times. It may
  /// also run after this has thrown.
  template <class Serve>
  auto call(std::string_view action, Duration timeout, const Serve& serve) {
    struct Call : Signal {
      decltype(serve()) answer;
      std::optional<bool> has_reply;
    };
    for (const Instant deadline = scheduler().now() + timeout;;) {
      check_in_time(action, deadline);
      const auto call = std::make_shared<Call>();
      exchange([call, serve] { return (call->answer = serve()).has_value(); },
               [call](bool has_reply) {
                 call->has_reply = has_reply;
                 call->notify();
               });
      scheduler().wait(call, deadline);
      if (call->has_reply.value_or(false)) return std::move(*call->answer);
    }
  }

  /// Throws as a blocking call does. Those of a dead process fail at once, so that it soon ends.
  void check_in_time(std::string_view action, Instant deadline) const;

 private:
  Host& client_;
  Host& broker_;
  Instant last_arrival_;
};

/// How long a message takes to or from a host. Empty if it is lost.
std::optional<Span> travel_time(const Host& host);

}  // namespace weir::simulation
