// Decodes the topic "in" and encodes each value again for "out", and as text for "plain".

#include <fstream>
#include <iostream>

#include "shop.pb.h"
#include "weir/fluent.hpp"
#include "weir/http.hpp"
#include "weir/registry.hpp"

namespace {

using namespace weir;

struct Visit {
  std::string page;
  std::int64_t seconds = 0;
  std::optional<std::string> referrer;
  Timestamp time;
  static auto fields() {
    return weir::fields("page", &Visit::page, "seconds", &Visit::seconds, "referrer",
                        &Visit::referrer, "time", &Visit::time);
  }
};
constexpr std::string_view visit_schema =
    R"({"type":"record","name":"Visit","namespace":"shop","fields":[
  {"name":"page","type":"string","aliases":["url"]}, {"name":"seconds","type":"long"},
  {"name":"referrer","type":["null","string"],"default":null},
  {"name":"time","type":{"type":"long","logicalType":"timestamp-millis"}}]})";

struct Review {
  std::int32_t stars = 0;
  static auto fields() { return weir::fields("stars", &Review::stars); }
};
constexpr std::string_view review_schema =
    R"({"title":"Review","type":"object","properties":{"stars":{"type":"integer"}}})";

template <class S>
Topology copy(const S& serde) {
  Topology topology;
  const auto in = stream(topology, "in", serde::unit, serde);
  in.to("out", serde::unit, serde);
  in.map_values([serde](Unit, const typename S::Value& value) {
      return serde.print(value);
    }).to("plain", serde::unit, serde::string);
  return topology;
}

Topology queried(const auto& key, const auto& value) {
  Topology topology;
  (void)table(topology, "rows", "in", key, value, {.queryable = true});
  (void)table(topology, "texts", "plain", serde::string, serde::string, {.queryable = true});
  return topology;
}

std::function<std::string()> token_from(const std::string& path) {
  if (path.empty()) return {};
  return [path] {
    std::ifstream file{path};
    if (!file) throw Error{"no token yet"};
    return std::string{std::istreambuf_iterator{file}, {}};
  };
}

Topology build(const Settings& options) {
  const auto text = [&](const char* name) { return options.get(name).value_or(""); };
  const Registry registry{
      {.url = text("url"),
       .user = text("user"),
       .password = text("password"),
       .ca_file = text("ca"),
       .certificate_file = text("certificate"),
       .key_file = text("key"),
       .patience = parse_duration(options.get("patience").value_or("1m")),
       .on_warning =
           [](std::string_view warning) { std::cerr << "told: " + std::string{warning} + "\n"; },
       .bearer_token = token_from(text("token"))}};
  const Framing framing{.subject = text("subject") == "record"         ? Subject::record
                                   : text("subject") == "topic_record" ? Subject::topic_record
                                                                       : Subject::topic,
                        .may_register = text("register") != "no",
                        .in_header = text("header") == "yes"};
  const auto orders = serde::registered(registry, serde::protobuf<shop::Order>(), framing);
  const auto refunds =
      serde::registered(registry, serde::protobuf<shop::Returns::Refund>(), framing);
  const auto visits = serde::registered(registry, serde::avro<Visit>(visit_schema), framing);
  const auto reviews = serde::registered(registry, serde::json<Review>(), review_schema, framing);
  if (text("format") == "protobuf") return copy(orders);
  if (text("format") == "avro") return copy(visits);
  if (text("format") == "json") return copy(reviews);
  if (text("format") == "queried") return queried(reviews, visits);
  return copy(serde::one_of(orders, refunds, visits, reviews));
}

}  // namespace

int main(int argc, char** argv) {
  Settings options;
  Program program{.service = serve_http};
  for (const std::string name : {"url", "user", "password", "ca", "certificate", "key", "patience",
                                 "subject", "register", "header", "format", "token"}) {
    program.options.push_back({"--" + name, "TEXT", "", [&options, name](const std::string& value) {
                                 options.set(name, value);
                               }});
  }
  return run_main([&] { return build(options); }, argc, argv, program);
}
