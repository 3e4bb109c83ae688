// Runs scripts from standard input through the test driver:
//
//     case FAMILY/KIND SEED SIZE STEP GRACE
//     write TOPIC KEY VALUE TIME      (a key or value may be "null")
//     wait MILLISECONDS
//     restart                         (Java's runner ignores this)
//     end
//
// It prints the first line, and after each of the others its output and then "-". Each record is
// written with a header that names it, and output shows its headers last.

#include <iostream>
#include <map>
#include <sstream>

#include "topologies.hpp"
#include "weir/test_driver.hpp"

namespace weir::conformance {
namespace {

template <class T>
T take(std::istream& words) {
  T word{};
  words >> word;
  return word;
}

Duration take_span(std::istream& words) { return Duration{take<std::int64_t>(words)}; }

Text take_text(std::istream& words) {
  auto word = take<std::string>(words);
  return word == "null" ? std::nullopt : Text{std::move(word)};
}

Topology build(std::istream& words) {
  take<std::string>(words);
  const auto name = take<std::string>(words);
  take<std::string>(words);
  const Case given{name.substr(0, name.find('/')), name.substr(name.find('/') + 1),
                   take_span(words), take_span(words), take_span(words)};
  const std::map<std::string, void (*)(Topology&, const Case&)> families{
      {"stateless", add_stateless}, {"punctuate", add_punctuation}, {"aggregate", add_aggregate},
      {"cogroup", add_cogroup},     {"table", add_table},           {"join", add_join}};
  Topology topology;
  (families.contains(given.family) ? families.at(given.family) : add_windowed)(topology, given);
  return topology;
}

void obey(TestDriver& driver, std::istream& words) {
  const auto command = take<std::string>(words);
  if (command == "wait") driver.advance(take_span(words));
  if (command == "restart") driver.restart();
  if (command != "write") return;
  auto topic = driver.topic(take<std::string>(words), text_serde, text_serde);
  TestRecord<Text, Text> record{take_text(words), take_text(words), Timestamp{take_span(words)}};
  record.headers = {{"from", show(record.value) + "@" + show(record.time)}};
  topic.write(record);
}

void run_script(const std::string& heading) {
  std::cout << heading << '\n';
  std::istringstream title{heading};
  // Half of the runs keep their writes in the cache, and half read them back from storage.
  TestDriver driver{
      build(title),
      {.commit_each_record = heading.size() % 2 == 0, .settings = {{"log.level", "error"}}}};
  auto output = driver.topic("out", serde::string, serde::string);
  for (std::string line; std::getline(std::cin, line) && line != "end"; std::cout << "-\n") {
    std::istringstream words{line};
    obey(driver, words);
    for (const auto& record : output.read()) {
      std::cout << record.key << ' ' << record.value << ' ' << show(record.time);
      for (const Header& header : record.headers) std::cout << ' ' << show(header.value);
      std::cout << '\n';
    }
  }
}

}  // namespace
}  // namespace weir::conformance

int main() try {
  for (std::string heading; std::getline(std::cin, heading);)
    weir::conformance::run_script(heading);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
