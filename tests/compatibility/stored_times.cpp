// Keeps times in stores, in the Avro and JSON forms that 1.1.0 converted in other ways. Each record
// of "in" adds to its key's entries, which are then written to "out". 1.1.0 wrote stored-times-1.

#include "weir/avro.hpp"
#include "weir/json.hpp"
#include "weir/weir.hpp"

namespace {

using namespace std::chrono;
using namespace weir;
using Text = std::string;

struct Times {
  Timestamp fine;
  Timestamp local;
  Timestamp usual;
  std::int64_t of_day = 0;

  static auto fields() {
    return weir::fields("fine", since_epoch<milliseconds>(&Times::fine), "local",
                        since_epoch<seconds>(&Times::local), "usual", &Times::usual, "of_day",
                        &Times::of_day);
  }
};

struct Spent {
  milliseconds total{0};
  Timestamp last;
  static auto fields() { return weir::fields("total", &Spent::total, "last", &Spent::last); }
};

constexpr const char* times_schema = R"({"type": "record", "name": "Times", "fields": [
    {"name": "fine", "type": {"type": "long", "logicalType": "timestamp-nanos"}},
    {"name": "local", "type": {"type": "long", "logicalType": "local-timestamp-micros"}},
    {"name": "usual", "type": {"type": "long", "logicalType": "timestamp-micros"}},
    {"name": "of_day", "type": {"type": "long", "logicalType": "time-micros"}}]})";

constexpr const char* spent_schema = R"({"type": "record", "name": "Spent", "fields": [
    {"name": "total", "type": {"type": "long", "logicalType": "time-micros"}},
    {"name": "last", "type": {"type": "long", "logicalType": "timestamp-millis"}}]})";

Text show(Timestamp time) { return std::to_string(time.time_since_epoch().count()) + " "; }

class Keep final : public Processor<Text, Text> {
 public:
  Output<Text, Text> out;

  Keep(KeyValueStore<Text, Times> firsts, KeyValueStore<Text, Spent> avro,
       KeyValueStore<Text, Spent> json)
      : firsts_{firsts}, avro_{avro}, json_{json} {}

  void process(const Record& record) override {
    const Timestamp now = floor<seconds>(record.time());
    if (!firsts_.contains(record.key())) firsts_.put(record.key(), {now, now, now, 7000});
    const Times first = firsts_.get(record.key()).value();
    out.forward("first " + record.key(), show(first.fine) + show(first.local) + show(first.usual) +
                                             std::to_string(first.of_day));
    add("avro ", avro_, record);
    add("json ", json_, record);
  }

 private:
  void add(const Text& label, KeyValueStore<Text, Spent> store, const Record& record) {
    store.update(record.key(), [&](Spent& spent) {
      out.forward(label + record.key(), show(spent.last) + std::to_string(spent.total.count()));
      spent = {spent.total + 1500ms, record.time()};
    });
  }

  KeyValueStore<Text, Times> firsts_;
  KeyValueStore<Text, Spent> avro_;
  KeyValueStore<Text, Spent> json_;
};

Topology build() {
  Topology topology;
  const auto kept = topology.processor<Keep>(
      "keep", topology.source("in", serde::string, serde::string),
      topology.key_value_store("firsts", serde::string, serde::avro<Times>(times_schema)),
      topology.key_value_store("avro", serde::string, serde::avro<Spent>(spent_schema)),
      topology.key_value_store("json", serde::string, serde::json<Spent>()));
  topology.sink("out", kept.output(), serde::string, serde::string);
  return topology;
}

}  // namespace

int main(int argc, char** argv) { return weir::run_main(build, argc, argv); }
