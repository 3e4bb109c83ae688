#include "http/forwarder.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include "base/text.hpp"
#include "http/server.hpp"
#include "weir/queries.hpp"

namespace weir::detail::http {
namespace {

std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t size, void* body) {
  static_cast<std::string*>(body)->append(bytes, size);
  return size;
}

}  // namespace

std::string forward_query(const std::string& token, const std::string& endpoint,
                          const std::string& query) {
  // The other process would refuse it however often it was tried.
  if (query.size() > largest_body)
    throw UsageError{"the query's keys are too long to be sent to another process"};
  thread_local const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl{curl_easy_init(),
                                                                              curl_easy_cleanup};
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers{
      curl_slist_append(nullptr, fmt::format("Content-Type: {}", protobuf_type).c_str()),
      curl_slist_free_all};
  if (!curl || !headers) throw std::bad_alloc{};
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(curl.get(), option, value);
  };
  std::string body;
  set(CURLOPT_URL, fmt::format("http://{}{}", endpoint, peer_route).c_str());
  // A proxy that the environment names must not see the token or the state.
  set(CURLOPT_PROXY, "");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 1L);
  set(CURLOPT_TIMEOUT, 4L);
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
  set(CURLOPT_XOAUTH2_BEARER, token.empty() ? nullptr : token.c_str());
  set(CURLOPT_POSTFIELDS, query.data());
  set(CURLOPT_POSTFIELDSIZE, static_cast<long>(query.size()));
  set(CURLOPT_WRITEFUNCTION, &receive);
  set(CURLOPT_WRITEDATA, &body);
  if (curl_easy_perform(curl.get()) != CURLE_OK)
    throw TryAgain{fmt::format("the process at {} does not answer", endpoint)};
  long status = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  if (status == 200) return body;
  throw TryAgain{fmt::format("the process at {} says {}", endpoint, in_quotes(body))};
}

}  // namespace weir::detail::http
