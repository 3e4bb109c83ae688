#include "runtime/start_up.hpp"

#include "state/renumber_folders.hpp"
#include "topics/compaction.hpp"
#include "topics/manifest_topic.hpp"
#include "topics/start_survey.hpp"

namespace weir::detail {
namespace {

/// A task's own start decides about its files. This refuses them before any topic is created, and
/// before a folder that no task uses is cleaned up. True if any are to be written to the
/// changelogs.
bool check_files(const Services& services, const Checkpoints& tasks) {
  std::set<Lineage> known;
  for (const auto& [task, checkpoint] : tasks)
    known.insert(checkpoint.ancestors.begin(), checkpoint.ancestors.end());
  for (const auto& [task, files] : services.files) {
    if (task.subtopology >= std::ssize(services.blueprint.subtopologies()) ||
        known.contains(files.lineage) ||
        !services.facts.disowns(files, services.facts.filled.empty()))
      continue;
    if (services.config.lost_state == LostStateAction::fail)
      throw Error{disowned_files(task, tasks.contains(task) ? tasks.at(task) : Checkpoint{})};
    return services.config.lost_state == LostStateAction::rewrite;
  }
  return false;
}

/// Whether a task can go on from these files with nothing lost.
void check_files_suffice(const Services& services, const Partitioning& partitioning, TaskId task,
                         const LocalMetadata& files) {
  const Blueprint& blueprint = services.blueprint;
  if (task.subtopology >= std::ssize(partitioning.tasks)) return;
  // It throws for damaged files, which the task would set aside.
  services.directory->storage(task)({}, [](std::string_view) {});
  if (task.partition >= partitioning.tasks[static_cast<std::size_t>(task.subtopology)]) {
    throw Error{
        fmt::format("the inputs have no partition for the files of task {}. Create them with as "
                    "many partitions as they had, and delete the internal topics",
                    task.name())};
  }
  const Checkpoint last = last_commit_of(files, task);
  for (const std::size_t store : blueprint.stores_of(task)) {
    const StoreSpec& spec = blueprint.stores()[store];
    const auto end = last.end_of(blueprint.changelog(store));
    if (!spec.options.in_memory || !end || end->offset == 0) continue;
    throw Error{
        fmt::format("store '{}' is in memory, so the local files lack its state. To start it empty "
                    "and save the rest, give it a new name",
                    spec.name)};
  }
}

/// A task with no files would start afresh beside those that go on from theirs.
void check_files_are_complete(const Services& services, const Partitioning& partitioning,
                              const Checkpoints& committed) {
  const Blueprint& blueprint = services.blueprint;
  for (const auto& [task, files] : services.files)
    check_files_suffice(services, partitioning, task, files);
  for (TaskId task; task.subtopology < std::ssize(partitioning.tasks); ++task.subtopology) {
    for (task.partition = 0;
         task.partition < partitioning.tasks[static_cast<std::size_t>(task.subtopology)];
         ++task.partition) {
      if (services.files.contains(task)) continue;
      const auto is_on_disk = [&](std::size_t store) {
        return !blueprint.stores()[store].options.in_memory;
      };
      if (std::ranges::any_of(blueprint.stores_of(task), is_on_disk) &&
          (!committed.contains(task) || committed.at(task).lineage == Lineage::none)) {
        throw Error{fmt::format(
            "this process has no files of task {0}, whose state would be lost. Copy the folder {0} "
            "here from the process that ran it last, and start again. If there was no such task, "
            "create the inputs with as many partitions as they had, and delete the internal topics",
            task.name())};
      }
      if (committed.contains(task) || services.config.skip_lost_input) continue;
      for (const auto& [place, source] : services.catalog.inputs_of(task)) {
        broker::Offsets ends;
        services.topics->persist([&, &input = place] {
          ends = services.clients->admin().list_offsets({input}, broker::Edge::end,
                                                        broker::call_timeout);
        });
        if (ends.at(place) > 0) throw Error{unknown_offset(place)};
      }
    }
  }
}

void add_partition_counts(const Services& services, const Partitioning& partitioning,
                          std::vector<Manifest::Record>& news) {
  auto known = services.manifest.contents().partition_counts;
  for (const auto& [topic, count] : partitioning.topics) {
    if (services.blueprint.is_input(topic) && known[topic] != count)
      news.push_back(Manifest::Record::of_partitions(topic, count));
  }
}

void open_consumers(Services& services, const Partitioning& partitioning) {
  std::size_t inputs = 0;
  std::size_t changelogs = services.blueprint.global_stores().size();
  for (std::size_t index = 0; const Subtopology& part : services.blueprint.subtopologies()) {
    const auto tasks = static_cast<std::size_t>(partitioning.tasks[index++]);
    for (const std::size_t source : part.sources)
      inputs += tasks * services.catalog.topics_of(source).size();
    changelogs += tasks * (part.stores.size() + part.global_stores.size());
  }
  services.clients->open_consumers(inputs, changelogs);
}

}  // namespace

Partitioning start_up(Services& services, const Platform& platform) {
  const Config& config = services.config;
  const Blueprint& blueprint = services.blueprint;
  services.directory = platform.lock_directory(config.state_dir / config.application_id);
  services.clients = platform.connect(config);
  broker::Clients& clients = *services.clients;
  services.topics =
      std::make_unique<TopicAdmin>(config, blueprint, clients, services.catalog, services.stop);
  services.surveyor = std::make_unique<TaskSurveyor>(config, blueprint, clients, services.catalog,
                                                     services.manifest);
  if (!config.endpoint.empty() && !services.locator.forwarder.load())
    config.log.warning(
        "application.server is set, but this program does not call weir::serve_http");
  TopicAdmin& topics = *services.topics;
  topics.await_broker();

  StartSurvey survey{config, blueprint, clients, topics, services.manifest};
  BuildReport report = survey.check_build(topics.await_earlier_release(services.manifest));
  report.refuse_problems(config.log);
  services.facts = survey.facts();
  services.files = renumber_folders(*services.directory, blueprint, config.log);
  const Checkpoints committed = checkpoints_of(blueprint, survey.traces().committed);
  const bool rewrites_files = check_files(services, committed);
  services.awaited_repartitions = report.awaited_repartitions;
  survey.sample_keys(services.census);

  const bool is_lasting = services.goal.until == Until::stopped;
  Partitioning partitioning = topics.set_up(is_lasting ? TopicAdmin::Purpose::lasting_run
                                                       : TopicAdmin::Purpose::run_to_end);
  if (rewrites_files) check_files_are_complete(services, partitioning, committed);
  if (!services.facts.manifest_id) services.facts = survey.facts();
  add_partition_counts(services, partitioning, report.news);
  topics.persist([&] { append_to_manifest(clients, config.manifest_topic(), report.news); });
  check_histories_are_whole(config, blueprint, services.catalog, committed, services.files);
  topics.persist([&] { fit_compaction_lags(config, blueprint, clients, services.catalog, false); });
  open_consumers(services, partitioning);
  if (!is_lasting) services.goal.input_ends = topics.capture_input_ends();
  return partitioning;
}

}  // namespace weir::detail
