#pragma once

#include <map>

#include "../api/support.hpp"
#include "weir/fluent.hpp"
#include "weir/json.hpp"

namespace weir::defaults_test {

using namespace api_test;
using Words = Stream<std::string, std::string>;

inline constexpr Timestamp noon = std::chrono::sys_days{2026y / 3 / 2} + 12h;

inline Words words(Topology& topology, const std::string& topic = "in") {
  return stream(topology, topic, serde::string, serde::string);
}

inline Topology built(const std::function<void(Topology&)>& wire) {
  Topology topology;
  wire(topology);
  return topology;
}

/// What a table's topic holds in the end.
template <class S>
auto rows_in(TestDriver& driver, const S& serde, const std::string& topic = "out") {
  std::map<std::string, typename S::Value> rows;
  for (const auto& row : driver.topic(topic, serde::string, serde::nullable(serde)).read())
    row.value ? void(rows[row.key] = *row.value) : void(rows.erase(row.key));
  return rows;
}

inline Topology counted_as(const std::string& name) {
  return built([&](Topology& topology) {
    words(topology).group_by_key().count(name).to("out", serde::string, serde::int64);
  });
}

inline constexpr auto with_row = [](const std::string& value, const std::string* row) {
  return value + "+" + (row != nullptr ? *row : "none");
};

struct User {
  std::string name;
  static auto fields() { return weir::fields("name", &User::name); }
};

struct TenantsUser {
  std::string name;
  std::string tenant = "main";
  static auto fields() {
    return weir::fields("name", &TenantsUser::name, "tenant", defaulted(&TenantsUser::tenant));
  }
};

/// Counts each key's records in a store of any types.
template <class StoredKey, class Total>
class AddOne final : public Processor<std::string, std::string> {
 public:
  Output<std::string, std::int64_t> out;

  explicit AddOne(KeyValueStore<StoredKey, Total> totals) : totals_{totals} {}

  void process(const Record& record) override {
    totals_.update(StoredKey{record.key()}, [&](Total& total) {
      out.forward(record.key(), static_cast<std::int64_t>(total += 1));
    });
  }

 private:
  KeyValueStore<StoredKey, Total> totals_;
};

template <class KS, class VS>
Stream<std::string, std::int64_t> add_up(Topology& topology, const Words& input,
                                         const std::string& name, const KS& key, const VS& total) {
  return input.process_values<AddOne<typename KS::Value, typename VS::Value>>(
      name + "-adder", topology.key_value_store(name, key, total));
}

inline auto once_whole() {
  return serde::upgraded(2, serde::float64, serde::int64,
                         [](std::int64_t count) { return static_cast<double>(count); });
}

/// The keys are "<key>@<the window's start, in seconds after noon>".
template <class Windows>
Stream<std::string, std::optional<std::int64_t>> count_in(const Words& input,
                                                          const std::string& name,
                                                          const Windows& windows) {
  return input.group_by_key().windowed_by(windows).count(name).to_stream().select_key(
      [](const Windowed<std::string>& key, const auto&) {
        return key.key + "@" + std::to_string((key.window.start - noon) / 1s);
      });
}

}  // namespace weir::defaults_test
