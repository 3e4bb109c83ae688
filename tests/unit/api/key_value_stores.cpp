#include "support.hpp"

namespace weir::api_test {
namespace {

using Counts = KeyValueStore<std::string, std::int64_t>;

Store<Counts> declare_counts(Topology& topology) {
  return topology.key_value_store("counts", serde::string, serde::int64);
}

void fill(TextStore& store, const Lines& keys) {
  for (const auto& key : keys) store.put(key, "");
}

template <class Range>
Lines keys(Range range) {
  Lines lines;
  for (const auto& entry : range) lines.push_back(show(entry.key()));
  return lines;
}

/// Loses all but the first three letters.
struct Truncating {
  using Value = std::string;
  static void encode(const std::string& value, std::string& out) { out.append(value, 0, 3); }
  static void decode(std::string_view bytes, std::string& value) { value = bytes; }
};

/// A store type of a user's own: a set of members for each group.
class Groups {
 public:
  explicit Groups(ByteStore bytes) : bytes_{bytes} {}

  void add(const std::string& group, const std::string& member) {
    bytes_.put(group + "/" + member, "");
  }
  [[nodiscard]] Lines members(const std::string& group) const {
    return keys(bytes_.prefix(group + "/"));
  }

 private:
  ByteStore bytes_;
};

TEST_SUITE_BEGIN("key-value stores");

TEST_CASE("what is put can be read, replaced and erased") {
  for (const bool in_memory : {false, true}) {
    StoreRig<TextStore> rig{declare_text_store({.in_memory = in_memory})};
    rig.call(1, [](TextStore& store) {
      CHECK(store.get("a") == Bytes{});
      store.put("a", "1");
      store.put("", "");
      CHECK(store.get("a") == Bytes{"1"});
    });
    rig.call(2, [](TextStore& store) {
      store.put("a", "2");
      CHECK(store.get("a") == Bytes{"2"});
      CHECK(store.get("") == Bytes{""});
      CHECK(store.erase("a"));
      CHECK_FALSE(store.erase("a"));
      CHECK_FALSE(store.contains("a"));
    });
    rig.driver().restart();
    CHECK(entries(rig.store().all()) == Lines{"="});
  }
}

TEST_CASE("update starts from a default value, also after an erase") {
  StoreRig<Counts> rig{declare_counts};
  const auto add = [](std::int64_t& count) { count += 5; };
  rig.call(1, [&](Counts& store) {
    store.update("kept", add);
    store.update("erased", add);
  });
  rig.driver().restart();
  rig.call(2, [&](Counts& store) {
    store.update("kept", add);
    store.erase("erased");
    store.update("erased", add);
  });
  CHECK(entries(rig.store().all()) == Lines{"erased=5", "kept=10"});
}

TEST_CASE("an entry has the time of the call that wrote it, unless it is given one") {
  StoreRig<Counts> rig{declare_counts};
  rig.call(50, [](Counts& store) {
    store.put("given", 1, at(7));
    store.update("updated", [](std::int64_t&, Update& update) {
      CHECK_FALSE(update.previous_time.has_value());
      CHECK(millis(update.time) == 50);
    });
  });
  rig.call(20, [](Counts& store) {
    store.put("default", 2);
    store.update("updated", [](std::int64_t& count, Update& update) {
      CHECK(update.previous_time == at(50));
      CHECK(millis(update.time) == 20);
      count = 3;
      update.time = at(60);
    });
  });
  rig.driver().restart();
  CHECK(rig.store().get_stamped("given") == Stamped<std::int64_t>{1, at(7)});
  CHECK(rig.store().get_stamped("default") == Stamped<std::int64_t>{2, at(20)});
  CHECK(rig.store().get_stamped("updated") == Stamped<std::int64_t>{3, at(60)});
  Lines times;
  for (const auto& entry : rig.store().all()) times.push_back(show(entry.time()));
  CHECK(times == Lines{"20", "7", "60"});
  CHECK_THROWS_AS(rig.call(1, [](Counts& store) { store.put("k", 1, at(-5)); }), RecordError);
}

TEST_CASE("scans are in byte order, over committed and new entries alike") {
  StoreRig<TextStore> rig{declare_text_store()};
  rig.call(1, [](TextStore& store) { fill(store, {"b", "\xff", "ab", "erased", "a\xff"}); });
  rig.call(2, [](TextStore& store) {
    fill(store, {"c", "", "a", "b\0"s, "\xff\xff"});
    store.erase("erased");
    CHECK(keys(store.all()) == Lines{"", "a", "ab", "a\xff", "b", "b\0"s, "c", "\xff", "\xff\xff"});
    CHECK(keys(store.all(ScanOrder::descending)) ==
          Lines{"\xff\xff", "\xff", "c", "b\0"s, "b", "a\xff", "ab", "a", ""});

    CHECK(keys(store.range("ab", "b")) == Lines{"ab", "a\xff", "b"});
    CHECK(keys(store.range("ab", "b", ScanOrder::descending)) == Lines{"b", "a\xff", "ab"});
    CHECK(keys(store.range("c", "c")) == Lines{"c"});
    CHECK(keys(store.range("d", "z")) == Lines{});
    CHECK(keys(store.range("c", "a")) == Lines{});
    CHECK(keys(store.range("c", "a", ScanOrder::descending)) == Lines{});

    CHECK(keys(store.prefix("a")) == Lines{"a", "ab", "a\xff"});
    CHECK(keys(store.prefix("a", ScanOrder::descending)) == Lines{"a\xff", "ab", "a"});
    CHECK(keys(store.prefix("a\xff")) == Lines{"a\xff"});
    CHECK(keys(store.prefix("\xff", ScanOrder::descending)) == Lines{"\xff\xff", "\xff"});
    CHECK(keys(store.prefix("")) == keys(store.all()));
  });
}

TEST_CASE("typed keys are ordered by their bytes, so negative numbers come last") {
  using ByNumber = KeyValueStore<std::int64_t, std::string>;
  StoreRig<ByNumber> rig{[](Topology& topology) {
    return topology.key_value_store("numbers", serde::int64, serde::string);
  }};
  rig.call(1, [](ByNumber& store) {
    for (const std::int64_t key : {256, -1, 2, 10}) store.put(key, "");
  });
  CHECK(keys(rig.store().all()) == Lines{"2", "10", "256", "-1"});
  CHECK(keys(rig.store().range(3, 256)) == Lines{"10", "256"});
}

TEST_CASE("a scan keeps its entry through writes, and goes on after its key") {
  StoreRig<TextStore> rig{declare_text_store()};
  rig.call(1, [](TextStore& store) {
    for (const std::string key : {"b", "d", "f", "h"}) store.put(key, "old");
  });
  rig.call(2, [](TextStore& store) {
    Lines seen;
    for (const auto& entry : store.all()) {
      if (entry.key() == "b") {
        store.put("a", "behind");
        store.put("c", "ahead");
        store.erase("d");
        store.put("f", "new");
      }
      store.erase(entry.key());
      seen.push_back(entry.key() + "=" + entry.value());
    }
    CHECK(seen == Lines{"b=old", "c=ahead", "f=new", "h=old"});
  });
  CHECK(entries(rig.store().all()) == Lines{"a=behind"});
}

TEST_CASE("a scan may rewrite each entry that it visits, in either order") {
  StoreRig<Counts> rig{declare_counts};
  rig.call(1, [](Counts& store) {
    store.put("a", 1);
    store.put("b", 2);
    for (const ScanOrder order : {ScanOrder::ascending, ScanOrder::descending}) {
      for (const auto& [key, count] : store.all(order)) store.put(key, count * 10);
    }
    for (const auto& [key, count] : store.changed()) store.put(key, count + 1);
  });
  CHECK(entries(rig.store().all()) == Lines{"a=101", "b=201"});
}

TEST_CASE("an entry expires when stream time is its time to live past its own time") {
  StoreRig<TextStore> rig{declare_text_store({.time_to_live = 100ms})};
  rig.call(0, [](TextStore& store) { fill(store, {"left", "renewed", "updated"}); });
  rig.call(50, [](TextStore& store) { store.put("renewed", "r"); });
  rig.driver().advance(24h);
  rig.call(99, [](TextStore& store) { CHECK(store.contains("left")); });
  rig.call(100, [](TextStore& store) {
    CHECK(store.get("left") == Bytes{});
    CHECK(keys(store.all()) == Lines{"renewed"});
    store.update("updated", [](std::string&, Update& update) {
      CHECK_FALSE(update.previous_time.has_value());
    });
  });
  rig.driver().restart();
  CHECK(keys(rig.store().all()) == Lines{"renewed", "updated"});
  rig.call(150);
  CHECK(keys(rig.store().all()) == Lines{"updated"});
}

TEST_CASE("a changelog has the bare key and value, the entry's time and the task's partition") {
  const auto process = [](Step<Counts>& step, const Text& record) {
    if (record.value() == "erase") {
      step.store().erase(record.key());
    } else {
      step.store().put(record.key(), 258, at(7));
    }
  };
  StoreRig<Counts> rig{declare_counts,
                       {.process = process},
                       {.partitions = 4, .settings = {{"application.id", "app"}}}};
  rig.in().write({"abc", "put", at(10), {{"h", "1"}}, 1});
  CHECK(rig.store(1).contains("abc"));
  CHECK_FALSE(rig.store(3).contains("abc"));
  rig.in().write({"abc", "erase", at(11), {{"h", "1"}}, 1});

  const std::vector<TestRecord<Bytes, Bytes>> expected{
      {"abc", "\0\0\0\0\0\0\x01\x02"s, at(7), {}, 1}, {"abc", std::nullopt, at(11), {}, 1}};
  CHECK(raw_topic(rig.driver(), "app-counts-changelog").read() == expected);
}

TEST_CASE("the last of put, erase and put is restored, and no tombstone reaches the decoder") {
  // This value serde throws on null and on empty bytes.
  StoreRig<Counts> rig{declare_counts};
  rig.call(1, [](Counts& store) {
    store.put("back", 1);
    store.put("gone", 1);
  });
  rig.call(2, [](Counts& store) {
    store.erase("back");
    store.erase("gone");
  });
  rig.call(3, [](Counts& store) { store.put("back", 3); });
  REQUIRE(raw_topic(rig.driver(), "test-counts-changelog").read().size() == 5);

  rig.driver().restart();
  CHECK(entries(rig.store().all()) == Lines{"back=3"});
  CHECK_FALSE(rig.store().get("gone").has_value());
}

TEST_CASE("a store is restored before init") {
  Lines at_init;
  StoreRig<TextStore> rig{
      declare_text_store(),
      {.init = [&](Stateful& step) { at_init.push_back(show(step.store().get("k"))); }},
      {.commit_each_record = false}};
  rig.call(1, [](TextStore& store) { store.put("k", "v"); });
  rig.driver().restart();
  CHECK(at_init == Lines{"(null)", "v"});
}

TEST_CASE("an unlogged store is empty after a restart") {
  StoreRig<TextStore> rig{declare_text_store({.logged = false})};
  rig.call(1, [](TextStore& store) { store.put("k", "v"); });
  CHECK(entries(rig.store().all()) == Lines{"k=v"});
  rig.driver().restart();
  CHECK(entries(rig.store().all()) == Lines{});
}

TEST_CASE("the driver shows up a serde that loses something, even before a commit") {
  StoreRig<TextStore> rig{[](Topology& topology) {
    return topology.key_value_store("lossy", serde::string, Truncating{});
  }};
  rig.call(1, [](TextStore& store) {
    store.put("got", "abcdef");
    CHECK(store.get("got") == Bytes{"abc"});
    store.put("scanned", "abcdef");
    CHECK(entries(store.prefix("s")) == Lines{"scanned=abc"});
    store.put("updated", "abcdef");
    store.update("updated", [](std::string& value) { CHECK(value == "abc"); });
  });
}

TEST_CASE("processors that share a store see each other's writes, whatever their sources") {
  const Stateful::Script write{.process = [](Stateful& step, const Text& record) {
    step.store().put(record.key(), record.value());
  }};
  const Stateful::Script read{.process = [](Stateful& step, const Text& record) {
    step.out.forward(record.key(), show(step.store().get(record.key())));
  }};
  Topology topology;
  const auto store = text_store(topology);
  topology.processor<Stateful>("write", text_source(topology, "updates"), write, store);
  text_sink(topology,
            topology.processor<Stateful>("read", text_source(topology), read, store).output());
  Rig rig{topology, {.partitions = 3, .commit_each_record = false}};

  text_topic(rig.driver, "updates").write("k", "v");
  rig.in.write("k", "");
  CHECK(pairs(rig.out) == Lines{"k=v"});
}

TEST_CASE("a store type of one's own is built on the byte store") {
  StoreRig<Groups> rig{
      [](Topology& topology) { return topology.byte_store("groups").as<Groups>(); }};
  rig.call(1, [](Groups& groups) {
    groups.add("a", "y");
    groups.add("ab", "z");
    groups.add("a", "x");
  });
  rig.driver().restart();
  CHECK(rig.store().members("a") == Lines{"a/x", "a/y"});
}

TEST_CASE("every task reads all partitions of a global store") {
  using Table = ReadOnlyStore<std::string, std::string>;
  StoreRig<Table> rig{[](Topology& topology) {
                        return topology.global_store("table", "feed", serde::string, serde::string);
                      },
                      {.process =
                           [](Step<Table>& step, const Text& record) {
                             step.out.forward(record.key(), show(step.store().get(record.key())));
                           }},
                      {.partitions = 3}};
  auto feed = raw_topic(rig.driver(), "feed");
  feed.write({.key = "a", .value = "1", .partition = 0});
  feed.write({.key = "b", .value = "2", .partition = 1});
  feed.write({.key = std::nullopt, .value = "3", .partition = 2});
  rig.in().write({.key = "a", .partition = 2});
  rig.in().write({.key = "b", .partition = 2});
  CHECK(rig.driver().dropped("null key") == 1);

  feed.write({.key = "a", .value = std::nullopt, .partition = 0});
  feed.write({.key = "b", .value = "", .partition = 1});
  rig.in().write({.key = "a", .partition = 2});
  rig.in().write({.key = "b", .partition = 2});
  CHECK(pairs(rig.out()) == Lines{"a=1", "b=2", "a=(null)", "b="});
  rig.driver().restart();
  CHECK(entries(rig.store().all()) == Lines{"b="});
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
