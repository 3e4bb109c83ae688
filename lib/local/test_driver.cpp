#include "weir/test_driver.hpp"

#include <deque>

#include "local/local_cluster.hpp"
#include "manifest/build_check.hpp"

namespace weir {
namespace {

detail::Config test_config(TestOptions& options) {
  if (!options.settings.get("application.id")) options.settings.set("application.id", "test");
  return detail::make_config(options.settings, std::move(options.handlers));
}

template <class RawRecord>
detail::InputRecord as_input(const RawRecord& record, std::int64_t offset) {
  return {record.key, record.value, record.time.value_or(no_time), offset, true, record.headers};
}

}  // namespace

class TestDriver::Implementation {
 public:
  Implementation(const Topology& topology, TestOptions options)
      : config{test_config(options)},
        blueprint{std::make_unique<detail::Blueprint>(topology, config.application_id)},
        partitions{options.partitions},
        commit_each_record{options.commit_each_record},
        now{options.wall_time},
        cluster{options.snapshot.empty() ? start(*blueprint, {}) : start_from(options.snapshot)} {
    if (options.snapshot.empty()) admit(*blueprint, {});
    has_backlog = !options.snapshot.empty();
    if (options.replay_seed) replay.emplace(*options.replay_seed);
  }

  std::unique_ptr<detail::LocalCluster> start_from(const std::string& folder) {
    const detail::Snapshot snapshot{folder, config};
    for (const auto& [key, value] : snapshot.manifest()) manifest.take(value);
    for (const auto& [key, value] : snapshot.admit(*blueprint)) manifest.take(value);
    return start(*blueprint, {}, &snapshot);
  }

  std::unique_ptr<detail::LocalCluster> start(const detail::Blueprint& version,
                                              detail::LocalCluster::Remains remains,
                                              const detail::Snapshot* snapshot = nullptr) {
    const auto observe = [this](const std::string& topic, const RawRecord& record) {
      topics[topic].push_back(record);
    };
    const auto replay_partition = [this](const detail::TopicPartition& wanted, const auto& visit) {
      for_each_record(wanted.topic,
                      [&](const detail::TopicPartition& place, const detail::InputRecord& record) {
                        if (place == wanted) visit(record);
                      });
    };
    return std::make_unique<detail::LocalCluster>(
        version, config,
        detail::LocalCluster::Options{partitions, [this] { return now; }, observe, true, [] {},
                                      replay_partition, knows_time_of_day, snapshot},
        std::move(remains));
  }

  void for_each_record(const std::string& topic, const detail::Traces::Visit& visit) {
    std::map<std::int32_t, std::int64_t> ends;
    for (const RawRecord& record : topics[topic]) {
      const std::int32_t partition = record.partition.value_or(0);
      visit({topic, partition}, as_input(record, ends[partition]++));
    }
  }

  /// Makes the checks of a start on Kafka.
  void admit(const detail::Blueprint& version, const detail::LocalCluster::Remains& remains) {
    detail::Traces traces{remains.partitions, {}, remains.committed};
    for (const auto& [place, changes] : remains.changelogs) {
      if (!topics[place.topic].empty()) traces.filled.insert(place.topic);
    }
    traces.sample = std::bind_front(&Implementation::for_each_record, this);
    const detail::BuildReport report = check_build(version, config, manifest.contents(), traces);
    report.refuse_problems(config.log);
    for (const auto& [key, value] : report.news) manifest.take(value);
  }

  void restart(std::unique_ptr<detail::Blueprint> next) {
    if (next) {
      caught_up().settle();
      admit(*next, cluster->remains());
    }
    auto started = start(next ? *next : *blueprint, caught_up().stop());
    earlier.add(cluster->totals());
    cluster = std::move(started);
    if (next) blueprint = std::move(next);
    cluster->punctuate();
    run();
  }

  void run() {
    has_backlog = false;
    if (replay) cluster->run_unevenly(*replay);
    while (cluster->step()) {
    }
    if (commit_each_record) cluster->settle();
  }

  /// For every call but a write.
  detail::LocalCluster& caught_up() {
    if (has_backlog || cluster->has_callbacks()) run();
    return *cluster;
  }

  detail::Config config;
  std::unique_ptr<detail::Blueprint> blueprint;
  detail::Manifest manifest{config.manifest_topic()};
  std::int32_t partitions;
  bool commit_each_record;
  Timestamp now;
  bool knows_time_of_day = now != Timestamp{};
  std::map<std::string, std::deque<RawRecord>> topics;
  std::unique_ptr<detail::LocalCluster> cluster;
  /// What was counted before the last restart.
  detail::Tally earlier;
  std::optional<std::mt19937_64> replay;
  bool has_backlog = false;
};

TestDriver::TestDriver(const Topology& topology, TestOptions options)
    : implementation_{std::make_unique<Implementation>(topology, std::move(options))} {}

TestDriver::~TestDriver() {
  try {
    implementation_->cluster->close();
  } catch (const std::exception& error) {
    implementation_->config.log.error("{}", error.what());
  }
}

void TestDriver::write(const std::string& topic, RawRecord record) {
  if (!implementation_->blueprint->is_input(topic)) {
    throw UsageError{fmt::format("the topology does not read the topic '{}'", topic)};
  }
  implementation_->cluster->write(topic, std::move(record));
  implementation_->has_backlog = true;
  if (!implementation_->replay) implementation_->run();
}

const TestDriver::RawRecord* TestDriver::read(const std::string& topic, std::size_t index) {
  if (!implementation_->caught_up().is_used(topic)) {
    throw UsageError{fmt::format("the topology neither reads nor writes the topic '{}'", topic)};
  }
  const auto& records = implementation_->topics[topic];
  return index < records.size() ? &records[index] : nullptr;
}

detail::StoreCore& TestDriver::find_store(const detail::Graph* graph, std::size_t store,
                                          std::int32_t partition) {
  implementation_->blueprint->check_made_from(graph);
  return implementation_->caught_up().store(store, partition);
}

void TestDriver::advance(Duration duration) {
  if (duration.count() < 0) throw UsageError{"the wall clock cannot go back"};
  implementation_->caught_up();
  implementation_->now += duration;
  implementation_->cluster->punctuate();
  implementation_->run();
  implementation_->cluster->commit_if_due();
  implementation_->run();
  implementation_->cluster->advance_idle();
  implementation_->run();
}

Timestamp TestDriver::wall_time() const { return implementation_->now; }

void TestDriver::commit() { implementation_->caught_up().settle(); }

void TestDriver::restart() { implementation_->restart(nullptr); }

void TestDriver::restart(const Topology& topology) {
  implementation_->restart(
      std::make_unique<detail::Blueprint>(topology, implementation_->config.application_id));
}

void TestDriver::finish() {
  implementation_->caught_up().finish([]() -> bool {
    throw UsageError{"the input cannot end while work is pending: reply to every call first"};
  });
}

std::int64_t TestDriver::dropped(std::string_view reason) const {
  const std::string name{reason};
  return implementation_->caught_up().totals().dropped[name] +
         implementation_->earlier.totals().dropped[name];
}

}  // namespace weir
