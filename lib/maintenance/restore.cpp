#include <xxhash.h>

#include "base/progress_notes.hpp"
#include "maintenance/backups.hpp"
#include "maintenance/job_writer.hpp"
#include "maintenance/restore_plan.hpp"
#include "maintenance/stopped_application.hpp"
#include "topics/internal_topics.hpp"

namespace weir::detail::maintenance {
namespace {

constexpr const char* restore_command = "--restore";

std::uint64_t hash_of_offsets(const Checkpoints& tasks) {
  std::string offsets;
  for (const auto& [task, checkpoint] : tasks) {
    if (checkpoint.lineage == Lineage::none) continue;
    for (const auto& [topic, input] : checkpoint.inputs)
      offsets +=
          fmt::format("{} {} {} {}\n", topic, task.partition, input.offset, input.rows_taken);
  }
  return XXH3_64bits(offsets.data(), offsets.size());
}

class Restore {
 public:
  Restore(Deployment& deployment, const std::filesystem::path& folder,
          const RestoreOptions& options)
      : deployment_{deployment},
        choices_{parse_start_choices(options.start_inputs_at)},
        snapshot_{folder, deployment.config},
        replaces_state_{options.replace_state} {
    for (const std::string& choice : options.start_inputs_at)
      id_ = XXH3_64bits_withSeed(choice.data(), choice.size(), id_);
  }

  bool run() {
    const std::vector<Manifest::Record> news = snapshot_.admit(blueprint_);
    await_stop(deployment_, "restore");
    survey();
    const auto job = deployment_.manifest.contents().job;
    const bool is_resumed = job && !job->is_done() && job->command() == restore_command;
    if (!is_resumed && !replaces_state_ && has_state()) return was_cut_short_later();
    clients_.open_consumers(1, 1);
    RestorePlan plan{deployment_, snapshot_, choices_, is_resumed};

    begin_job(deployment_, restore_command, committed_);
    clear(plan);
    deployment_.topics.set_up(TopicAdmin::Purpose::run_to_end, plan.source_counts);
    deployment_.review_topics();
    JobWriter writer{deployment_, tally_};
    write_records(plan, writer);
    finish(plan, news, writer);
    config_.log.info("restored the state of {}", format_time(snapshot_.taken_at()));
    return plan.needs_reshard;
  }

 private:
  void survey() {
    StartSurvey survey{config_, blueprint_, clients_, deployment_.topics, deployment_.manifest};
    deployment_.manifest.on_loaded();
    survey.check_build(deployment_.topics.await_earlier_release(deployment_.manifest));
    deployment_.review_topics();
    deployment_.expand_patterns();
    if (deployment_.all_topics.contains(config_.coordination_topic()))
      fence_last_writers(deployment_);
    PartitionCounts read = deployment_.input_topics();
    for (const auto& [place, offset] : survey.traces().committed)
      read[place.topic] = survey.traces().topics.at(place.topic);
    committed_ = committed_in(clients_, read);

    std::set<std::string> own;
    for (std::size_t store = 0; store < blueprint_.stores().size(); ++store) {
      if (!blueprint_.stores()[store].global_topic) own.insert(blueprint_.changelog(store));
    }
    for (std::size_t node = 0; node < blueprint_.nodes().size(); ++node) {
      if (blueprint_.nodes()[node].is_repartition) own.insert(blueprint_.topic(node));
    }
    // Another application's topics may have the same prefix.
    const auto histories = deployment_.manifest.contents().histories;
    for (const auto& [topic, count] : deployment_.all_topics) {
      const bool is_former = histories.contains(topic) && !blueprint_.is_input(topic) &&
                             topic.starts_with(config_.application_id + "-");
      if (own.contains(topic) || is_former ||
          (topic.ends_with("-changelog") && committed_end(committed_, topic)))
        internal_[topic] = count;
    }
    for (const auto& [place, end] : edges_of(clients_, places_of(internal_), broker::Edge::end)) {
      if (end > 0) used_.insert(place.topic);
    }
  }

  [[nodiscard]] bool has_state() const {
    return !used_.empty() ||
           std::ranges::any_of(checkpoints_of(blueprint_, committed_), [](const auto& task) {
             return task.second.times.stream_time != no_time;
           });
  }

  /// Throws Error unless the state is still what this very restore has left. Gives whether it must
  /// be resharded.
  [[nodiscard]] bool was_cut_short_later() const {
    const auto job = deployment_.manifest.contents().job;
    const Checkpoints tasks = checkpoints_of(blueprint_, committed_);
    const auto is_in_reshard = [](const auto& task) { return is_resharding(task.second); };
    if (job && job->snapshot() == id_) {
      if (std::ranges::any_of(tasks, is_in_reshard)) return true;
      if (job->offsets() == hash_of_offsets(tasks)) {
        config_.log.info("the application has that snapshot's state already");
        return job->needs_reshard();
      }
    }
    throw Error{fmt::format(
        "the application '{}' has state already. To throw that away, add --replace-state",
        config_.application_id)};
  }

  void clear(const RestorePlan& plan) {
    // They would speak of changelogs that are gone, and no call deletes single offsets.
    std::vector<TopicPartition> places;
    for (const auto& [place, offset] : committed_) places.push_back(place);
    broker::CommittedOffsets blank;
    for (const auto& [place, start] : edges_of(clients_, places, broker::Edge::start))
      blank[place] = {start, ""};
    for (const auto& [place, offset] : plan.new_partitions) blank[place] = {offset, ""};
    if (!blank.empty()) retrying([&] { clients_.group().commit(blank, timeout); });
    std::vector<std::string> doomed;
    for (const auto& [topic, count] : internal_) {
      const auto planned = plan.partitioning.topics.find(topic);
      if (used_.contains(topic) || planned == plan.partitioning.topics.end() ||
          planned->second != count)
        doomed.push_back(topic);
    }
    for (const std::string& topic : doomed) config_.log.info("deleting {}", topic);
    delete_topics(clients_.admin(), doomed);
  }

  void write_records(const RestorePlan& plan, JobWriter& writer) {
    ProgressNotes progress{config_.log, "restoring", snapshot_.records()};
    KafkaTransactions& transactions = writer.transactions();
    for (const auto& each : plan.tasks) {
      const TaskId task = each.first;
      for (const std::size_t store : blueprint_.stores_of(task)) {
        if (!blueprint_.stores()[store].options.logged) continue;
        const TopicLimits limits = deployment_.catalog.limits(blueprint_.changelog(store));
        snapshot_.read_store(
            blueprint_, store, task.partition, plan.unmoved,
            limits.largest_record(config_.max_record_bytes), [&](const Changes& changes) {
              transactions.write_changelog(store, task.partition, changes, ignored_end_);
              writer.commit_if_due();
              progress.add(static_cast<std::int64_t>(changes->size()));
            });
      }
      for (const auto& input : each.second.inputs) {
        if (!plan.refilled.contains(input.first)) continue;
        snapshot_.read({input.first, task.partition}, [&](const InputBatch& batch) {
          OutputBatch rows;
          for (const InputRecord& row : batch.records)
            rows.add(input.first, task.partition, {row.key, row.value, row.time}, row.headers);
          transactions.write(rows);
          writer.commit_if_due();
          progress.add(std::ssize(batch.records));
          return true;
        });
      }
    }
    transactions.commit({});
  }

  /// New lineages have every local copy rebuilt.
  void complete_checkpoints(RestorePlan& plan) {
    PartitionCounts internal;
    std::vector<std::string> names;
    for (const broker::NewTopic& topic :
         internal_topics(config_, blueprint_, plan.partitioning.topics))
      internal[names.emplace_back(topic.name)] = topic.partitions;
    const broker::Offsets ends = edges_of(clients_, places_of(internal), broker::Edge::end);
    const broker::TopicIds ids =
        retrying([&] { return clients_.admin().topic_ids(names, timeout); });
    for (auto& [task, checkpoint] : plan.tasks) {
      checkpoint.lineage = Lineage{random_id()};
      for (auto& [topic, input] : checkpoint.inputs) {
        if (ids.contains(topic)) input.topic_id = ids.at(topic);
      }
      for (const std::size_t store : blueprint_.stores_of(task)) {
        const TopicPartition place{blueprint_.changelog(store), task.partition};
        // A table that the checkpoint lacks is filled from its topic.
        const bool is_known = checkpoint.changelogs.erase(hash_of(place.topic)) > 0 ||
                              !blueprint_.stores()[store].options.source_topic;
        if (is_known && snapshot_.part(place) != nullptr && ends.contains(place))
          checkpoint.changelogs[hash_of(place.topic)] = {ends.at(place), ids.at(place.topic)};
      }
    }
  }

  void finish(RestorePlan& plan, const std::vector<Manifest::Record>& news, JobWriter& writer) {
    complete_checkpoints(plan);
    std::vector<Manifest::Record> records{Manifest::Record::of_reset()};
    std::ranges::copy(snapshot_.manifest(), std::back_inserter(records));
    std::ranges::copy(news, std::back_inserter(records));
    for (const auto& [topic, count] : plan.source_counts)
      records.push_back(Manifest::Record::of_partitions(topic, count));
    format::Manifest::Job job;
    job.set_command(restore_command);
    job.set_snapshot(id_);
    job.set_offsets(hash_of_offsets(plan.tasks));
    job.set_needs_reshard(plan.needs_reshard);
    finish_job(deployment_, writer, job, std::move(records), plan.tasks);
  }

  Deployment& deployment_;
  const Config& config_ = deployment_.config;
  const Blueprint& blueprint_ = deployment_.blueprint;
  broker::Clients& clients_ = *deployment_.clients;
  std::map<std::string, StartChoice> choices_;
  Snapshot snapshot_;
  bool replaces_state_;
  /// Of the snapshot and the choices.
  std::uint64_t id_ = snapshot_.id();
  Tally tally_;
  /// What the application has before the restore.
  broker::CommittedOffsets committed_;
  PartitionCounts internal_;
  std::set<std::string> used_;
  std::int64_t ignored_end_ = 0;
};

}  // namespace

bool restore(Deployment& deployment, const std::filesystem::path& folder,
             const RestoreOptions& options) {
  return Restore{deployment, folder, options}.run();
}

}  // namespace weir::detail::maintenance
