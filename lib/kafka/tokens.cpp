#include "kafka/tokens.hpp"

#include <librdkafka/rdkafka.h>

#include <array>

#include "base/clock.hpp"
#include "base/text.hpp"

namespace weir::detail::kafka {

LoginToken Tokens::current() {
  const auto [lock, latest] = latest_.lock();
  if (const Timestamp now = system_now(); now >= latest.renew_at) {
    latest.token = fetch_();
    latest.renew_at = now + ((std::max(latest.token.expires, now) - now) / 2);
  }
  return latest.token;
}

void Tokens::supply(rd_kafka_t* client) try {
  const LoginToken token = current();
  std::vector<const char*> extensions;
  for (const auto& [name, value] : token.extensions)
    extensions.insert(extensions.end(), {name.c_str(), value.c_str()});
  // librdkafka counts in microseconds, which a token that never expires would overflow.
  const Timestamp expires = std::min(token.expires, system_now() + std::chrono::days{365});
  std::array<char, 512> problem{};
  if (rd_kafka_oauthbearer_set_token(client, token.value.c_str(), millis(expires),
                                     token.principal.c_str(), extensions.data(), extensions.size(),
                                     problem.data(), problem.size()) != RD_KAFKA_RESP_ERR_NO_ERROR)
    throw Error{problem.data()};
} catch (...) {
  const std::string problem = "no token to log in with: " + message_of(std::current_exception());
  rd_kafka_oauthbearer_set_token_failure(client, problem.c_str());
}

}  // namespace weir::detail::kafka
