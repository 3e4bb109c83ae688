// Keeps state in every form that Weir stores. It reads "in", and writes each result to "out" under
// a key of its own.

#include "weir/fluent.hpp"

namespace {

using namespace std::chrono_literals;
using namespace weir;
using Text = std::string;

class Remind final : public Processor<Text, Text> {
 public:
  Output<Text, std::optional<Text>> out;

  explicit Remind(TimerStore<Text> timers) : timers_{timers} {}

  void init(Context& /*context*/) override {
    timers_.on_timer([this](const Text& value, Timestamp) { out.forward(value, "due"); });
  }
  void process(const Record& record) override { timers_.set(record.value(), record.time() + 7s); }

 private:
  TimerStore<Text> timers_;
};

Text show(const Text& text) { return text; }
Text show(std::int64_t number) { return std::to_string(number); }
Text show(const Windowed<Text>& key) {
  return key.key + show(key.window.start.time_since_epoch().count());
}

template <class Key, class Value>
void write(const Text& label, const Stream<Key, std::optional<Value>>& results) {
  results
      .map([label](const Key& key, const std::optional<Value>& value) {
        return std::pair{label + " " + show(key), value ? show(*value) : "none"};
      })
      .to("out", serde::string, serde::string);
}

Topology build() {
  Topology topology;
  const auto in = stream(topology, "in", serde::string, serde::string);
  const auto first_letter = [](const Text&, const Text& value) { return value.substr(0, 1); };
  const auto rows = in.to_table("rows");
  write("total", in.group_by_key().count("totals").throttle("held", 5s).to_stream());
  write("window", in.group_by_key()
                      .windowed_by(Tumbling{10s, 5s})
                      .count("windows", {.emit = Emit::on_close})
                      .to_stream());
  write("session", in.group_by_key().windowed_by(Sessions{4s, 60s}).count("sessions").to_stream());
  write("group", rows.group_by(first_letter).count("groups").to_stream());
  const auto both = [](const Text& left, const Text* right) {
    return left + (right != nullptr ? *right : "-");
  };
  write("foreign", rows.left_join("foreign", rows, first_letter, both, serde::string).to_stream());
  write("timer",
        in.process<Remind>("remind", topology.timer_store("timers", serde::string, Clock::stream)));

  const auto [left, right] = in.branch([](const Text&, const Text& value) { return value < "b"; });
  write("pair",
        left.left_join("pairs", right, {3s, 3s, 0s}, both).map([](const Text&, const Text& pair) {
          return std::pair{pair, std::optional{pair}};
        }));
  write("first", in.deduplicate("seen", 6s).map([](const Text& key, const Text& value) {
    return std::pair{value, std::optional{key}};
  }));
  return topology;
}

}  // namespace

int main(int argc, char** argv) { return weir::run_main(build, argc, argv); }
