#include "config/token_endpoint.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/http.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <memory>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "config/client_properties.hpp"
#include "weir/json.hpp"

// On OpenSSL's HTTP client, so that the core needs no further library.

namespace weir::detail {
namespace {

constexpr int token_seconds = 10;
constexpr std::size_t largest_grant = 1U << 20U;

using BioChain = std::unique_ptr<BIO, decltype(&BIO_free_all)>;

struct TokenEndpoint {
  bool is_tls = false;
  std::string host;
  std::string port;
  std::string path;
};

TokenEndpoint parse_endpoint(const GivenSetting& url) {
  int is_tls = 0;
  std::array<char*, 4> parts{};
  auto& [host, port, path, query] = parts;
  if (OSSL_HTTP_parse_url(std::string{trim(url.value)}.c_str(), &is_tls, nullptr, &host, &port,
                          nullptr, &path, &query, nullptr) != 1) {
    throw UsageError{url.key + " is no URL; write https://HOST/PATH"};
  }
  TokenEndpoint endpoint{is_tls != 0, host, port, path};
  if (*query != '\0') endpoint.path.append("?").append(query);
  for (char* part : parts) OPENSSL_free(part);
  return endpoint;
}

/// By the first error that OpenSSL has noted, which is the cause of the others.
[[noreturn]] void throw_no_token(const TokenEndpoint& endpoint) {
  const char* details = "";
  const auto code = ERR_get_error_all(nullptr, nullptr, nullptr, &details, nullptr);
  const char* reason = ERR_reason_error_string(code);
  throw Error{fmt::format("the token endpoint at {}:{} gave no token: {} {}", endpoint.host,
                          endpoint.port, reason != nullptr ? reason : "", printable(details))};
}

BioChain connection_to(const TokenEndpoint& endpoint) {
  BioChain socket{BIO_new_connect((endpoint.host + ":" + endpoint.port).c_str()), BIO_free_all};
  if (!socket) throw std::bad_alloc{};
  if (!endpoint.is_tls) return socket;
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> trust{SSL_CTX_new(TLS_client_method()),
                                                                SSL_CTX_free};
  if (!trust || SSL_CTX_set_default_verify_paths(trust.get()) != 1) throw_no_token(endpoint);
  SSL_CTX_set_verify(trust.get(), SSL_VERIFY_PEER, nullptr);
  // Servers often just hang up, and JSON shows by itself whether it is whole.
  SSL_CTX_set_options(trust.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);
  BioChain secured{BIO_new_ssl(trust.get(), 1), BIO_free_all};
  SSL* tls = nullptr;
  if (!secured || BIO_get_ssl(secured.get(), &tls) != 1 ||
      SSL_set_tlsext_host_name(tls, endpoint.host.c_str()) != 1 ||
      SSL_set1_host(tls, endpoint.host.c_str()) != 1) {
    throw_no_token(endpoint);
  }
  BIO_push(secured.get(), socket.release());
  return secured;
}

std::string post_form(const TokenEndpoint& endpoint, const std::string& login,
                      const std::string& form) {
  ERR_clear_error();
  const std::time_t deadline = std::time(nullptr) + token_seconds;
  const BioChain connection = connection_to(endpoint);
  const BioChain request{BIO_new_mem_buf(form.data(), static_cast<int>(form.size())), BIO_free_all};
  STACK_OF(CONF_VALUE)* headers = nullptr;
  X509V3_add_value("Host", (endpoint.host + ":" + endpoint.port).c_str(), &headers);
  X509V3_add_value("Accept", "application/json", &headers);
  X509V3_add_value("Authorization", ("Basic " + absl::Base64Escape(login)).c_str(), &headers);
  // A second reference to the connection, which is at the reply's body.
  const std::unique_ptr<BIO, decltype(&BIO_free)> reply{
      OSSL_HTTP_transfer(nullptr, nullptr, nullptr, endpoint.path.c_str(), 0, nullptr, nullptr,
                         connection.get(), nullptr, nullptr, nullptr, 0, headers,
                         "application/x-www-form-urlencoded", request.get(), nullptr, 0,
                         largest_grant, token_seconds, 0),
      BIO_free};
  sk_CONF_VALUE_pop_free(headers, X509V3_conf_free);
  if (!reply) throw_no_token(endpoint);

  std::string body;
  for (std::array<char, 4096> chunk{}; body.size() <= largest_grant;) {
    const int size = BIO_read(reply.get(), chunk.data(), chunk.size());
    if (size > 0) {
      body.append(chunk.data(), static_cast<std::size_t>(size));
    } else if (BIO_should_retry(reply.get()) == 0) {
      return body;
    } else if (BIO_wait(reply.get(), deadline, 0) != 1) {
      throw_no_token(endpoint);
    }
  }
  throw Error{"the token endpoint's reply is over 1 MiB"};
}

struct Grant {
  std::string token;
  std::optional<std::int64_t> seconds;
  static auto fields() {
    return weir::fields("access_token", &Grant::token, "expires_in", &Grant::seconds);
  }
};

/// Newer releases of OpenSSL give the body of a refusal as any other, and not its status.
struct GrantRefusal {
  std::optional<std::string> error;
  static auto fields() { return weir::fields("error", &GrantRefusal::error); }
};

struct Claims {
  Timestamp expires;
  static auto fields() {
    return weir::fields("exp", since_epoch<std::chrono::seconds>(&Claims::expires));
  }
};

/// As in Java, a JWT's own expiry counts.
LoginToken token_in(const std::string& reply) try {
  if (const auto error = Serde{serde::json<GrantRefusal>()}.from_bytes(reply).error)
    throw Error{"the token endpoint refused the login: " + in_quotes(*error)};
  const Grant grant = Serde{serde::json<Grant>()}.from_bytes(reply);
  const std::vector<std::string> parts = absl::StrSplit(grant.token, '.');
  if (std::string claims; parts.size() == 3 && absl::WebSafeBase64Unescape(parts[1], &claims))
    return {grant.token, Serde{serde::json<Claims>()}.from_bytes(claims).expires};
  if (!grant.seconds) throw Error{"the token endpoint does not say when its token expires"};
  const std::chrono::seconds lifetime{std::clamp<std::int64_t>(*grant.seconds, 0, INT32_MAX)};
  return {grant.token, system_now() + lifetime};
} catch (const SerdeError&) {
  // Its message would quote the reply, and so the token.
  throw Error{"the token endpoint's reply has no access_token with an expiry"};
}

bool needs_librdkafkas_login(const std::string& key) {
  constexpr auto prefixes =
      std::to_array<std::string_view>({"https.", "sasl.oauthbearer.assertion.",
                                       "sasl.oauthbearer.grant.", "sasl.oauthbearer.metadata."});
  return std::ranges::any_of(prefixes, [&](auto prefix) { return key.starts_with(prefix); }) &&
         librdkafka::is_property(key);
}

}  // namespace

std::function<LoginToken()> take_token_endpoint(GivenSettings& settings, bool has_token_handler) {
  for (const auto& [key, given] : settings) {
    if (needs_librdkafkas_login(key)) return {};
  }
  const auto text_of = [&](const std::string& part) {
    const auto given = take(settings, "sasl.oauthbearer." + part);
    return given ? std::string{trim(given->value)} : "";
  };
  const auto url = take(settings, "sasl.oauthbearer.token.endpoint.url");
  const std::string id = text_of("client.id");
  const std::string secret = text_of("client.secret");
  const std::string scope = text_of("scope");
  const std::string extensions = text_of("extensions");
  text_of("method");
  if (has_token_handler || !url || trim(url->value).empty()) return {};
  if (id.empty() || secret.empty()) {
    throw UsageError{url->key +
                     " needs a login; write sasl.oauthbearer.client.credentials.client.id and "
                     "sasl.oauthbearer.client.credentials.client.secret"};
  }
  std::string form = "grant_type=client_credentials";
  if (!scope.empty()) form += "&scope=";
  for (const char c : scope) form += fmt::format("%{:02X}", static_cast<unsigned char>(c));
  return [endpoint = parse_endpoint(*url), login = id + ":" + secret, form, extensions] {
    LoginToken token = token_in(post_form(endpoint, login, form));
    for (const auto pair : absl::StrSplit(extensions, ',', absl::SkipEmpty{})) {
      const std::pair<std::string, std::string> name_and_value =
          absl::StrSplit(pair, absl::MaxSplits('=', 1));
      token.extensions.insert(name_and_value);
    }
    return token;
  };
}

}  // namespace weir::detail
