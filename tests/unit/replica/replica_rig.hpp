#pragma once

#include "../state/store_rig.hpp"
#include "replica/task_replica.hpp"
#include "state/memory_storage.hpp"

namespace weir::detail::test {

/// A changelog partition. An empty value is a tombstone.
using ScriptedLog = std::vector<std::pair<std::string, std::string>>;

class ScriptedReader final : public broker::Reader {
 public:
  ScriptedReader(const ScriptedLog& log, std::int64_t offset) : Reader{offset}, log_{log} {}

  InputBatch poll(std::size_t /*limit*/) override {
    const auto copy = std::make_shared<ScriptedLog>(log_);
    InputBatch batch{{}, copy};
    for (; position_ < std::ssize(log_); ++position_) {
      const auto& [key, value] = copy->at(static_cast<std::size_t>(position_));
      batch.records.push_back({key, value.empty() ? NullableBytes{} : value, {}, position_});
    }
    is_drained_ = batch.records.empty();
    return batch;
  }
  [[nodiscard]] std::optional<std::int64_t> lag() const override {
    return std::ssize(log_) - position_;
  }

 private:
  const ScriptedLog& log_;
};

/// One table and its metadata, which outlast the copy that opens them.
struct KeptFiles final : StateDirectory, Storage {
  [[nodiscard]] std::int64_t id() const override { return 1; }
  [[nodiscard]] std::vector<TaskId> tasks() const override { return {}; }
  [[nodiscard]] std::optional<std::size_t> bytes(TaskId /*task*/) const override { return {}; }
  bool remove(TaskId /*task*/) override { return false; }
  OpenStorage storage(TaskId /*task*/) override { return {}; }
  void rename(TaskId /*from*/, TaskId /*to*/) override {}
  std::unique_ptr<LocalState> open(const Blueprint& blueprint, std::optional<TaskId> task,
                                   const Log& /*log*/) override {
    const OpenStorage open_files = [&](const auto& /*tables*/, const auto& read) {
      if (!metadata.empty()) read(metadata);
      return std::shared_ptr<Storage>{table, this};
    };
    return std::make_unique<LocalState>(blueprint, blueprint.stores_of(task), open_files, "files");
  }

  std::unique_ptr<StorageReader> reader() override { return table->reader(); }
  bool write(const std::vector<TableWrite>& tables, std::string_view written,
             Atomicity atomicity) override {
    if (!is_blocked) metadata = written;
    return !is_blocked && table->write(tables, written, atomicity);
  }

  std::shared_ptr<Storage> table = make_memory_storage(1);
  std::string metadata;
  bool is_blocked = false;
};

/// One task's copy of one store, on a clock that the test sets.
struct ReplicaRig {
  ReplicaRig() {
    config.log = Log{LogLevel::error};
    reopen();
  }

  ReplicaEnvironment environment() {
    return {config,
            blueprint,
            files,
            tally,
            meter,
            copies,
            [](const std::string&) { return 1; },
            [this](const auto&, std::int64_t offset, auto) {
              return std::make_unique<ScriptedReader>(log, offset);
            },
            facts,
            {[this] { return now; },
             [this] { return timestamp(now.time_since_epoch() / Duration{1}); }},
            [] { return 99; }};
  }

  void reopen() {
    replica.reset();
    replica.emplace(environment(), TaskId{}, purges, shared);
  }

  /// Commits the log as it is.
  void commit(Lineage lineage = Lineage{7}) {
    committed = {.inputs = {{"in", {std::ssize(log)}}},
                 .lineage = lineage,
                 .changelogs = {{hash_of(changelog.topic), {std::ssize(log), changelog_id}}}};
  }

  [[nodiscard]] TaskSurvey survey() const {
    InputFacts input{{"in", 0}, false, {0, 100}, 0};
    if (!committed.inputs.empty()) input.committed = committed.inputs.at("in");
    return {committed,
            {{changelog, {0, std::ssize(log), std::chrono::hours{24}, changelog_id}}},
            {input}};
  }

  /// Answers its questions for a while. Gives what a task is to start from, if it got that far.
  std::optional<Restored> run() {
    std::optional<Restored> restored;
    for (int round = 0; round < 10; ++round, now += Duration{300}) {
      last = replica->step();
      if (last.restored) restored = last.restored;
      if (last.question == TaskReplica::Question::last_commit) {
        replica->on_last_commit(last.question_number, committed);
      } else if (last.question != TaskReplica::Question::none) {
        replica->on_survey(last.question_number, survey());
      }
    }
    return restored;
  }

  /// Commits what the rewrites give, and has the task start again.
  Restored rewrite(const Restored& restored) {
    const ReplicaEnvironment around = environment();
    for (TaskRewrite task{around, restored.start, restored.rewrites}; !task.is_done();) {
      CommitRequest request = task.next().value();
      for (const auto& [store, changes] : request.seal.changes) {
        for (std::size_t i = 0; i < changes->size(); ++i)
          log.emplace_back((*changes)[i].key.value(), (*changes)[i].value.value_or(""));
      }
      request.checkpoint.changelogs.at(hash_of(changelog.topic)).offset = std::ssize(log);
      task.on_committed(request.checkpoint);
      if (request.checkpoint.inputs.empty()) continue;
      committed = request.checkpoint;
      replica->on_committed(restored.generation, request);
    }
    replica->promote(restored.generation + 1);
    return run().value();
  }

  /// What a query would get, and from a standby how far behind.
  [[nodiscard]] std::string queried(std::string_view key) {
    std::string text = "refused";
    shared.read(0, [&](const SharedCopy::Role& role, const StoreBase& base, StorageReader& reader) {
      text = reader.get(base.table, key).value_or(Stored{"nothing", {}}).value;
      if (role.standby_lag) text += ", " + std::to_string(*role.standby_lag) + " behind";
    });
    return text;
  }

  [[nodiscard]] std::string stored(std::string_view key) const {
    const auto reader = files.table->reader();
    return std::string{reader->get(0, key).value_or(Stored{"nothing", {}}).value};
  }

  Instant now{std::chrono::hours{1}};
  Config config;
  Blueprint blueprint =
      with_store([](Topology& topology) { return topology.byte_store("s", {.queryable = true}); });
  TopicPartition changelog{"test-s-changelog", 0};
  TopicId changelog_id{1};
  ScriptedLog log;
  Checkpoint committed;
  KeptFiles files;
  Tally tally;
  Meter meter;
  PurgeList purges;
  std::atomic<std::size_t> copies = 0;
  StartFacts facts;
  SharedCopy shared;
  std::optional<TaskReplica> replica;
  TaskReplica::Step last;
};

}  // namespace weir::detail::test
