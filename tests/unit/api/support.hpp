#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/test_driver.hpp"
#include "weir/weir.hpp"

// Results are compared as lines of text, so that a failure shows what differed.

namespace weir::api_test {

using namespace std::chrono_literals;
using namespace std::string_literals;

using Lines = std::vector<std::string>;
using Text = Record<std::string, std::string>;
using TextFlow = Flow<std::string, std::string>;
using TextTopic = TestTopic<std::string, std::string>;
using TextStore = KeyValueStore<std::string, std::string>;
using Bytes = std::optional<std::string>;

constexpr Timestamp at(std::int64_t milliseconds) { return Timestamp{Duration{milliseconds}}; }
constexpr std::int64_t millis(Timestamp time) { return time.time_since_epoch().count(); }

inline std::string show(const std::string& text) { return text; }
inline std::string show(std::int64_t number) { return std::to_string(number); }
inline std::string show(Timestamp time) { return show(millis(time)); }
inline std::string show(const Bytes& bytes) { return bytes.value_or("(null)"); }
inline std::string show(const Windowed<std::string>& key) {
  return key.key + "[" + show(key.window.start) + "," + show(key.window.end) + "]";
}

inline std::string hex(const Bytes& bytes) {
  if (!bytes) return "(null)";
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const char byte : *bytes) {
    text += digits[static_cast<unsigned char>(byte) / 16U];
    text += digits[static_cast<unsigned char>(byte) % 16U];
  }
  return text;
}

/// The topic's new records as "key=value".
template <class Topic>
Lines pairs(Topic&& topic) {
  Lines lines;
  for (const auto& record : std::forward<Topic>(topic).read()) {
    lines.push_back(show(record.key) + "=" + show(record.value));
  }
  return lines;
}

/// The topic's new records as "key=value@time".
template <class Topic>
Lines timed(Topic&& topic) {
  Lines lines;
  for (const auto& record : std::forward<Topic>(topic).read()) {
    lines.push_back(show(record.key) + "=" + show(record.value) + "@" +
                    show(record.time.value_or(no_time)));
  }
  return lines;
}

/// A store's scan as "key=value".
template <class Range>
Lines entries(Range range) {
  Lines lines;
  for (const auto& [key, value] : range) lines.push_back(show(key) + "=" + show(value));
  return lines;
}

inline Lines sorted(Lines lines) {
  std::ranges::sort(lines);
  return lines;
}

inline Bytes header(const Headers& headers, const std::string& name) {
  const auto found = std::ranges::find(headers, name, &Header::name);
  return found == headers.end() ? Bytes{} : found->value;
}

/// Every stage has that policy, and dead letters go to "dead".
inline TestOptions under_policy(const std::string& policy, bool commit_each_record = true) {
  TestOptions options{.commit_each_record = commit_each_record};
  for (const std::string stage : {"deserialization", "processing", "production"}) {
    options.settings.set(stage + ".exception.handler", policy);
  }
  if (policy == "dead_letter") options.settings.set("errors.dead.letter.queue.topic.name", "dead");
  return options;
}

/// Equal to any text that holds all of these facts, whatever its wording.
struct Mentions {
  Mentions(std::initializer_list<std::string> all) : facts{all} {}

  friend bool operator==(const std::string& text, const Mentions& mentions) {
    return std::ranges::all_of(mentions.facts, [&](const std::string& fact) {
      return text.find(fact) != std::string::npos;
    });
  }

  Lines facts;
};

/// The message of the `Exception` that `action` must throw.
template <class Exception>
std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  FAIL_CHECK("nothing was thrown");
  return {};
}

/// Handlers that append each line at or above `level` to `log`.
inline Handlers log_to(std::string& log, LogLevel level = LogLevel::warning) {
  return {.on_log = [&log, level](LogLevel given, std::string_view line) {
    if (given >= level) log.append(line).append("\n");
  }};
}

/// A processor of text whose calls are written in the test, with at most one store.
template <class Handle = Unit>
class Step final : public Processor<std::string, std::string> {
 public:
  struct Script {
    std::function<void(Step&)> init = {};
    std::function<void(Step&, const Text&)> process = {};
    std::function<void(Step&, const Tick&)> punctuate = {};
    std::function<void(Step&)> close = {};
  };

  Output<std::string, std::string> out;
  Output<std::string, std::string> other;

  explicit Step(Script script, Handle store = {})
      : script_{std::move(script)}, store_{std::move(store)} {}

  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] Handle& store() { return store_; }
  void pass(const Text& record) const { out.forward(record.key(), record.value()); }

  void init(Context& context) override {
    context_ = &context;
    if (script_.init) script_.init(*this);
  }
  void process(const Text& record) override {
    if (script_.process) script_.process(*this, record);
  }
  void punctuate(const Tick& tick) override {
    if (script_.punctuate) script_.punctuate(*this, tick);
  }
  void close() override {
    if (script_.close) script_.close(*this);
  }

 private:
  Script script_;
  Handle store_;
  Context* context_ = nullptr;
};

using Plain = Step<>;
using Stateful = Step<TextStore>;

inline TextFlow text_source(Topology& topology, std::string topic = "in",
                            const SourceOptions<std::string, std::string>& options = {}) {
  return topology.source(std::move(topic), serde::string, serde::string, options);
}

inline void text_sink(Topology& topology, const TextFlow& flow, std::string topic = "out",
                      SinkOptions<std::string, std::string> options = {}) {
  topology.sink(std::move(topic), flow, serde::string, serde::string, std::move(options));
}

inline Store<TextStore> text_store(Topology& topology, std::string name = "state",
                                   StoreOptions options = {}) {
  return topology.key_value_store(std::move(name), serde::string, serde::string,
                                  std::move(options));
}

inline TextTopic text_topic(TestDriver& driver, std::string name) {
  return driver.topic(std::move(name), serde::string, serde::string);
}

inline TestTopic<Bytes, Bytes> raw_topic(TestDriver& driver, std::string name) {
  return driver.topic(std::move(name), serde::nullable(serde::string),
                      serde::nullable(serde::string));
}

/// "in" -> "out".
inline Topology pipe_topology(const SourceOptions<std::string, std::string>& source = {},
                              SinkOptions<std::string, std::string> sink = {}) {
  Topology topology;
  text_sink(topology, text_source(topology, "in", source), "out", std::move(sink));
  return topology;
}

/// "in" -> "step" -> "out".
inline Topology step_topology(const Plain::Script& script) {
  Topology topology;
  text_sink(topology, topology.processor<Plain>("step", text_source(topology), script).output());
  return topology;
}

/// A driver with its topics "in" and "out".
struct Rig {
  explicit Rig(const Topology& topology, TestOptions options = {})
      : driver{topology, std::move(options)} {}

  TestDriver driver;
  TextTopic in = text_topic(driver, "in");
  TextTopic out = text_topic(driver, "out");
};

/// "in" -> "step" -> "out", where the step has the store that `declare` adds.
template <class Handle>
class StoreRig {
 public:
  using Script = typename Step<Handle>::Script;

  explicit StoreRig(const std::function<Store<Handle>(Topology&)>& declare, Script script = {},
                    TestOptions options = {})
      : store_{declare(topology_)}, rig_{wire(std::move(script)), std::move(options)} {}

  TestDriver& driver() { return rig_.driver; }
  TextTopic& in() { return rig_.in; }
  TextTopic& out() { return rig_.out; }
  Handle store(std::int32_t partition = 0) { return rig_.driver.store(store_, partition); }

  /// Runs `action` as the processing of a record of that time. For scripts with no `process`.
  void call(std::int64_t time, std::function<void(Handle&)> action = [](Handle&) {}) {
    action_ = std::move(action);
    rig_.in.write("key", "value", at(time));
    REQUIRE_MESSAGE(!action_, "the record did not reach the processor");
  }

 private:
  const Topology& wire(Script script) {
    if (!script.process) {
      script.process = [this](Step<Handle>& step, const Text&) {
        std::exchange(action_, nullptr)(step.store());
      };
    }
    const auto in = text_source(topology_);
    text_sink(topology_, topology_.processor<Step<Handle>>("step", in, script, store_).output());
    return topology_;
  }

  std::function<void(Handle&)> action_;
  Topology topology_;
  Store<Handle> store_;
  Rig rig_;
};

inline auto declare_text_store(const StoreOptions& options = {}) {
  return [options](Topology& topology) { return text_store(topology, "state", options); };
}

}  // namespace weir::api_test

template <>
struct doctest::StringMaker<weir::api_test::Lines> {
  static String convert(const weir::api_test::Lines& lines) {
    std::string text = "{";
    for (const auto& line : lines) text.append(" \"").append(line, 0, 200).append("\"");
    return text.append(" }").c_str();
  }
};

template <>
struct doctest::StringMaker<weir::api_test::Mentions> {
  static String convert(const weir::api_test::Mentions& mentions) {
    return String{"a text that mentions "} + toString(mentions.facts);
  }
};

template <>
struct doctest::StringMaker<weir::api_test::Bytes> {
  static String convert(const weir::api_test::Bytes& bytes) {
    return weir::api_test::show(bytes).c_str();
  }
};
