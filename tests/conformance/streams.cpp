#include <memory>
#include <vector>

#include "topologies.hpp"

namespace weir::conformance {
namespace {

std::vector<std::string> letters(const Text& /*key*/, const Text& text) {
  std::vector<std::string> letters;
  for (const char letter : text.value_or("")) letters.emplace_back(1, letter);
  return letters;
}

auto letters_as_keys(const Text& key, const Text& value) {
  std::vector<std::pair<std::string, Text>> pairs;
  for (const std::string& letter : letters(key, value)) pairs.emplace_back(letter, key);
  return pairs;
}

void add_branches(const TextStream& in) {
  const auto [first, second, rest] =
      in.branch([](const Text&, const Text& value) { return is_low(value); },
                [](const Text& key, const Text&) { return is_low(key); });
  const auto label = [](const TextStream& branch, const std::string& name) {
    return branch.map_values([name](const Text&, const Text& value) { return both(name, value); });
  };
  write(label(first, "first").merge(label(second, "second")).merge(label(rest, "rest")));
}

void add_peeks(const TextStream& in) {
  const auto seen = std::make_shared<std::string>();
  in.for_each([seen](const Text& key, const Text&) { *seen += show(key); });
  write(in.peek([seen](const Text&, const Text& value) {
            *seen += show(value);
          }).map_values([seen](const Text&, const Text&) { return *seen; }));
}

/// Passes records on, and at each punctuation tells how many it has seen. It stops after twelve.
class Punctuating final : public Processor<Text, Text> {
 public:
  Output<Text, Text> out;

  explicit Punctuating(Case given) : case_{std::move(given)} {}

  void init(Context& context) override {
    const Clock clock = case_.kind.starts_with("wall") ? Clock::wall : Clock::stream;
    schedule_ = case_.kind.ends_with("aligned")
                    ? context.schedule(Timestamp{case_.grace}, case_.size, clock)
                    : context.schedule(case_.size, clock);
  }

  void process(const Record& record) override {
    ++seen_;
    out.forward(record.key(), record.value());
  }

  void punctuate(const Tick& tick) override {
    out.forward("tick", show(seen_) + "@" + show(tick.time));
    if (++calls_ == 12) schedule_.cancel();
  }

 private:
  Case case_;
  Schedule schedule_;
  std::int64_t seen_ = 0;
  int calls_ = 0;
};

/// Gathers the values under their first letters.
class Gather final : public Processor<Text, Text> {
 public:
  explicit Gather(KeyValueStore<std::string, std::string> rows) : rows_{rows} {}

  void process(const Record& record) override {
    if (!record.value()) return;
    rows_.update(show(head(record.value())),
                 [&](std::string& row) { row += show(record.value()); });
  }

 private:
  KeyValueStore<std::string, std::string> rows_;
};

}  // namespace

void add_stateless(Topology& topology, const Case& given) {
  const std::string& kind = given.kind;
  if (kind == "pattern")
    return write(stream(topology, TopicPattern{"left|ri.*"}, text_serde, text_serde));
  const TextStream in = left(topology);
  const auto has_low_value = [](const Text&, const Text& value) { return is_low(value); };
  const auto swap = [](const Text& key, const Text& value) { return std::pair{value, key}; };
  if (kind == "filter") write(in.filter(has_low_value));
  if (kind == "filter-not") write(in.filter_not(has_low_value));
  if (kind == "map") write(in.map(swap));
  if (kind == "map-values") write(in.map_values(both));
  if (kind == "flat-map") write(in.flat_map(letters_as_keys));
  if (kind == "flat-map-values") write(in.flat_map_values(letters));
  if (kind == "select-key") write(in.select_key([](const Text&, const Text& v) { return v; }));
  if (kind == "merge") write(in.merge(right(topology)));
  if (kind == "branch") add_branches(in);
  if (kind == "peek") add_peeks(in);
}

void add_punctuation(Topology& topology, const Case& given) {
  write(left(topology).process<Punctuating>("punctuating", given));
}

void add_join(Topology& topology, const Case& given) {
  const std::string& kind = given.kind;
  const TextStream in = left(topology);
  const JoinWindow window{given.size, given.step, given.grace};
  const auto global = [&] {
    return global_table(topology, "rows", "right", serde::string, serde::string);
  };
  if (kind == "inner") write(in.join("pairs", right(topology), window, both));
  if (kind == "left") write(in.left_join("pairs", right(topology), window, both));
  if (kind == "outer") write(in.outer_join("pairs", right(topology), window, both));
  if (kind == "table-inner") write(in.join("pairs", rows(topology, "right"), both));
  if (kind == "table-left") write(in.left_join("pairs", rows(topology, "right"), both));
  if (kind == "table-rekeyed") {
    write(in.select_key(head_of_value).join("pairs", rows(topology, "right"), both));
  }
  if (kind == "versioned-inner")
    write(in.join("pairs", versions(topology, "right", given.size + given.grace), both));
  if (kind == "versioned-left")
    write(in.left_join("pairs", versions(topology, "right", given.size + given.grace), both));
  if (kind.starts_with("grace")) {
    const auto table = versions(topology, "right", std::chrono::hours{1});
    const auto keyed = in.filter([](const Text& key, const Text&) { return key.has_value(); });
    write(kind == "grace-inner" ? keyed.join("pairs", table, given.grace, both)
                                : keyed.left_join("pairs", table, given.grace, both));
  }
  if (kind == "global-inner") write(in.join(global(), foreign_key, both));
  if (kind == "global-fed") {
    write(in.left_join(topology.global_store<Gather>("rows", "right", text_serde, text_serde,
                                                     serde::string, serde::string),
                       foreign_key, both));
  }
  if (kind == "global-left") write(in.left_join(global(), foreign_key, both));
}

}  // namespace weir::conformance
