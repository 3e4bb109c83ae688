#include "pipeline.hpp"

#include <random>

#include "batch.hpp"
#include "weir/fluent.hpp"

namespace weir::replay {
namespace {

using Number = std::int64_t;
using Numbers = Stream<std::string, Number>;
using Key = std::string;

constexpr Number disorder = 12;
constexpr Duration grace{disorder};

Key key_for(Number number) { return "k" + std::to_string(number % 5); }

class Observe final : public Processor<Key, Number> {
 public:
  Output<Key, Number> out;

  explicit Observe(std::function<void(std::int32_t)> on_record)
      : on_record_{std::move(on_record)} {}

  void process(const Record& record) override {
    if (on_record_) on_record_(record.origin().partition);
    out.forward(record.key(), record.value());
  }

 private:
  std::function<void(std::int32_t)> on_record_;
};

/// The time since the key's last record, which depends on their order.
class Gaps final : public Processor<Key, Number> {
 public:
  Output<Key, Number> out;

  explicit Gaps(KeyValueStore<Key, Number> last) : last_{last} {}

  void process(const Record& record) override {
    const Number time = record.time().time_since_epoch().count();
    out.forward(record.key(), (time - last_.get(record.key()).value_or(0)) % 97);
    last_.put(record.key(), time);
  }

 private:
  KeyValueStore<Key, Number> last_;
};

/// Adds up a key's values until none has come for a while. It compares no times.
class Deadlines final : public Processor<Key, Number> {
 public:
  static constexpr Duration max_disorder = grace;

  Output<Key, Number> out;

  Deadlines(KeyValueStore<Key, Number> sums, TimerStore<Key> timers, Duration patience)
      : sums_{sums}, timers_{timers}, patience_{patience} {}

  void init(Context& /*context*/) override {
    timers_.on_timer([this](const Key& key, Timestamp) {
      out.forward(key, sums_.get(key).value_or(0) % 97);
      sums_.erase(key);
    });
  }
  void process(const Record& record) override {
    sums_.update(record.key(), [&](Number& sum) { sum += record.value(); });
    timers_.reset(record.key(), record.time() + patience_);
  }

 private:
  KeyValueStore<Key, Number> sums_;
  TimerStore<Key> timers_;
  Duration patience_;
};

/// A key's sum over a span, from which each time's values are taken out again. It compares no
/// times.
class Rolling final : public Processor<Key, Number> {
 public:
  static constexpr Duration max_disorder = grace;

  Output<Key, Number> out;

  Rolling(KeyValueStore<Key, Number> sums, TimerStore<Key, Number> timers, Duration span)
      : sums_{sums}, timers_{timers}, span_{span} {}

  void init(Context& /*context*/) override {
    timers_.on_timer([this](const Key& key, Timestamp, Number total_then) {
      const Number total = sums_.get(key).value_or(0);
      out.forward(key, (total - sums_.get(key + "-gone").value_or(0)) % 97);
      sums_.put(key + "-gone", total_then);
    });
  }
  void process(const Record& record) override {
    sums_.update(record.key(), [&](Number& total) {
      timers_.set(record.key(), record.time() + span_, total += record.value());
    });
  }

 private:
  KeyValueStore<Key, Number> sums_;
  TimerStore<Key, Number> timers_;
  Duration span_;
};

/// Adds each step to the topology, and does the same to the batch.
class Builder {
 public:
  Builder(std::uint64_t seed, Pipeline& pipeline,
          const std::function<void(std::int32_t)>& on_record)
      : random_{seed},
        pipeline_{pipeline},
        stream_{read("events").process_values<Observe>("observe", on_record)} {}

  void build() {
    pipeline_.partitions = static_cast<std::int32_t>(between(2, 4));
    const bool is_keyed = between(0, 2) == 0;
    events_ = make_input("events", 200, is_keyed);
    if (!is_keyed) rekey();
    for (Number left = between(2, 4); left > 0; --left) {
      if (between(0, 3) == 0) add_side_step();
      add_timed_step();
      if (repartitions_ < 2 || between(0, 1) == 0) rekey();
    }
    write(stream_, "out");
    pipeline_.streams["out"] = events_;
  }

 private:
  Number between(Number low, Number high) {
    return low + static_cast<Number>(random_() % static_cast<std::uint64_t>(high - low + 1));
  }
  std::string step(const std::string& kind) {
    pipeline_.steps.push_back(kind);
    return kind + "-" + std::to_string(pipeline_.steps.size());
  }
  Numbers read(const std::string& topic) {
    pipeline_.topics.insert(topic);
    return stream(pipeline_.topology, topic, serde::string, serde::int64);
  }
  void write(const auto& results, const std::string& topic) {
    pipeline_.topics.insert(topic);
    results.to(topic, serde::string, serde::int64);
  }

  /// Partitions differ in how much they hold, and some are empty or end early.
  Events make_input(const std::string& topic, Number count, bool is_keyed) {
    Events events;
    Number clock = 1000;
    const Number busy_until = between(count / 4, 2 * count);
    for (Number i = 0; i < count; ++i) {
      clock += between(0, 20) == 0 ? between(0, 200) : between(0, 2000 / count);
      const Event event{key_for(between(0, 4)), between(0, 96), clock - between(0, disorder - 1)};
      const Number last = i < busy_until ? pipeline_.partitions - 1 : 1;
      const auto partition = is_keyed ? partition_of(event.key, pipeline_.partitions)
                                      : std::min(between(0, last), between(0, last));
      pipeline_.input.push_back({topic, static_cast<std::int32_t>(partition), event});
      events.push_back(event);
    }
    return events;
  }

  void rekey() {
    ++repartitions_;
    stream_ = stream_.select_key([](const Key&, Number value) { return key_for(value); });
    for (Event& event : events_) event.key = key_for(event.value);
    if (between(0, 3) > 0) {
      stream_ = stream_.repartition(step("repartition"));
      return;
    }
    const std::string topic = step("own-topic");
    write(stream_, topic);
    stream_ = read(topic);
  }

  void add_timed_step() {
    // Some steps give more records than they take.
    const Number kind = events_.size() > 500 ? 0 : between(0, has_deadlines_ && rows_ ? 6 : 8);
    const Number size = between(disorder, 60);
    if (kind <= 1) {
      const Number advance = kind == 0 ? size : between(size / 2, size);
      const Number offset = between(0, advance - 1);
      sum(step("hopping"),
          Hopping{Duration{size}, Duration{advance}, grace}.offset_by(Duration{offset}));
      events_ = batch::hopping(events_, size, advance, offset);
    } else if (kind == 2) {
      sum(step("sliding"), Sliding{Duration{size}, grace});
      events_ = batch::sliding(events_, size);
    } else if (kind == 3) {
      sum(step("sessions"), Sessions{Duration{size}, grace});
      events_ = batch::sessions(events_, size);
    } else if (kind == 4) {
      join_stream(size);
    } else if (kind == 5) {
      join_versions();
    } else if (kind > 6) {
      add_deadlines(size);
    } else {
      const std::string name = step("in-time-order");
      const auto last =
          pipeline_.topology.key_value_store(name + "-last", serde::string, serde::int64);
      stream_ = stream_.in_time_order(name, grace).process_values<Gaps>(name + "-gaps", last);
      events_ = batch::gaps(events_);
    }
  }

  /// A processor of a user's own, to which order matters.
  void add_deadlines(Number span) {
    has_deadlines_ = true;
    if (between(0, 3) == 0) {
      const std::string name = step("merge");
      std::ranges::copy(make_input(name, 40, true), std::back_inserter(events_));
      stream_ = stream_.merge(read(name));
    }
    if (between(0, 3) == 0) {
      stream_ = stream_.call<Number>(
          step("call"),
          [](const Key&, Number value, const Reply<Number>& reply) { reply.complete(value); });
    }
    const bool is_rolling = between(0, 1) == 0;
    const std::string name = step(is_rolling ? "rolling" : "deadlines");
    Topology& topology = pipeline_.topology;
    const auto sums = topology.key_value_store(name, serde::string, serde::int64);
    const std::string timers = name + "-timers";
    stream_ = is_rolling
                  ? stream_.process_values<Rolling>(
                        name, sums,
                        topology.timer_store(timers, serde::string, serde::int64, Clock::watermark),
                        Duration{span})
                  : stream_.process_values<Deadlines>(
                        name, sums, topology.timer_store(timers, serde::string, Clock::watermark),
                        Duration{span});
    events_ = is_rolling ? batch::rolling(events_, span) : batch::deadlines(events_, span);
  }

  template <class Windows>
  void sum(const std::string& name, Windows windows) {
    stream_ = stream_.group_by_key()
                  .windowed_by(windows)
                  .reduce(name, std::plus<Number>{}, {.emit = Emit::on_close})
                  .to_stream()
                  .map([](const Windowed<Key>& window, const std::optional<Number>& total) {
                    return std::pair{window.key, total.value_or(0) % 97};
                  })
                  .mark_as_partitioned();
  }

  void join_stream(Number reach) {
    const std::string name = step("stream-join");
    const Events others = make_input(name, between(0, 1) == 0 ? 60 : 3, true);
    const JoinWindow window{Duration{reach}, Duration{reach}, grace};
    const bool is_left = between(0, 1) == 0;
    stream_ = is_left ? stream_.left_join(name, read(name), window, mix_if_found)
                      : stream_.join(name, read(name), window, batch::mix);
    events_ = batch::join(events_, others, reach, is_left);
  }

  static Number mix_if_found(Number value, const Number* other) {
    return other != nullptr ? batch::mix(value, *other) : value;
  }

  /// All joins share one table, which ties their sub-topologies together.
  const Table<Key, Number>& rows() {
    if (rows_) return *rows_;
    row_events_ = make_input("rows", between(0, 1) == 0 ? 80 : 6, true);
    return rows_.emplace(read("rows").to_versioned_table("rows", Duration{4 * disorder}));
  }

  void join_versions() {
    stream_ = stream_.left_join(step("versioned-join"), rows(), grace, mix_if_found);
    for (Event& event : events_) {
      if (const auto row = batch::row_at(row_events_, event.key, event.time))
        event.value = batch::mix(event.value, *row);
    }
  }

  void add_side_step() {
    const Number kind = between(0, 2);
    if (kind == 0) return add_cycle();
    if (kind == 1) return join_foreign_keys();
    step("filter");
    stream_ = stream_.filter([](const Key&, Number value) { return value < 12; });
    std::erase_if(events_, [](const Event& event) { return event.value >= 12; });
  }

  /// Some records go round twice and are then counted. The others go on from the same merge.
  void add_cycle() {
    const std::string name = step("cycle");
    const Numbers merged = stream_.merge(read(name));
    const auto goes_round = [](const Key&, Number value) { return value == -1 || value % 7 == 0; };
    write(merged.filter(goes_round).map_values([](const Key&, Number value) {
      return value == -1 ? Number{-2} : Number{-1};
    }),
          name);
    const auto is_back = [](const Key&, Number value) { return value == -2; };
    write(merged.filter(is_back).group_by_key().count(name + "-count"), name + "-out");
    stream_ = merged.filter([](const Key&, Number value) { return value >= 0; });
    Events rounds = events_;
    std::erase_if(rounds, [](const Event& event) { return event.value % 7 != 0; });
    pipeline_.tables[name + "-out"] = batch::counts(rounds);
  }

  void join_foreign_keys() {
    const std::string name = step("foreign-key-join");
    const auto key_of = [](const Key&, Number count) { return key_for(count); };
    write(stream_.group_by_key()
              .count(name + "-count")
              .join(name, rows(), key_of, batch::mix, serde::int64),
          name + "-out");
    auto& expected = pipeline_.tables[name + "-out"];
    for (const auto& [key, count] : batch::counts(events_)) {
      if (const auto row = batch::row_at(row_events_, key_for(count), INT64_MAX))
        expected[key] = batch::mix(count, *row);
    }
  }

  std::mt19937_64 random_;
  Pipeline& pipeline_;
  Numbers stream_;
  Events events_;
  std::optional<Table<Key, Number>> rows_;
  Events row_events_;
  int repartitions_ = 0;
  bool has_deadlines_ = false;
};

std::string text_of(const Event& event) {
  return event.key + "=" + std::to_string(event.value) + "@" + std::to_string(event.time);
}

}  // namespace

Pipeline make_pipeline(std::uint64_t seed, const std::function<void(std::int32_t)>& on_record) {
  Pipeline pipeline;
  Builder{seed, pipeline, on_record}.build();
  return pipeline;
}

std::string Pipeline::first_difference(
    const std::function<Events(const std::string&)>& read) const {
  for (const auto& [topic, expected] : streams) {
    std::map<Event, int> surplus;
    for (const Event& event : read(topic)) ++surplus[event];
    for (const Event& event : expected) --surplus[event];
    for (const auto& [event, count] : surplus) {
      if (count != 0) return topic + (count > 0 ? " has a wrong " : " lacks ") + text_of(event);
    }
  }
  for (const auto& [topic, expected] : tables) {
    std::map<std::string, std::int64_t> last;
    for (const auto& [key, value, time] : read(topic))
      value == erased ? void(last.erase(key)) : void(last[key] = value);
    if (last != expected) return topic + " ends with wrong rows";
  }
  return {};
}

}  // namespace weir::replay
