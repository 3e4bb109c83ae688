#include "registry/transport.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/retry.hpp"
#include "base/text.hpp"

namespace weir::detail::registry {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t largest_reply = 16U << 20U;

struct Reply {
  CURLcode outcome = CURLE_OK;
  long status = 0;
  std::string body;
  std::array<char, CURL_ERROR_SIZE> problem{};
};

struct Complaint {
  std::optional<std::int64_t> code;
  std::optional<std::string> message;
  static auto fields() {
    return weir::fields("error_code", &Complaint::code, "message", &Complaint::message);
  }
};

std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t size, void* reply) {
  std::string& body = static_cast<Reply*>(reply)->body;
  return body.append(bytes, size).size() > largest_reply ? 0 : size;
}

void set_bearer_token(CURL* curl, std::string_view given) {
  // A file's token ends in a line break. One within it would add a header.
  const std::string token{trim(given)};
  if (std::ranges::any_of(token, [](char c) { return c <= ' '; }))
    throw Error{"a token cannot hold blanks or control characters"};
  curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
  curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token.c_str());
}

Reply send(const RegistryOptions& options, const std::string& url,
           const std::optional<std::string>& body) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl{curl_easy_init(),
                                                                 curl_easy_cleanup};
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers{
      curl_slist_append(nullptr, "Content-Type: application/vnd.schemaregistry.v1+json"),
      curl_slist_free_all};
  if (!curl || !headers) throw std::bad_alloc{};
  for (const auto& [name, value] : options.headers) {
    if (curl_slist_append(headers.get(), fmt::format("{}: {}", name, value).c_str()) == nullptr)
      throw std::bad_alloc{};
  }
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(curl.get(), option, value);
  };
  const auto set_if_given = [&](CURLoption option, const std::string& text) {
    if (!text.empty()) set(option, text.c_str());
  };
  Reply reply;
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 5L);
  set(CURLOPT_TIMEOUT, 20L);
  set(CURLOPT_ERRORBUFFER, reply.problem.data());
  set(CURLOPT_WRITEFUNCTION, &receive);
  set(CURLOPT_WRITEDATA, &reply);
  set_if_given(CURLOPT_USERNAME, options.user);
  set_if_given(CURLOPT_PASSWORD, options.password);
  set_if_given(CURLOPT_CAINFO, options.ca_file);
  set_if_given(CURLOPT_SSLCERT, options.certificate_file);
  set_if_given(CURLOPT_SSLKEY, options.key_file);
  try {
    if (options.bearer_token) set_bearer_token(curl.get(), options.bearer_token());
  } catch (const std::exception& error) {
    reply.outcome = CURLE_LOGIN_DENIED;
    fmt::format_to_n(reply.problem.data(), reply.problem.size() - 1, "bearer_token failed: {}",
                     printable(error.what()));
    return reply;
  }
  if (body) set(CURLOPT_POSTFIELDS, body->c_str());
  reply.outcome = curl_easy_perform(curl.get());
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &reply.status);
  return reply;
}

bool may_pass(const Reply& reply) {
  if (reply.outcome == CURLE_OK)
    return reply.status >= 500 || reply.status == 408 || reply.status == 429;
  constexpr std::array lasting{CURLE_URL_MALFORMAT, CURLE_PEER_FAILED_VERIFICATION,
                               CURLE_SSL_CERTPROBLEM, CURLE_SSL_CACERT_BADFILE, CURLE_WRITE_ERROR};
  return std::ranges::count(lasting, reply.outcome) == 0;
}

Refusal explain(const std::string& url, const Reply& reply) {
  if (reply.outcome != CURLE_OK) {
    return {fmt::format("cannot reach the schema registry at {}: {}", url,
                        reply.problem[0] != '\0' ? reply.problem.data()
                                                 : curl_easy_strerror(reply.outcome)),
            0, false};
  }
  Complaint complaint;
  try {
    serde::json<Complaint>().decode(reply.body, complaint);
  } catch (const SerdeError&) {
    // Such as a proxy's page, which says nothing about the schema.
    complaint = {};
  }
  return {fmt::format("the schema registry answers {} at {}: {}", reply.status, url,
                      printable(complaint.message.value_or(reply.body).substr(0, 2000))),
          reply.status, reply.status == 404 && complaint.code.value_or(0) / 100 == 404};
}

}  // namespace

std::string call(const RegistryOptions& options, const std::string& path,
                 const std::optional<std::string>& body) {
  const std::string url = options.url + path;

  Throttle warning{10s};
  for (Retry retry{options.patience, 2s};;) {
    Reply reply = send(options, url, body);
    if (reply.outcome == CURLE_OK && reply.status == 200) return std::move(reply.body);
    if (!may_pass(reply) || !retry.pause()) throw explain(url, reply);
    if (warning.allows(system_now())) {
      warn(options.on_warning, fmt::format("{}; trying again", explain(url, reply).what()));
    }
  }
}

std::string escape(std::string_view text) {
  const std::unique_ptr<char, decltype(&curl_free)> escaped{
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free};
  if (!escaped) throw std::bad_alloc{};
  return escaped.get();
}

}  // namespace weir::detail::registry
