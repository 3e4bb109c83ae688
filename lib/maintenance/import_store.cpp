#include <numeric>

#include "base/progress_notes.hpp"
#include "base/record_blocks.hpp"
#include "base/stored_data_error.hpp"
#include "maintenance/backups.hpp"
#include "maintenance/entry_writer.hpp"
#include "maintenance/reshard_journal.hpp"
#include "maintenance/stopped_application.hpp"
#include "snapshot/entry_sheet.hpp"
#include "topology/reach.hpp"

namespace weir::detail::maintenance {
namespace {

constexpr std::string_view separator_advice =
    "The line has no tab. For another separator, begin the file with a header such as key,value. "
    "For an erasure, end the line with a tab. ";

constexpr std::string_view header_advice =
    "If this line is a header, name its columns key and value. ";

using Partition = ImportOptions::Partition;

std::string_view option_for(Partition partition) {
  if (partition == Partition::known) return "";
  return partition == Partition::all ? " with --import-partition all"
                                     : " with --import-partition key";
}

/// It is no fault of the line that shows it.
struct UnknownFeed : UsageError {
  using UsageError::UsageError;
};

/// Reads all of the file into a temporary one first, so that a bad line leaves all as it was.
class Import {
 public:
  Import(Deployment& deployment, std::string_view name, const std::string& file,
         const ImportOptions& options)
      : deployment_{deployment},
        index_{find_logged_store(blueprint_, name)},
        sheet_{file},
        asked_{options.partition} {}

  void run() {
    await_stop(deployment_, "import");
    StartSurvey survey{config_, blueprint_, *deployment_.clients, deployment_.topics,
                       deployment_.manifest};
    std::vector<Manifest::Record> news = check(survey);
    partitioning_ = deployment_.topics.set_up(TopicAdmin::Purpose::check);
    partitions_ = partitioning_.topics.at(topic_);
    max_record_bytes_ = deployment_.catalog.limits(topic_).largest_record(config_.max_record_bytes);
    entries_.emplace(deployment_, index_);
    check_asked_partition();
    plan_checkpoints();
    find_partitioner(survey);
    read_file();

    deployment_.topics.set_up(TopicAdmin::Purpose::run_to_end);
    max_record_bytes_ = deployment_.catalog.limits(topic_).largest_record(config_.max_record_bytes);
    begin_job(deployment_, command_, entries_->cut().offsets());
    JobWriter writer{deployment_, tally_};
    write_entries(writer);
    complete_checkpoints();
    format::Manifest::Job job;
    job.set_command(command_);
    finish_job(deployment_, writer, job, std::move(news), tasks_);
    config_.log.info("imported {} entries and {} erasures into store {}", lines_ - erasures_,
                     erasures_, store_.name);
  }

 private:
  /// Makes the checks of a start, and gives what the manifest must be told.
  std::vector<Manifest::Record> check(StartSurvey& survey) {
    deployment_.manifest.on_loaded();
    survey.check_build(deployment_.topics.await_earlier_release(deployment_.manifest));
    Manifest::Contents manifest = deployment_.manifest.contents();
    Traces traces = survey.traces();
    is_resumed_ = manifest.unfinished_job() && manifest.job.value().command() == command_;
    if (is_resumed_) manifest.job.reset();
    // What it wrote then has no offsets yet.
    if (is_resumed_ && traces.committed.empty()) traces.filled.erase(topic_);
    BuildReport report = check_build(blueprint_, config_, manifest, traces);
    report.refuse_problems(config_.log);
    if (deployment_.all_topics.contains(config_.coordination_topic()))
      fence_last_writers(deployment_);
    return std::move(report.news);
  }

  void check_asked_partition() const {
    const Feed known = entries_->placement().feed();
    if (asked_ == Partition::key && known == Feed::only_broadcasts) {
      throw UsageError{
          fmt::format("store '{}' holds what a broadcast brings, so its entries do not go by key",
                      store_.name)};
    }
    if (asked_ == Partition::all && known == Feed::others) {
      throw UsageError{fmt::format(
          "store '{}' is not filled by a broadcast alone, so its entries do not go to all tasks",
          store_.name)};
    }
  }

  /// State without offsets would look as if those had been lost.
  void plan_checkpoints() {
    const std::int32_t subtopology = entries_->copies().task_of(index_, 0).subtopology;
    tasks_ = tasks_in(entries_->cut().tasks(), subtopology);
    for (const auto& [task, checkpoint] : tasks_) {
      const bool is_from_java =
          checkpoint.lineage == Lineage::none && checkpoint.times.stream_time != no_time;
      if (is_from_java || checkpoint.end_of(topic_).value_or(ChangelogEnd{}).is_void_after)
        throw Error{"another program or release has run last. Start the application once first"};
      if (store_.options.source_topic && checkpoint.times.stream_time != no_time &&
          lacks(checkpoint, topic_))
        throw Error{
            "the table has yet to be filled from its topic. Start the application once first"};
      stream_time_ = std::max(stream_time_, checkpoint.times.stream_time);
    }
    for (const std::size_t source : blueprint_.subtopology(subtopology).sources) {
      const bool is_repartition = blueprint_.nodes()[source].is_repartition;
      for (const auto& [topic, count] : deployment_.catalog.topics_of(source)) {
        std::vector<InputFacts> partitions;
        for (const TopicPartition& place : places_of({{topic, count}}))
          partitions.push_back({place});
        if (deployment_.all_topics.contains(topic)) partitions = facts_of_input(deployment_, topic);
        for (InputFacts& input : partitions) {
          auto& inputs = tasks_[{subtopology, input.place.partition}].inputs;
          if (inputs.contains(topic)) continue;
          input.is_repartition = is_repartition || !deployment_.all_topics.contains(topic);
          retrying([&] { deployment_.surveyor.complete(source, input); });
          inputs[topic] = choose_start(config_, input).position;
        }
      }
    }
  }

  void find_partitioner(StartSurvey& survey) {
    const std::size_t source = source_of_store(blueprint_, index_);
    std::optional<Partitioner> known = entries_->known_partitioner();
    KeyCensus census;
    for (const KeyCensus::Input& input :
         known ? std::vector<KeyCensus::Input>{} : survey.sample_keys(census)) {
      if (input.group == blueprint_.group_of(source) && !known)
        known = census.judge_samples(input).partitioner;
    }
    partitioner_ = known.value_or(
        Partitioner{Partitioner::Hash::murmur2, partitioning_.topics.at(blueprint_.topic(source))});
    for (std::int32_t partition = 0; partition < entries_->partitions(); ++partition) {
      entries_->for_each(partition, [&](const Entry& entry) {
        has_strays_ = has_strays_ || (!entries_->placement().is_of_broadcast(entry.key) &&
                                      entries_->home_of(entry.key, partitioner_) != partition);
      });
    }
  }

  [[nodiscard]] std::vector<std::int32_t> holders_of(const Entry& entry) {
    std::vector<std::int32_t> holders;
    for (std::int32_t partition = 0; partition < entries_->partitions(); ++partition) {
      if (entries_->has(partition, entry)) holders.push_back(partition);
    }
    return holders;
  }

  [[nodiscard]] bool is_for_all_tasks(const Entry& entry) const {
    if (entry.partition) return entry.partition == Entry::all_partitions;
    if (asked_ == Partition::known && entries_->placement().feed() == Feed::none) {
      throw UnknownFeed{fmt::format(
          "store '{}' is behind a broadcast, and no record has written to it, so Weir cannot tell "
          "where its entries go. Add --import-partition key if each belongs to its key's task, or "
          "--import-partition all if they are what the broadcast brings. Nothing was imported",
          store_.name)};
    }
    return asked_ == Partition::all || entries_->placement().is_of_broadcast(entry.key);
  }

  [[nodiscard]] std::vector<std::int32_t> partitions_for(const Entry& entry) {
    if (entry.partition >= partitions_)
      throw Error{fmt::format("the store has only {} partitions", partitions_)};
    if (is_for_all_tasks(entry)) {
      feed_ = std::max(feed_, Feed::only_broadcasts);
      std::vector<std::int32_t> all(static_cast<std::size_t>(partitions_));
      std::iota(all.begin(), all.end(), 0);
      return all;
    }
    feed_ = Feed::others;
    const std::optional<std::int32_t> home = entries_->home_of(entry.key, partitioner_);
    is_hashed_ = is_hashed_ && !has_strays_ && home && entry.partition.value_or(*home) == home;
    if (entry.partition) return {*entry.partition};
    if (home && !has_strays_) return {*home};
    std::vector<std::int32_t> holders = holders_of(entry);
    if (home && std::ranges::count(holders, *home) > 0) return {*home};
    if (holders.size() > 1)
      throw Error{
          "several partitions have that key, so it needs partition=NUMBER in a further column"};
    if (!holders.empty() || !entry.value) return holders;
    // The strays may be those of the first try, which did go by the hash.
    if (home && is_resumed_) return {*home};
    throw Error{
        "the store's entries do not go by the hash of their keys, so a new one needs "
        "partition=NUMBER or partition=all in a further column"};
  }

  /// A present time would hold back what is computed from the entry, as when history is replayed.
  [[nodiscard]] Timestamp default_time(const Entry& entry) const {
    if (store_.has_windows()) return entry.window.start;
    if (stream_time_ != no_time) return stream_time_;
    return store_.options.time_to_live ? system_now() : Timestamp{};
  }

  void take_entry(const Entry& entry, std::string& block) {
    if (sheet_.may_have_other_separator() && !is_resumed_ && holders_of(entry).empty()) {
      throw Error{"it gives no value, and the store has no such key to erase"};
    }
    const KeyLayout::Parts parts = entries_->parts_of(entry);
    std::string key;
    layout_.append_changelog(parts, key);
    const RecordBuffer::View record{key, entry.value, entry.time.value_or(default_time(entry))};
    if (key.size() + size_of(record.value) > max_record_bytes_ / 2) {
      RecordBuffer trial;
      ValueSplitter{}.add(record, max_record_bytes_, trial);
    }
    if (record.time - system_now() > limits_.ahead)
      throw Error{"its time is further ahead than the changelog's message.timestamp.after.max.ms"};
    for (const std::int32_t partition : partitions_for(entry)) {
      const Timestamp time = store_.has_windows() ? timestamp(parts.time) : record.time;
      if (entry.value && !layout_.is_versioned() && time < entries_->cut().floor(index_, partition))
        throw Error{"it has expired already, since the store's time has passed it"};
      append_varint(static_cast<std::uint64_t>(partition), block);
      append_record(record, block);
    }
    erasures_ += entry.value ? 0 : 1;
  }

  void read_file() {
    const EntryLines lines{store_, blueprint_.serde_topic(index_)};
    limits_ = deployment_.catalog.limits(topic_);
    spool_.emplace(entries_->copies().folder());
    ProgressNotes progress{config_.log, "checking lines", 0};
    std::string block;
    try {
      for (; const auto cells = sheet_.next(); ++lines_) {
        take_entry(lines.parse(*cells), block);
        if (block.size() > 1U << 20U) spool_->push(std::exchange(block, {}));
        progress.add(1);
      }
    } catch (const UnknownFeed&) {
      throw;
    } catch (const std::exception& error) {
      if (is_no_records_fault(std::current_exception())) throw;
      throw Error{fmt::format("{}: {}. {}{}Nothing was imported", sheet_.place(), error.what(),
                              sheet_.may_be_header() ? header_advice : "",
                              sheet_.may_have_other_separator() ? separator_advice : "")};
    }
    spool_->push(block);
  }

  void write_entries(JobWriter& writer) {
    std::map<std::int32_t, EntryWriter> writers;
    ProgressNotes progress{config_.log, "importing", static_cast<std::int64_t>(spool_->size())};
    for (std::size_t index = 0; index < spool_->size(); ++index) {
      const std::string block = spool_->read(index);
      std::map<std::int32_t, RecordBuffer> by_partition;
      for (VarintReader rest{block}; !rest.empty();) {
        RecordBuffer& records = by_partition[static_cast<std::int32_t>(rest.varint())];
        const auto [key, value, time] = take_record(rest);
        records.add(key, value, time);
      }
      for (const auto& [partition, records] : by_partition) {
        EntryWriter& own = writers
                               .try_emplace(partition, blueprint_, index_, partition,
                                            entries_->copies(), max_record_bytes_)
                               .first->second;
        writer.transactions().write_changelog(index_, partition, own.write(records), ignored_end_);
        writer.commit_if_due();
      }
      progress.add(1);
    }
    writer.transactions().commit({});
  }

  /// The lineage stays, so that local copies only read what is new.
  void complete_checkpoints() {
    deployment_.review_topics();
    const NameHash name = hash_of(topic_);
    const std::vector<InputFacts> changelog = facts_of_input(deployment_, topic_);
    const broker::TopicIds ids = retrying([&] { return deployment_.surveyor.present_ids(); });
    const auto& sources = blueprint_.sources_of(writer_of(blueprint_, index_));
    for (auto& [task, checkpoint] : tasks_) {
      if (checkpoint.lineage == Lineage::none) checkpoint.lineage = Lineage{random_id()};
      const LogExtent& log = changelog.at(static_cast<std::size_t>(task.partition)).log;
      checkpoint.changelogs[name] = {log.end, log.topic_id};
      if (store_.value_version() > 1)
        keep_highest(checkpoint.value_versions, name, store_.value_version());
      if (entries_->placement().is_behind_broadcast()) keep_highest(checkpoint.feeds, name, feed_);
      for (auto& [topic, input] : checkpoint.inputs) {
        if (input.topic_id == TopicId::unknown) input.topic_id = ids.at(topic);
      }
      // So that a producer which places keys in another way is refused, and does not miss them.
      for (const std::size_t source : sources) {
        const auto input = checkpoint.inputs.find(blueprint_.topic(source));
        if (is_hashed_ && feed_ == Feed::others && partitioner_.partitions > 1 &&
            !store_.options.partition_key && input != checkpoint.inputs.end() &&
            !blueprint_.nodes()[source].is_repartition &&
            stores_relying_on(blueprint_, source).contains(index_))
          input->second.partitioner = partitioner_;
      }
    }
  }

  Deployment& deployment_;
  const Config& config_ = deployment_.config;
  const Blueprint& blueprint_ = deployment_.blueprint;
  std::size_t index_;
  const StoreSpec& store_ = blueprint_.stores()[index_];
  const std::string& topic_ = blueprint_.changelog(index_);
  KeyLayout layout_{store_};
  EntrySheet sheet_;
  Partition asked_;
  /// One that was cut short can be finished only by the same, which overwrites all that it wrote.
  std::string command_ = fmt::format("--import of store '{}'{}", store_.name, option_for(asked_));
  bool is_resumed_ = false;
  Partitioning partitioning_;
  std::int32_t partitions_ = 0;
  TopicLimits limits_;
  std::size_t max_record_bytes_ = 0;
  std::optional<StoreEntries> entries_;
  std::optional<SpillFile> spool_;
  Checkpoints tasks_;
  Timestamp stream_time_ = no_time;
  Partitioner partitioner_;
  /// Whether the store has entries that the partitioner would not find.
  bool has_strays_ = false;
  /// Whether it has placed all that is imported.
  bool is_hashed_ = true;
  Feed feed_ = Feed::none;
  std::int64_t lines_ = 0;
  std::int64_t erasures_ = 0;
  Tally tally_;
  std::int64_t ignored_end_ = 0;
};

}  // namespace

void import_store(Deployment& deployment, std::string_view store, const std::string& file,
                  const ImportOptions& options) {
  Import{deployment, store, file, options}.run();
}

}  // namespace weir::detail::maintenance
