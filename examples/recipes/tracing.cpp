// Opens a span around each record, and passes W3C trace context on in the header `traceparent`. It
// prints its spans, where a real program would give them to its tracer.

#include <algorithm>
#include <iostream>
#include <random>
#include <regex>

#include "weir/fluent.hpp"

using namespace weir;

std::string random_hex(std::size_t digits) {
  thread_local std::mt19937_64 chance{std::random_device{}()};
  std::string text(digits, '0');
  for (char& digit : text) digit = "0123456789abcdef"[chance() % 16];
  return text;
}

struct Span {
  /// A child of the span that the headers name, or else the first of a new trace.
  explicit Span(const Headers& headers) {
    static const std::regex form{"00-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})"};
    const auto header = std::ranges::find(headers, "traceparent", &Header::name);
    std::smatch parts;
    if (header == headers.end() || !header->value || header->value->size() != 55 ||
        !std::regex_match(*header->value, parts, form))
      return;
    trace = parts[1];
    parent = parts[2];
    flags = parts[3];
  }

  [[nodiscard]] std::string traceparent() const { return "00-" + trace + "-" + id + "-" + flags; }
  void end(const std::string& name) const {
    std::cerr << "span " + id + " parent " + parent + " trace " + trace + " " + name + "\n";
  }

  std::string trace = random_hex(32), parent = "none", id = random_hex(16), flags = "01";
};

void trace_record(const RecordInfo& record, const std::function<void(const Headers&)>& process) {
  const Span span{record.headers};
  Headers headers = record.headers;
  std::erase_if(headers, [](const Header& header) { return header.name == "traceparent"; });
  headers.push_back({"traceparent", span.traceparent()});
  process(headers);
  span.end(std::string{record.origin.topic} + " in task " + std::string{record.task});
}

/// A real one would send `span.traceparent()` to the service, and reply from another thread.
void check_stock(const std::string& product, const std::string& order,
                 const Reply<std::string>& reply) {
  const Span span{reply.headers()};
  reply.complete(order + " has its " + product);
  span.end("stock service");
}

int main(int argc, char** argv) {
  Topology topology;
  stream(topology, "orders", serde::string, serde::string)
      .map([](const std::string& order, const std::string& product) {
        return std::pair{product, order};
      })
      .repartition("by-product")
      .in_time_order("first-come", std::chrono::seconds{0})
      .call<std::string>("stock-calls", check_stock)
      .to("reservations", serde::string, serde::string);
  return run_main(topology, argc, argv, {.handlers = {.around_record = trace_record}});
}
