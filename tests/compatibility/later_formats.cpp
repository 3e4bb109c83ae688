// Keeps state in the forms that all_formats.cpp lacks, since 1.0.0 had none of them. It reads "in",
// and writes each result to "out" under a key of its own.

#include "weir/fluent.hpp"

namespace {

using namespace std::chrono_literals;
using namespace weir;
using Text = std::string;
using Texts = Stream<Text, Text>;

/// Each input has a value of its own, with which its result begins.
void write(const Text& label, const Texts& results) {
  results
      .map([label](const Text&, const Text& value) {
        return std::pair{label + " " + value.substr(0, value.find('+')), value};
      })
      .to("out", serde::string, serde::string);
}

class Previous final : public Processor<Text, Text> {
 public:
  Output<Text, Text> out;

  explicit Previous(KeyValueStore<Text, WithHeaders<Text>> last) : last_{last} {}

  void process(const Record& record) override {
    if (const auto before = last_.get(record.key())) {
      out.forward(record.key(), record.value() + "+" + before->value + "+" +
                                    before->headers.at(0).value.value_or("none"));
    }
    last_.put(record.key(), {record.value(), {{"size", std::to_string(record.value().size())}}});
  }

 private:
  KeyValueStore<Text, WithHeaders<Text>> last_;
};

Topology build(bool is_service_down) {
  Topology topology;
  const Texts in = stream(topology, "in", serde::string, serde::string);
  write("ordered", in.in_time_order("ordered", 5s));
  write("headers", in.process_values<Previous>(
                       "previous", topology.key_value_store("last", serde::string,
                                                            serde::with_headers(serde::string))));
  const auto [rows, asks] = in.branch([](const Text&, const Text& value) { return value < "b"; });
  write("as-of", asks.left_join("as-of", rows.to_versioned_table("versions", 1h), 4s,
                                [](const Text& ask, const Text* row) {
                                  return ask + "+" + (row != nullptr ? *row : "-");
                                }));
  const auto as_text = [](std::int64_t number) { return std::to_string(number); };
  write("upgraded",
        in.with_value_serde(serde::upgraded(2, serde::string, serde::int64, as_text))
            .group_by_key()
            .reduce("chains", [](Text& chain, const Text& value) { chain = value + "+" + chain; })
            .to_stream()
            .map_values([](const Text&, const std::optional<Text>& chain) { return *chain; }));
  const auto last_rows = in.filter([](const Text&, const Text& value) { return value.size() > 3; });
  write("waiting",
        in.join_when_present("waits", last_rows.to_table("last-rows"),
                             [](const Text& ask, const Text& row) { return ask + "+" + row; }));
  write("top", in.group_by_key()
                   .top("top", 2, std::greater{})
                   .to_stream()
                   .map_values([](const Text&, const auto& top) {
                     return top->front() + "+" + top->back();
                   }));
  write("distinct",
        in.group_by_key()
            .count_distinct_by("letters",
                               [](const Text&, const Text& value) { return value.substr(0, 2); },
                               {[](const Text&, const Text& value) { return value < "b"; }})
            .to_stream()
            .map_values([](const Text& key, const auto& counts) {
              return key + "+" + std::to_string(counts->at(0)) + "+" +
                     std::to_string(counts->at(1));
            }));
  write("call", in.call<Text>("calls", [=](const Text&, const Text& value, const auto& reply) {
    if (!is_service_down) reply.complete(value + "+answer");
  }));
  return topology;
}

}  // namespace

int main(int argc, char** argv) {
  bool is_service_down = false;
  const Option service{"--service", "up|down", "Whether calls are answered",
                       [&](const Text& state) { is_service_down = state == "down"; }};
  return run_main([&] { return build(is_service_down); }, argc, argv, {.options = {service}});
}
