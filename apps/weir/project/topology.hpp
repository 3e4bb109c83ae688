#pragma once

#include <cstdint>
#include <string>

#include "weir/weir.hpp"

/// Forwards how many records each key has had so far.
class CountEvents : public weir::Processor<std::string, std::string> {
 public:
  using Counts = weir::KeyValueStore<std::string, std::int64_t>;

  weir::Output<std::string, std::int64_t> out;

  explicit CountEvents(Counts counts) : counts_{counts} {}

  void process(const Record& record) override {
    const std::int64_t count = counts_.get(record.key()).value_or(0) + 1;
    counts_.put(record.key(), count);
    out.forward(record.key(), count);
  }

 private:
  Counts counts_;
};

inline weir::Topology make_topology() {
  namespace serde = weir::serde;
  weir::Topology topology;
  auto events = topology.source("events", serde::string, serde::string);
  auto store = topology.key_value_store("counts", serde::string, serde::int64);
  auto counts = topology.processor<CountEvents>("count", events, store).output();
  topology.sink("event-counts", counts, serde::string, serde::int64);
  return topology;
}
