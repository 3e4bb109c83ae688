#include "maintenance/reshard.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "maintenance/backlog_run.hpp"
#include "maintenance/changelog_move.hpp"
#include "maintenance/new_tasks.hpp"
#include "maintenance/reshard_plan.hpp"
#include "maintenance/stopped_application.hpp"

namespace weir::detail::maintenance {
namespace {

using namespace std::chrono_literals;
using Phase = ReshardJournal::Phase;

class Reshard {
 public:
  explicit Reshard(Deployment& deployment) : deployment_{deployment} {}

  Totals run() {
    await_stop(deployment_, "reshard");
    StartSurvey survey{config_, blueprint_, clients_, deployment_.topics, deployment_.manifest};
    deployment_.manifest.on_loaded();
    const BuildReport report =
        survey.check_build(deployment_.topics.await_earlier_release(deployment_.manifest));
    deployment_.facts = survey.facts();
    deployment_.expand_patterns();
    if (!deployment_.all_topics.contains(config_.coordination_topic())) {
      throw Error{fmt::format("no application '{}' has run on this cluster with Weir",
                              config_.application_id)};
    }
    fence_last_writers(deployment_);
    const broker::CommittedOffsets offsets = committed_in(clients_, deployment_.input_topics());
    committed_ = checkpoints_of(blueprint_, offsets);
    const auto begun = ReshardJournal::read(committed_);
    if (!begun) report.refuse_problems(config_.log);
    journal_ = plan_counts(deployment_, offsets);
    begun ? resume(*begun) : check_changelogs_agree(deployment_);
    if (!announce()) return {};
    open_clients();
    ids_ = retrying([&] { return deployment_.surveyor.present_ids(); });
    if (!begun) begin();
    writer_.emplace(deployment_, tally_);
    halt_others(deployment_, "--reshard");
    enter(journal_.phase);
    // A process that started meanwhile has either seen the journal, or shows here.
    await_stop(deployment_, "reshard");
    if (journal_.phase == Phase::processing) process_backlogs();
    copies_.reset();
    add_partitions();
    if (journal_.phase == Phase::copying) {
      move_stores(&ChangelogMove::copy);
      enter(Phase::erasing);
    }
    move_stores(&ChangelogMove::erase);
    finish();
    return tally_.totals();
  }

 private:
  void resume(const ReshardJournal& begun) {
    config_.log.info("going on with the reshard that was cut short");
    const ReshardJournal fresh = std::exchange(journal_, begun);
    for (const auto& [topic, counts] : fresh.topics)
      journal_.topics.try_emplace(topic, ReshardJournal::Counts{counts.before, counts.before});
  }

  /// False if there is nothing to do.
  [[nodiscard]] bool announce() const {
    bool does_any_grow = false;
    for (const auto& [topic, counts] : journal_.topics) {
      if (!counts.grows()) continue;
      config_.log.info("{} goes from {} to {} partitions", topic, counts.before, counts.after);
      does_any_grow = true;
    }
    if (!does_any_grow)
      config_.log.info("the application has its inputs' partition counts already");
    return does_any_grow;
  }

  /// The tasks see the old counts.
  void open_clients() {
    PartitionCounts counts;
    std::size_t changelogs = 1;
    for (const auto& [topic, each] : journal_.topics) counts[topic] = each.before;
    for (const Subtopology& part : blueprint_.subtopologies()) {
      for (const std::size_t store : logged_stores(part))
        counts[blueprint_.changelog(store)] = journal_.tasks_of(blueprint_, part).before;
      changelogs = std::max({changelogs, part.stores.size(),
                             static_cast<std::size_t>(journal_.tasks_of(blueprint_, part).before)});
    }
    for (const std::size_t store : blueprint_.global_stores())
      counts[blueprint_.changelog(store)] = deployment_.all_topics.at(blueprint_.changelog(store));
    std::vector<std::string> names;
    for (const auto& [topic, count] : counts) names.push_back(topic);
    TopicCatalog& catalog = deployment_.catalog;
    catalog.set_partitions(counts);
    catalog.set_settings(retrying([&] { return clients_.admin().describe_topics(names, 5s); }));
    clients_.open_consumers(places_of(deployment_.input_topics()).size(), changelogs);
  }

  [[nodiscard]] std::vector<std::size_t> logged_stores(const Subtopology& part) const {
    std::vector<std::size_t> stores = part.stores;
    std::erase_if(stores,
                  [&](std::size_t store) { return !blueprint_.stores()[store].options.logged; });
    return stores;
  }

  [[nodiscard]] Checkpoints old_tasks(std::int32_t index) const {
    Checkpoints tasks = tasks_in(committed_, index);
    for (auto& [task, checkpoint] : tasks) {
      std::erase_if(checkpoint.inputs, [&, partition = task.partition](const auto& input) {
        return partition >= journal_.topics.at(input.first).before;
      });
    }
    std::erase_if(tasks, [](const auto& task) { return task.second.inputs.empty(); });
    return tasks;
  }

  LocalCopies& copies() { return copies_ ? *copies_ : copies_.emplace(deployment_, tally_); }

  /// Makes every refusal that it can, and changes nothing.
  void begin() {
    plan_backlogs(deployment_, journal_, committed_);
    check_stores_can_move(deployment_, journal_, committed_);
    check_histories();
    for (const std::int32_t index : blueprint_.flow_order()) {
      const Subtopology& part = blueprint_.subtopology(index);
      std::set<SavedNumbers> different;
      for (const auto& [task, checkpoint] : old_tasks(index)) different.insert(checkpoint.saved);
      if (journal_.moves(blueprint_, part) && different.size() > 1)
        BacklogRun{deployment_, copies(), journal_, committed_, nullptr, index}.rehearse();
    }
  }

  /// Unread records may yet bring a task's time up to date.
  void check_histories() const {
    if (std::ranges::any_of(blueprint_.flow_order(), [&](std::int32_t index) {
          return journal_.runs(blueprint_, index) && has_unread_records(index);
        }))
      return;
    for (const std::int32_t index : blueprint_.flow_order()) {
      const Subtopology& part = blueprint_.subtopology(index);
      if (journal_.moves(blueprint_, part))
        check_history_can_move(deployment_, part, old_tasks(index));
    }
  }

  void enter(Phase phase) {
    journal_.phase = phase;
    for (auto& [task, checkpoint] : committed_) journal_.write_to(checkpoint, task.partition);
    commit_checkpoints();
  }

  void commit_checkpoints() {
    std::vector<CommitRequest> requests;
    for (const auto& [task, checkpoint] : committed_)
      requests.emplace_back(CommitRequest{task}).checkpoint = checkpoint;
    commit(blueprint_, requests, writer_->transactions());
  }

  [[nodiscard]] bool has_unread_records(std::int32_t index) const {
    const auto offset_of = [&](const TopicPartition& place) {
      return committed_.at({index, place.partition}).inputs.at(place.topic).offset;
    };
    return std::ranges::any_of(blueprint_.subtopology(index).sources, [&](std::size_t source) {
      const std::string& topic = blueprint_.topic(source);
      const ReshardJournal::Counts counts = journal_.topics.at(topic);
      if (blueprint_.nodes()[source].is_repartition) {
        return std::ranges::any_of(
            edges_of(clients_, places_of({{topic, counts.before}}), broker::Edge::end),
            [&](const auto& end) { return offset_of(end.first) < end.second; });
      }
      return std::ranges::any_of(
          places_of({{topic, counts.after}}), [&](const TopicPartition& place) {
            const ReshardMark::Backlog& backlog = journal_.backlogs.at(place);
            return (counts.grows() && backlog.next < backlog.end) ||
                   (place.partition < counts.before && offset_of(place) < backlog.end);
          });
    });
  }

  /// Whether the changelogs are just what was committed, and no processor keeps a time of its own.
  /// Then a restore can be spared.
  [[nodiscard]] bool is_at_rest(std::int32_t index) const {
    return std::ranges::all_of(old_tasks(index), [&](const auto& task) {
      return task.second.saved.empty() &&
             std::ranges::all_of(logged_stores(blueprint_.subtopology(index)), [&](auto store) {
               const TopicPartition place{blueprint_.changelog(store), task.first.partition};
               const std::int64_t end = edges_of(clients_, {place}, broker::Edge::end).at(place);
               const auto committed = task.second.end_of(place.topic);
               return committed && committed->offset <= end &&
                      (!committed->is_void_after || committed->offset == end) &&
                      !differ(committed->topic_id, ids_.at(place.topic));
             });
    });
  }

  /// Repartitions keep their counts until they are empty, which in a cycle takes several rounds.
  void process_backlogs() {
    for (bool is_first = true, has_run = true; std::exchange(has_run, false); is_first = false) {
      for (const std::int32_t index : blueprint_.flow_order()) {
        if (!journal_.runs(blueprint_, index)) continue;
        if (!has_unread_records(index) && (!is_first || is_at_rest(index))) continue;
        BacklogRun{deployment_, copies(), journal_, committed_, &*writer_, index}.run();
        has_run = true;
      }
    }
    check_histories();
    enter(Phase::copying);
  }

  void add_partitions() {
    PartitionCounts wanted;
    for (const Subtopology& part : blueprint_.subtopologies()) {
      if (!journal_.moves(blueprint_, part)) continue;
      for (const std::size_t source : part.sources)
        wanted[blueprint_.topic(source)] = journal_.topics.at(blueprint_.topic(source)).after;
      for (const std::size_t store : logged_stores(part))
        wanted[blueprint_.changelog(store)] = journal_.tasks_of(blueprint_, part).after;
    }
    for (const auto& each : wanted) {
      if (deployment_.all_topics.at(each.first) >= each.second) continue;
      retrying([&] { clients_.admin().add_partitions(each.first, each.second, 10s); });
    }
    for (const auto& each : wanted) {
      retrying([&] {
        if (clients_.admin().partition_count(each.first) < each.second)
          throw broker::KafkaError{each.first + " does not show its new partitions", true};
      });
    }
    deployment_.catalog.set_partitions(wanted);
    // A producer remembers the counts that it has seen.
    writer_.emplace(deployment_, tally_);
  }

  void move_stores(void (ChangelogMove::*step)(JobWriter&)) {
    for (const Subtopology& part : blueprint_.subtopologies()) {
      for (const std::size_t store : logged_stores(part)) {
        if (journal_.counts_of_store(blueprint_, store).grows())
          (ChangelogMove{deployment_, journal_, committed_, store}.*step)(*writer_);
      }
    }
  }

  /// New lineages have every local copy rebuilt.
  void start_new_tasks(std::int32_t index) {
    const Subtopology& part = blueprint_.subtopology(index);
    const Checkpoint merged = merge_commits(blueprint_, part, old_tasks(index));
    const std::int32_t count = journal_.tasks_of(blueprint_, part).after;
    PartitionCounts changelogs;
    for (const std::size_t store : logged_stores(part))
      changelogs[blueprint_.changelog(store)] = count;
    const broker::Offsets ends = edges_of(clients_, places_of(changelogs), broker::Edge::end);
    for (TaskId task{index, 0}; task.partition < count; ++task.partition) {
      Checkpoint next = merged;
      next.lineage = Lineage{random_id()};
      for (const std::size_t source : part.sources) {
        const TopicPartition place{blueprint_.topic(source), task.partition};
        if (task.partition >= journal_.topics.at(place.topic).after) continue;
        const auto backlog = journal_.backlogs.find(place);
        next.inputs[place.topic] = {backlog != journal_.backlogs.end()
                                        ? backlog->second.end
                                        : committed_[task].inputs[place.topic].offset,
                                    merged.times.stream_time, ids_.at(place.topic)};
      }
      for (const auto& [topic, all] : changelogs)
        next.changelogs[hash_of(topic)] = {ends.at({topic, task.partition}), ids_.at(topic)};
      committed_[task] = std::move(next);
    }
  }

  void finish() {
    for (const std::int32_t index : blueprint_.flow_order()) {
      if (journal_.moves(blueprint_, blueprint_.subtopology(index))) start_new_tasks(index);
    }
    for (auto& [task, checkpoint] : committed_) {
      for (auto& [topic, input] : checkpoint.inputs) input.reshard.reset();
    }
    commit_checkpoints();
    config_.log.info("resharded: the application can start, and will restore its stores");
  }

  Deployment& deployment_;
  const Config& config_ = deployment_.config;
  const Blueprint& blueprint_ = deployment_.blueprint;
  broker::Clients& clients_ = *deployment_.clients;
  Tally tally_;
  Checkpoints committed_;
  ReshardJournal journal_;
  broker::TopicIds ids_;
  std::optional<JobWriter> writer_;
  std::optional<LocalCopies> copies_;
};

}  // namespace

Totals reshard(Deployment& deployment) { return Reshard{deployment}.run(); }

}  // namespace weir::detail::maintenance
