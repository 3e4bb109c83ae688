#include <map>
#include <random>
#include <stdexcept>

#include "support.hpp"

namespace weir::api_test {
namespace {

/// Writes, forwards, counts and fails at random, in units within units, and keeps a model of what
/// must be left.
class RandomUnits {
 public:
  struct Model {
    std::map<std::string, std::string> entries;
    Lines output;
    std::int64_t saved = 0;
    std::int64_t failures = 0;
  };

  explicit RandomUnits(unsigned seed) : random_{seed} {}

  /// Throws, having put the model back, or not.
  void run(Stateful& step, int depth) {
    const Model before = model;
    for (unsigned left = below(6); left > 0; --left) act(step, depth);
    if (below(3) != 0) return;
    model = before;
    ++model.failures;
    throw std::runtime_error{"bad luck"};
  }

  Model model;

 private:
  unsigned below(unsigned limit) { return static_cast<unsigned>(random_() % limit); }

  void act(Stateful& step, int depth) {
    const std::string key(1, static_cast<char>('a' + below(4)));
    const std::string value = std::to_string(below(100));
    switch (below(depth < 4 ? 7 : 5)) {
      case 0: return step.store().put(key, model.entries[key] = value);
      case 1:
        model.entries[key] += value;
        return step.store().update(key, [&](std::string& stored) { stored += value; });
      case 2: REQUIRE(step.store().erase(key) == (model.entries.erase(key) == 1)); return;
      case 3: model.output.push_back(key + "=" + value); return step.out.forward(key, value);
      case 4: REQUIRE(++step.context().saved("n") == ++model.saved); return;
      default: step.context().isolate(key, value, at(1), [&] { run(step, depth + 1); });
    }
  }

  std::mt19937 random_;
};

TEST_SUITE_BEGIN("isolate");

TEST_CASE("a unit that fails takes back its own work and that of those within it, and no more") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    RandomUnits units{seed};
    const Stateful::Script script{
        .init = [](Stateful& step) { step.context().saved("n", 0); },
        .process = [&](Stateful& step, const Text&) { units.run(step, 0); }};
    StoreRig<TextStore> rig{declare_text_store(), script,
                            under_policy("dead_letter", seed % 2 == 0)};
    for (int record = 0; record < 12; ++record) rig.in().write("k", "v");
    rig.driver().restart();

    Lines expected;
    for (const auto& [key, value] : units.model.entries)
      expected.push_back((key + "=").append(value));
    REQUIRE(entries(rig.store().all()) == expected);
    REQUIRE(pairs(rig.out()) == units.model.output);
    REQUIRE(rig.driver().dropped("processing error") == units.model.failures);
    REQUIRE(std::ssize(raw_topic(rig.driver(), "dead").read()) == units.model.failures);
  }
}

TEST_CASE("a row's failure has its key, value and time, and not the place of the record in hand") {
  const Plain::Script script{.process = [](Plain& step, const Text& record) {
    CHECK_FALSE(step.context().isolate("row"s, std::int16_t{258}, at(7),
                                       [] { throw std::runtime_error{"no"}; }));
    CHECK(step.context().isolate("row"s, Unit{}, at(7), [&] { step.pass(record); }));
  }};
  Failure failure;
  Rig rig{step_topology(script), {.handlers = {.on_record_error = [&](const Failure& each) {
                                    failure = each;
                                    return ErrorAction::skip;
                                  }}}};
  rig.in.write("k", "v", at(20));
  CHECK(timed(rig.out) == Lines{"k=v@20"});
  CHECK(failure.key == Bytes{"row"});
  CHECK(hex(failure.value) == "0102");
  CHECK(failure.time == at(7));
  CHECK(failure.topic.empty());
  CHECK(failure.offset == -1);
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
