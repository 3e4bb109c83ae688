#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <string>

#include "http_client.hpp"
#include "lookup_url.hpp"
#include "weir/fluent.hpp"
#include "weir/http.hpp"

namespace {

using namespace std::chrono_literals;
using namespace weir;

constexpr std::string_view header_prefix = "HTTP_LOOKUP_HEADER_";

struct Options {
  std::string input_topic = "lookups";
  std::string output_topic = "answers";
  std::string url;
  http_lookup::ClientOptions client;
  Duration retry_for = CallOptions{}.retry_for;
};

/// Secrets stay out of the command line, which anyone on the machine can read.
std::vector<std::string> headers_from_environment() {
  std::vector<std::string> headers;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable{*entry};
    if (!variable.starts_with(header_prefix)) continue;
    const std::string name{variable.substr(0, variable.find('='))};
    const std::string_view value = variable.substr(std::min(name.size() + 1, variable.size()));
    if (value.find_first_of("\r\n") != std::string_view::npos)
      throw UsageError{name + " has a line break"};
    std::string& header = headers.emplace_back(name.substr(header_prefix.size()));
    std::ranges::replace(header, '_', '-');
    header.append(": ").append(value);
  }
  return headers;
}

Topology build(Options options) {
  if (options.url.empty()) throw UsageError{"--url is required"};
  if (options.client.timeout <= 0ms || options.client.timeout > 24h)
    throw UsageError{"--timeout must be above 0, and at most 24h"};
  options.client.headers = headers_from_environment();
  const auto ask = [url = http_lookup::LookupUrl{options.url},
                    client = std::make_shared<http_lookup::HttpClient>(options.client)](
                       const auto& /*key*/, const std::string& value,
                       const Reply<std::string>& reply) { client->get(url.with(value), reply); };
  // The client times each request itself, from when its turn has come.
  const CallOptions calls{.max_in_flight = options.client.concurrency,
                          .timeout = Duration::max(),
                          .retry_for = options.retry_for};

  Topology topology;
  stream(topology, options.input_topic, serde::nullable(serde::string), serde::string)
      .call<std::string>("calls", ask, calls)
      .to(options.output_topic, serde::nullable(serde::string), serde::string);
  return topology;
}

auto number_up_to(std::size_t highest, std::size_t& target) {
  return [highest, &target](const std::string& text) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), target);
    if (error != std::errc{} || end != text.data() + text.size() || target < 1 || target > highest)
      throw UsageError{"'" + text + "' is not a whole number from 1 to " + std::to_string(highest)};
  };
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  const auto text = [](std::string& target) {
    return [&](const std::string& given) { target = given; };
  };
  const auto duration = [](Duration& target) {
    return [&](const std::string& given) { target = parse_duration(given); };
  };
  const Program program{
      .description =
          "For each record of the topic `lookups`, GETs the URL followed by the record's value, "
          "and "
          "writes the reply's body to `answers` under the same key. Each environment variable such "
          "as HTTP_LOOKUP_HEADER_X_API_KEY gives a header.",
      .options = {{"--url", "URL", "What each percent-encoded value is appended to",
                   text(options.url)},
                  {"--input-topic", "TOPIC", "(lookups)", text(options.input_topic)},
                  {"--output-topic", "TOPIC", "(answers)", text(options.output_topic)},
                  {"--concurrency", "N", "The most calls in flight in this process (64)",
                   number_up_to(10'000, options.client.concurrency)},
                  {"--timeout", "DURATION", "For each call (10s)",
                   duration(options.client.timeout)},
                  {"--retry-for", "DURATION", "How long a record is tried again (10m)",
                   duration(options.retry_for)},
                  {"--max-reply-bytes", "N", "A larger reply is an error (900000)",
                   number_up_to(1U << 30U, options.client.max_reply_bytes)},
                  {"--ca-file", "FILE", "Certificates to trust, in place of the system's",
                   text(options.client.ca_file)}},
      .service = serve_http};
  return run_main([&] { return build(options); }, argc, argv, program);
}
