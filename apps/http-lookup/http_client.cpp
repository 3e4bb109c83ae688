#include "http_client.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <optional>
#include <utility>

namespace http_lookup {

using weir::EnvironmentError;
using weir::Error;

/// One request, from when it joins the multi handle until it leaves.
struct HttpClient::Transfer {
  Transfer(CURLM* owner, weir::Reply<std::string> given, std::size_t most_bytes)
      : multi{owner}, reply{std::move(given)}, max_bytes{most_bytes} {
    if (easy == nullptr) throw std::bad_alloc{};
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() {
    curl_multi_remove_handle(multi, easy);
    curl_easy_cleanup(easy);
  }

  static std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    if (transfer.body.size() + size > transfer.max_bytes) return 0;
    transfer.body.append(bytes, size);
    return size;
  }

  void end(CURLcode outcome) {
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    // A proxy that refuses a tunnel has not shown the request to the service.
    long tunnel = 0;
    curl_easy_getinfo(easy, CURLINFO_HTTP_CONNECTCODE, &tunnel);
    if (tunnel >= 300) {
      const EnvironmentError refusal{"the proxy answers with status " + std::to_string(tunnel)};
      return tunnel >= 500 || tunnel == 408 || tunnel == 429 ? reply.retry(refusal)
                                                             : reply.fail(refusal);
    }
    // The page that comes with a refusal may be of any size.
    if (status >= 300) return refuse(status);
    if (outcome == CURLE_OK) return reply.complete(std::move(body));
    if (outcome == CURLE_WRITE_ERROR) {
      return reply.fail(
          Error{"the reply is larger than --max-reply-bytes (" + std::to_string(max_bytes) + ")"});
    }
    const std::string cause = std::string{"the call has failed: "} +
                              (problem[0] != '\0' ? problem.data() : curl_easy_strerror(outcome));
    constexpr std::array lasting{CURLE_PEER_FAILED_VERIFICATION, CURLE_SSL_CACERT_BADFILE};
    if (std::ranges::count(lasting, outcome) > 0)
      return reply.fail(EnvironmentError{cause + ". --ca-file names the certificates to trust"});
    // A service that has never seen the request is down, and no record is to blame for that.
    long sent = 0;
    curl_easy_getinfo(easy, CURLINFO_REQUEST_SIZE, &sent);
    sent == 0 ? reply.retry(EnvironmentError{cause}) : reply.retry(Error{cause});
  }

  void refuse(long status) const {
    const std::string cause = "the service answers with status " + std::to_string(status);
    curl_off_t seconds = 0;
    curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &seconds);
    const weir::Duration after =
        std::chrono::seconds{std::clamp<curl_off_t>(seconds, 0, INT32_MAX)};
    switch (status) {
      case 301:
      case 302:
      case 303:
      case 307:
      case 308:
        return reply.fail(
            EnvironmentError{cause + ", a redirect: check --url and the credentials"});
      case 401:
      case 403:
      case 407: return reply.fail(EnvironmentError{cause + ": check the credentials"});
      case 429:
      case 502:
      case 503:
      case 504: return reply.retry(EnvironmentError{cause}, after);
      default:
        return status >= 500 || status == 408 ? reply.retry(Error{cause}, after)
                                              : reply.fail(Error{cause});
    }
  }

  CURLM* multi;
  CURL* easy = curl_easy_init();
  weir::Reply<std::string> reply;
  std::size_t max_bytes;
  std::string body;
  std::array<char, CURL_ERROR_SIZE> problem{};
};

HttpClient::HttpClient(ClientOptions options) : options_{std::move(options)} {
  if (!multi_) throw std::bad_alloc{};
  for (const std::string& header : options_.headers) {
    headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
    if (!headers_) throw std::bad_alloc{};
  }
  // By default curl closes connections whenever few requests are under way.
  curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, static_cast<long>(options_.concurrency));
}

HttpClient::~HttpClient() {
  is_stopping_ = true;
  curl_multi_wakeup(multi_.get());
  if (thread_.joinable()) thread_.join();
}

void HttpClient::get(std::string url, const weir::Reply<std::string>& reply) {
  const std::scoped_lock lock{mutex_};
  waiting_.push_back({std::move(url), reply});
  if (!thread_.joinable()) thread_ = std::thread{[this] { run(); }};
  if (waiting_.size() == 1) curl_multi_wakeup(multi_.get());
}

void HttpClient::run() {
  while (!is_stopping_) {
    int running = 0;
    curl_multi_perform(multi_.get(), &running);
    end_finished_transfers();
    start_waiting_requests();
    // The limit is how soon the calls of a task that has gone make room.
    curl_multi_poll(multi_.get(), nullptr, 0, transfers_.empty() ? 60'000 : 100, nullptr);
  }
}

void HttpClient::end_finished_transfers() {
  int left = 0;
  while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &left))
    transfers_.at(message->easy_handle)->end(message->data.result);
  std::erase_if(transfers_, [](const auto& each) { return !each.second->reply.is_awaited(); });
}

void HttpClient::start_waiting_requests() {
  while (transfers_.size() < options_.concurrency) {
    std::unique_lock lock{mutex_};
    if (waiting_.empty()) return;
    const Request request = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    try {
      if (request.reply.is_awaited()) start(request);
    } catch (...) {
      request.reply.fail(std::current_exception());
    }
  }
}

void HttpClient::start(const Request& request) {
  auto transfer = std::make_unique<Transfer>(multi_.get(), request.reply, options_.max_reply_bytes);
  CURL* easy = transfer->easy;
  const auto set = [&](CURLoption option, auto value) {
    if (const CURLcode problem = curl_easy_setopt(easy, option, value))
      throw Error{std::string{"cannot make the request: "} + curl_easy_strerror(problem)};
  };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_HTTPHEADER, headers_.get());
  // Every encoding that curl can undo.
  set(CURLOPT_ACCEPT_ENCODING, "");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(options_.timeout.count()));
  set(CURLOPT_ERRORBUFFER, transfer->problem.data());
  set(CURLOPT_WRITEFUNCTION, &Transfer::receive);
  set(CURLOPT_WRITEDATA, transfer.get());
  if (!options_.ca_file.empty()) set(CURLOPT_CAINFO, options_.ca_file.c_str());
  if (curl_multi_add_handle(multi_.get(), easy) != CURLM_OK) throw std::bad_alloc{};
  transfers_[easy] = std::move(transfer);
}

}  // namespace http_lookup
