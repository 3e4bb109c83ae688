#pragma once

#include "base/locked.hpp"
#include "weir/handlers.hpp"

struct rd_kafka_s;

namespace weir::detail::kafka {

/// The user's tokens for OAUTHBEARER. A process has several clients, which share each token for the
/// first half of its life. Safe to use from any thread.
class Tokens {
 public:
  explicit Tokens(std::function<LoginToken()> fetch) : fetch_{std::move(fetch)} {}

  /// Gives the client a token, or the reason why there is none.
  void supply(rd_kafka_s* client);

 private:
  struct Latest {
    LoginToken token;
    Timestamp renew_at;
  };

  LoginToken current();

  std::function<LoginToken()> fetch_;
  Locked<Latest> latest_;
};

}  // namespace weir::detail::kafka
