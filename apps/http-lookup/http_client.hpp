#pragma once

#include <curl/curl.h>

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "weir/calls.hpp"

namespace http_lookup {

struct ClientOptions {
  std::size_t concurrency = 64;
  std::size_t max_reply_bytes = 900'000;
  weir::Duration timeout = std::chrono::seconds{10};
  /// In place of the system's certificates.
  std::string ca_file;
  /// Each as "Name: value".
  std::vector<std::string> headers;
};

/// Makes the GET requests of all tasks on one thread, over connections that it keeps.
class HttpClient {
 public:
  explicit HttpClient(ClientOptions options);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  /// Returns at once. The reply gets the body, or is told whether another try could help.
  void get(std::string url, const weir::Reply<std::string>& reply);

 private:
  struct Request {
    std::string url;
    weir::Reply<std::string> reply;
  };
  struct Transfer;

  void run();
  void start_waiting_requests();
  void start(const Request& request);
  void end_finished_transfers();

  ClientOptions options_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                       curl_slist_free_all};
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(),
                                                               curl_multi_cleanup};
  std::map<CURL*, std::unique_ptr<Transfer>> transfers_;

  std::mutex mutex_;
  std::deque<Request> waiting_;
  std::atomic<bool> is_stopping_ = false;
  /// Started by the first request, when the program's signals have been set up.
  std::thread thread_;
};

}  // namespace http_lookup
