#include "lookup_url.hpp"

#include <curl/curl.h>

#include <memory>
#include <new>

#include "weir/errors.hpp"

namespace http_lookup {
namespace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

std::string copy_and_free(char* text) {
  const CurlText owned{text, curl_free};
  if (!owned) throw std::bad_alloc{};
  return owned.get();
}

}  // namespace

LookupUrl::LookupUrl(const std::string& text) : prefix_{text} {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url{curl_url(), curl_url_cleanup};
  if (!url) throw std::bad_alloc{};
  if (const CURLUcode problem = curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0))
    throw weir::UsageError{std::string{"--url is no URL: "} + curl_url_strerror(problem)};
  char* scheme = nullptr;
  curl_url_get(url.get(), CURLUPART_SCHEME, &scheme, 0);
  if (const std::string name = copy_and_free(scheme); name != "http" && name != "https")
    throw weir::UsageError{"--url must start with http:// or https://"};
  if (text.find('#') != std::string::npos)
    throw weir::UsageError{"--url has a '#', after which the value would never be sent"};
  // Otherwise the value would go on with the host's name or its port.
  const std::size_t host = text.find_first_not_of('/', text.find(':') + 1);
  if (text.find_first_of("/?", host) == std::string::npos) prefix_ += '/';
}

std::string LookupUrl::with(std::string_view value) const {
  // curl fails on a much longer one as it does without a connection, which no policy may skip.
  if (constexpr std::size_t longest = 65'536; value.size() > longest) {
    throw weir::Error{"a value of " + std::to_string(value.size()) +
                      " bytes is too long for a URL; the limit is " + std::to_string(longest)};
  }
  if (value.empty()) throw weir::Error{"an empty value would look up the URL itself"};
  std::string url = prefix_ + copy_and_free(curl_easy_escape(nullptr, value.data(),
                                                             static_cast<int>(value.size())));
  if (prefix_.find('?') == std::string::npos && (url.ends_with("/.") || url.ends_with("/..")))
    throw weir::Error{"the value \"" + std::string{value} + "\" would lead out of the URL's path"};
  return url;
}

}  // namespace http_lookup
