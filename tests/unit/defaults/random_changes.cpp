// Random changes to random topologies. Either the counts go on as a model's do, or the start is
// refused with a cure that works.

#include <random>
#include <regex>
#include <set>

#include "support.hpp"

namespace weir::defaults_test {
namespace {

enum class Kept : std::uint8_t { whole, real, once_whole, by_user, by_tenants_user, in_windows };

/// One count of a topic's records.
struct Tally {
  /// Which count of the model it is. Only a cure that says so starts another.
  int identity = 0;
  std::string name;
  std::string input;
  std::string repartition;
  Kept kept = Kept::whole;
  Duration size = 10s;
  Duration grace = 1s;
  int stateless_steps = 0;
};

struct Design {
  std::vector<Tally> tallies;
  std::set<std::string> retired;
};

Stream<std::string, std::int64_t> counts_of(Topology& topology, const Words& in,
                                            const Tally& tally) {
  const auto add = [&](const auto& key, const auto& total) {
    return add_up(topology, in, tally.name, key, total);
  };
  switch (tally.kept) {
    case Kept::whole: return add(serde::string, serde::int64);
    case Kept::real: return add(serde::string, serde::float64);
    case Kept::once_whole: return add(serde::string, once_whole());
    case Kept::by_user: return add(serde::json<User>(), serde::int64);
    case Kept::by_tenants_user: return add(serde::json<TenantsUser>(), serde::int64);
    case Kept::in_windows: break;
  }
  return count_in(in, tally.name, Tumbling{tally.size, tally.grace})
      .map_values([](const std::string&, const auto& count) { return count.value_or(-1); });
}

Topology topology_of(const Design& design) {
  Topology topology;
  std::map<std::string, Words> sources;
  for (const Tally& tally : design.tallies) {
    if (!sources.contains(tally.input)) sources.emplace(tally.input, words(topology, tally.input));
    Words in = sources.at(tally.input);
    for (int step = 0; step < tally.stateless_steps; ++step)
      in = in.filter([](const std::string&, const std::string&) { return true; });
    if (!tally.repartition.empty()) in = in.repartition(tally.repartition);
    counts_of(topology, in, tally)
        .map([id = tally.identity](const std::string& key, std::int64_t count) {
          return std::pair{std::to_string(id) + " " + key, count};
        })
        .to("out", serde::string, serde::int64);
  }
  for (const std::string& name : design.retired) topology.retire(name);
  return topology;
}

class Evolution {
 public:
  explicit Evolution(std::uint32_t seed, std::map<std::string, int>& seen)
      : chance_{seed}, seen_{seen} {}

  void run() {
    for (std::size_t count = 1 + below(3); count > 0; --count) add_tally(design_);
    driver_.emplace(topology_of(design_),
                    TestOptions{.partitions = static_cast<std::int32_t>(1 + below(3)),
                                .wall_time = noon + 10h});
    out_.emplace(driver_->topic("out", serde::string, serde::int64));
    feed();
    for (int round = 0; round < 4; ++round) {
      const Design before = design_;
      Design next = design_;
      const Promise promise = change(next);
      const std::string refusals = start(next);
      if (promise != Promise::nothing) CHECK_MESSAGE(refusals.empty(), refusals);
      feed();
      if (below(2) == 0) continue;
      const Design abandoned = design_;
      const std::string objections = start(before);
      if (promise == Promise::rolls_back) CHECK_MESSAGE(objections.empty(), objections);
      // The next new build has to say so.
      for (const Tally& tally : abandoned.tallies) {
        if (std::ranges::count(design_.tallies, tally.name, &Tally::name) == 0)
          design_.retired.insert(tally.name);
      }
      feed();
    }
  }

 private:
  /// What the manual says of a change.
  enum class Promise : std::uint8_t { nothing, rolls, rolls_back };
  struct Counted {
    std::string input;
    std::vector<std::pair<std::string, Timestamp>> records;
  };

  std::size_t below(std::size_t limit) { return chance_() % limit; }
  std::string new_name() { return "n" + std::to_string(++serial_); }

  void add_tally(Design& design) {
    design.tallies.push_back({++serial_, new_name(), below(2) == 0 ? "in" : "other",
                              below(3) == 0 ? new_name() : "", random_form()});
  }
  Kept random_form() { return below(3) == 0 ? Kept::in_windows : static_cast<Kept>(below(5)); }

  Promise change(Design& design) {
    Tally& tally = design.tallies[below(design.tallies.size())];
    switch (below(10)) {
      case 0: tally.name = new_name(); break;
      case 1: tally.kept = random_form(); break;
      case 2: tally.size += 5s; break;
      case 3: tally.input = tally.input == "in" ? "other" : "in"; break;
      case 4: tally.repartition = below(2) == 0 ? "" : new_name(); break;
      case 5: tally.grace = below(2) == 0 ? 1s : 10min; return Promise::rolls_back;
      case 6: ++tally.stateless_steps; return Promise::rolls_back;
      case 7: add_tally(design); return Promise::rolls_back;
      case 8:
        if (tally.kept == Kept::whole) tally.kept = Kept::once_whole;
        return Promise::rolls;
      default: return drop_last(design);
    }
    return Promise::nothing;
  }

  Promise drop_last(Design& design) {
    if (design.tallies.size() == 1) return Promise::rolls_back;
    const bool says_so = below(2) == 0;
    if (says_so) design.retired.insert(design.tallies.back().name);
    design.tallies.pop_back();
    return says_so ? Promise::rolls : Promise::nothing;
  }

  /// Gives the refusals that it had to cure.
  std::string start(Design next) {
    std::string refusals;
    for (int attempt = 0; attempt < 10; ++attempt) {
      const std::size_t written = records_in_changelogs();
      try {
        driver_->restart(topology_of(next));
        design_ = next;
        ++seen_[attempt == 0 ? "accepted" : "cured"];
        return refusals;
      } catch (const Error& refusal) {
        CHECK(records_in_changelogs() == written);
        CHECK(out_->read().empty());
        refusals.append(refusal.what()).append("\n");
        cure(next, refusal.what());
      }
    }
    FAIL("the cures do not work: ", refusals);
    return refusals;
  }

  std::size_t records_in_changelogs() {
    std::size_t count = 0;
    for (const Tally& tally : design_.tallies)
      count += raw_topic(*driver_, "test-" + tally.name + "-changelog").read().size();
    return count;
  }

  /// Does what the message says of the first store that it names.
  void cure(Design& design, const std::string& message) {
    CAPTURE(message);
    std::smatch found;
    REQUIRE(std::regex_search(message, found, std::regex{"store '(n[0-9]+)'"}));
    const std::string name = found[1];
    const auto tally = std::ranges::find(design.tallies, name, &Tally::name);
    if (tally == design.tallies.end()) REQUIRE(message == Mentions{"retire"});
    design.retired.insert(name);
    const auto running = std::ranges::find(design_.tallies, name, &Tally::name);
    if (tally != design.tallies.end()) {
      REQUIRE((message == Mentions{"a new name"} || message == Mentions{"a higher version"}));
      tally->name = new_name();
      tally->identity = ++serial_;
    } else if (running != design_.tallies.end()) {
      // It was renamed, and is now meant to start empty.
      for (Tally& each : design.tallies) {
        if (each.identity == running->identity) each.identity = ++serial_;
      }
    }
  }

  void feed() {
    std::set<std::string> inputs;
    for (const Tally& tally : design_.tallies) {
      inputs.insert(tally.input);
      model_[tally.identity].input = tally.input;
    }
    for (const std::string& topic : inputs) {
      for (const char* key : {"a", "b", "c", "d", "e", "f", "a"}) write(topic, key, now_ += 1s);
      write(topic, "a", now_ - (below(60) * 1s));
    }
  }

  /// A record that is out of order may be late. Any result must be the model's.
  void write(const std::string& topic, const std::string& key, Timestamp time) {
    text_topic(*driver_, topic).write(key, "", time);
    const Lines results = pairs(*out_);
    std::size_t matched = 0;
    for (auto& [identity, counted] : model_) {
      if (counted.input != topic) continue;
      counted.records.emplace_back(key, time);
      const auto tally = std::ranges::find(design_.tallies, identity, &Tally::identity);
      if (tally == design_.tallies.end()) continue;
      const std::string expected = result_of(*tally, counted);
      const bool is_there = std::ranges::count(results, expected) == 1;
      matched += is_there ? 1 : 0;
      if (!is_there && tally->kept == Kept::in_windows && time < now_) {
        counted.records.pop_back();
        continue;
      }
      REQUIRE_MESSAGE(is_there, expected, " is not in ", results);
    }
    REQUIRE_MESSAGE(matched == results.size(), results);
  }

  static std::string result_of(const Tally& tally, const Counted& counted) {
    const auto label = [&](const std::pair<std::string, Timestamp>& record) {
      if (tally.kept != Kept::in_windows) return record.first;
      const Timestamp start = record.second - (record.second.time_since_epoch() % tally.size);
      return record.first + "@" + std::to_string((start - noon) / 1s);
    };
    const std::string last = label(counted.records.back());
    return std::to_string(tally.identity) + " " + last + "=" +
           std::to_string(std::ranges::count(counted.records, last, label));
  }

  std::mt19937 chance_;
  std::map<std::string, int>& seen_;
  int serial_ = 0;
  Timestamp now_ = noon + 2min;
  Design design_;
  std::optional<TestDriver> driver_;
  std::optional<TestTopic<std::string, std::int64_t>> out_;
  /// A count that has left the build goes on here, so that it is wrong if it comes back.
  std::map<int, Counted> model_;
};

TEST_CASE("a random change gives the model's counts, or is refused with a cure that works") {
  std::map<std::string, int> seen;
  for (std::uint32_t seed = 1; seed <= 300; ++seed) {
    CAPTURE(seed);
    Evolution{seed, seen}.run();
  }
  CHECK(seen["accepted"] > 500);
  CHECK(seen["cured"] > 200);
}

}  // namespace
}  // namespace weir::defaults_test
