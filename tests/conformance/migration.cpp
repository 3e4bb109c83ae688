// The port of subprojects/streams-reference's Migration.

#include "weir/fluent.hpp"

namespace {

using namespace std::chrono_literals;
using namespace weir;

/// Forwards each user's visit before this one, with its headers.
class Previous final : public Processor<std::string, std::string> {
 public:
  using Last = KeyValueStore<std::string, WithHeaders<std::string>>;

  Output<std::string, std::string> out;

  explicit Previous(Last last) : last_{last} {}

  void process(const Record& visit) override {
    if (const auto before = last_.get(visit.key()))
      out.forward(visit.key(), before->value, visit.time(), before->headers);
    last_.put(visit.key(), {visit.value(), visit.headers()});
  }

 private:
  Last last_;
};

Topology build() {
  Topology topology;
  const auto visits = stream(topology, "visits", serde::string, serde::string);

  const auto totals = visits.group_by_key().count("totals");
  totals.to("totals", serde::string, serde::int64);
  totals.group_by([](const auto&, std::int64_t total) { return std::to_string(total % 3); })
      .count("remainders")
      .to("remainders", serde::string, serde::int64);
  visits.group_by([](const auto&, const std::string& page) { return page; })
      .windowed_by(Tumbling{1min, 24h})
      .count("minutes")
      .to("minutes", serde::windowed(serde::string, 1min), serde::int64);
  visits.group_by_key()
      .windowed_by(Sessions{10s, 24h})
      .count("sessions")
      .to("sessions", serde::session_windowed(serde::string), serde::int64);
  const auto pages = versioned_table(topology, "pages", "pages", serde::string, serde::string, 24h);
  visits
      .left_join("earlier", pages,
                 [](const std::string&, const std::string* page) {
                   return page != nullptr ? *page : "none";
                 })
      .to("earlier", serde::string, serde::string);
  visits
      .process_values<Previous>(
          "previous",
          topology.key_value_store("last", serde::string, serde::with_headers(serde::string)))
      .to("previous", serde::string, serde::string);
  return topology;
}

}  // namespace

int main(int argc, char** argv) { return run_main(build, argc, argv); }
