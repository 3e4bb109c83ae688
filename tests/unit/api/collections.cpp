#include "support.hpp"

namespace weir::api_test {
namespace {

using Books = MapStore<std::string, std::int64_t, std::string>;
using Keeper = Step<Books>;

/// Puts each record's value under that number, and clears the map for "clear".
Store<Books> keep_books(Topology& topology, StoreOptions options = {},
                        std::function<void(Keeper&)> init = {}) {
  auto books =
      topology.map_store("books", serde::string, serde::int64, serde::string, std::move(options));
  const auto process = [](Keeper& step, const Text& record) {
    auto book = step.store().at(record.key());
    record.value() == "clear" ? book.clear() : book.put(std::stoll(record.value()), "v");
  };
  const auto node = topology.processor<Keeper>("keep", text_source(topology),
                                               Keeper::Script{std::move(init), process}, books);
  text_sink(topology, node.output());
  topology.discard(node.output(&Keeper::other));
  return books;
}

}  // namespace

TEST_SUITE_BEGIN("collections");

TEST_CASE("a map whose subkeys have a plain serde of numbers is in order of their values") {
  Topology topology;
  const auto books = keep_books(topology);
  TestDriver driver{topology};
  for (const char* price : {"5", "-7", "300", "0"}) text_topic(driver, "in").write("k", price);
  driver.restart();
  CHECK(entries(driver.store(books).at("k").all()) == Lines{"-7=v", "0=v", "5=v", "300=v"});
  CHECK(entries(driver.store(books).keys()) == Lines{"k=4"});
}

TEST_CASE("each element has its own time to live, and the size follows") {
  for (const bool listens : {false, true}) {
    CAPTURE(listens);
    Topology topology;
    const auto books = keep_books(topology, {.time_to_live = 10s}, [listens](Keeper& step) {
      if (!listens) return;
      step.store().on_expiry([&step](const std::string& key, std::int64_t price, const std::string&,
                                     Timestamp) { step.out.forward(key, show(price)); });
    });
    TestDriver driver{topology, {.commit_each_record = false}};
    auto in = text_topic(driver, "in");
    for (int price = 0; price < 100; ++price) in.write("cleared", show(price), at(0));
    in.write("cleared", "clear", at(0));
    in.write("k", "1", at(0));
    in.write("k", "2", at(1000));
    in.write("k", "1", at(2000));
    in.write("cleared", "3", at(3000));
    in.write("other", "0", at(11'000));
    CHECK(entries(driver.store(books).keys()) == Lines{"cleared=1", "k=1", "other=1"});
    driver.restart();
    CHECK(entries(driver.store(books).at("k").all()) == Lines{"1=v"});
    in.write("other", "0", at(13'000));
    CHECK(entries(driver.store(books).keys()) == Lines{"other=1"});
    CHECK(timed(text_topic(driver, "out")) ==
          (listens ? Lines{"k=2@11000", "k=1@12000", "cleared=3@13000"} : Lines{}));
  }
}

TEST_CASE("a scan ends when its collection is cleared") {
  for (const int size : {3, 300}) {
    Topology topology;
    keep_books(topology, {}, [size](Keeper& step) {
      auto book = step.store().at("k");
      for (int price = 0; price < size; ++price) book.put(price, "");
      int seen = 0;
      for (auto range = book.all(); range.begin() != range.end(); ++range.begin(), ++seen)
        book.clear();
      CHECK(seen == 1);
    });
    const TestDriver driver{topology};
  }
}

TEST_CASE("a build that changes a collection's kind or its subkeys is refused") {
  Topology before;
  keep_books(before);
  TestDriver driver{before};
  text_topic(driver, "in").write("k", "1");
  const auto refusal_of = [&](auto declare) {
    Topology after;
    [&]<class Handle>(const Store<Handle>& store) {
      after.processor<Step<Handle>>("keep", text_source(after), typename Step<Handle>::Script{},
                                    store);
    }(declare(after));
    return error_of<Error>([&] { driver.restart(after); });
  };
  CHECK(refusal_of([](Topology& after) {
          return after.list_store("books", serde::string, serde::string);
        }) == Mentions{"books", "list"});
  CHECK(refusal_of([](Topology& after) {
          return after.map_store("books", serde::string, serde::float64, serde::string);
        }) == Mentions{"books", "subkey"});
}

TEST_CASE("a traced key shows its elements") {
  Topology topology;
  keep_books(topology);
  std::string log;
  TestDriver driver{topology,
                    {.settings = {{"trace.key", "k"}}, .handlers = log_to(log, LogLevel::info)}};
  text_topic(driver, "in").write("k", "-5");
  text_topic(driver, "in").write("k", "clear");
  CHECK(log == Mentions{"holds k[-5] = v", "erased k[-5]"});
}

TEST_SUITE_END();

}  // namespace weir::api_test
