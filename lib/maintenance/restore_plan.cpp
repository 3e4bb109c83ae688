#include "maintenance/restore_plan.hpp"

#include "maintenance/entry_placement.hpp"
#include "maintenance/reshard_journal.hpp"
#include "maintenance/stopped_application.hpp"
#include "weir/serde.hpp"

namespace weir::detail::maintenance {
namespace {

class RestorePlanner {
 public:
  RestorePlanner(Deployment& deployment, const Snapshot& snapshot, RestorePlan& plan)
      : deployment_{deployment}, snapshot_{snapshot}, plan_{plan} {}

  void plan_counts() {
    PartitionCounts now;
    for (const Subtopology& part : blueprint_.subtopologies()) {
      for (const std::size_t source : part.sources) {
        const std::string& topic = blueprint_.topic(source);
        if (snapshot_.partitions().contains(topic))
          plan_.source_counts[topic] = snapshot_.partitions().at(topic);
        if (blueprint_.nodes()[source].is_repartition) continue;
        if (!deployment_.all_topics.contains(topic))
          throw Error{fmt::format("the input topic '{}' does not exist", topic)};
        const std::int32_t present = now[topic] = deployment_.all_topics.at(topic);
        std::int32_t& count = plan_.source_counts.try_emplace(topic, present).first->second;
        if (count > present && (!part.stores.empty() || blueprint_.is_fed_from_within(source))) {
          throw Error{fmt::format(
              "'{}' has {} partitions, but had {} in the snapshot, and state cannot move to fewer",
              topic, present, count)};
        }
        count = std::min(count, present);
      }
    }
    plan_.partitioning = plan_partitions(blueprint_, plan_.source_counts);
    snapshot_.check_fits(plan_.partitioning);
    try {
      grow(blueprint_, plan_.partitioning, now);
    } catch (const Error&) {
      plan_.needs_reshard = true;
      plan_partitions(blueprint_, now);
      check_entries_can_move(now);
    }
  }

  void plan_input(std::int32_t subtopology, std::size_t source, const StartChoice* choice,
                  bool is_resumed) {
    const std::string& topic = blueprint_.topic(source);
    const std::int32_t count = plan_.partitioning.topics.at(topic);
    for (auto& [task, checkpoint] : plan_.tasks) {
      if (task.partition >= count) checkpoint.inputs.erase(topic);
    }
    if (blueprint_.nodes()[source].is_repartition) {
      plan_.refilled.insert(topic);
      for (TaskId task{subtopology, 0}; task.partition < count; ++task.partition)
        plan_.tasks[task].inputs[topic].move_to(0);
      return;
    }
    std::vector<InputFacts> partitions = facts_of_input(deployment_, topic);
    for (InputFacts& input : partitions) {
      const auto& inputs = plan_.tasks[{subtopology, input.place.partition}].inputs;
      if (inputs.contains(topic)) input.committed = inputs.at(topic);
    }
    const StartChoice at_end{"end"};
    const bool is_read_back =
        blueprint_.is_fed_from_within(source) && snapshot_.part({topic, 0}) != nullptr;
    if (choice == nullptr && is_read_back && !is_as_it_was(partitions)) {
      if (!is_resumed) check_is_empty(partitions);
      choice = &at_end;
    }
    if (choice == nullptr) check_is_same_topic(partitions);
    if (choice == nullptr || choice->keeps_offsets()) plan_.unmoved.insert(topic);

    const broker::Offsets chosen = plan_.unmoved.contains(topic)
                                       ? broker::Offsets{}
                                       : choice->offsets_in(partitions, *deployment_.clients);
    const auto is_at_end = [&](const InputFacts& input) {
      return chosen.at(input.place) == input.log.end;
    };
    if (is_read_back && !chosen.empty() &&
        (choice->is_end() || std::ranges::all_of(partitions, is_at_end)))
      plan_.refilled.insert(topic);
    for (InputFacts& input : partitions) {
      if (chosen.contains(input.place)) {
        InputPosition position = input.committed.value_or(InputPosition{});
        position.move_to(chosen.at(input.place));
        position.lost_from.reset();
        input.committed = position;
      }
      // No record of a new partition may be passed over, whatever `auto.offset.reset` says.
      input.is_repartition = input.place.partition >= count;
      retrying([&] { deployment_.surveyor.complete(source, input); });
      input.read_as.reset();
      if (input.committed) input.committed->topic_id = input.log.topic_id;
      const InputPosition start = choose_start(deployment_.config, input).position;
      if (plan_.needs_reshard && input.place.partition >= count) {
        plan_.new_partitions[input.place] = start.offset;
      } else {
        plan_.tasks[{subtopology, input.place.partition}].inputs[topic] = start;
      }
    }
  }

 private:
  static void check_is_same_topic(const std::vector<InputFacts>& partitions) {
    for (const InputFacts& input : partitions) {
      if (!input.committed || !differ(input.committed->topic_id, input.log.topic_id)) continue;
      throw Error{
          fmt::format("'{0}' is not the topic that the snapshot has read, so its offsets mean "
                      "nothing here. Say "
                      "where to go on, with --start-inputs-at {0}=WHERE: start, end, a time, "
                      "PARTITION:OFFSET,... or snapshot if it is a copy with the same offsets",
                      input.place.topic)};
    }
  }

  [[nodiscard]] bool is_as_it_was(const std::vector<InputFacts>& partitions) const {
    return std::ranges::all_of(partitions, [&](const InputFacts& input) {
      const format::Snapshot::Part* part = snapshot_.part(input.place);
      return input.log.end == (part != nullptr ? part->end() : 0) &&
             !(input.committed && differ(input.committed->topic_id, input.log.topic_id));
    });
  }

  static void check_is_empty(const std::vector<InputFacts>& partitions) {
    for (const InputFacts& input : partitions) {
      if (input.log.end == input.log.start) continue;
      throw Error{fmt::format(
          "the topology writes and reads '{0}', which has records that the snapshot does not know. "
          "If they are all its own, it will write them again: give --start-inputs-at {0}=end. To "
          "read them as well, give --start-inputs-at {0}=snapshot",
          input.place.topic)};
    }
  }

  /// The reshard would refuse these too, but only once the old state is gone.
  void check_entries_can_move(const PartitionCounts& now) const {
    if (deployment_.config.lost_state == LostStateAction::skip) return;
    for (const Subtopology& part : blueprint_.subtopologies()) {
      for (const std::size_t store : part.stores) {
        const std::string& input = blueprint_.topic(source_of_store(blueprint_, store));
        const std::int32_t before = plan_.partitioning.topics.at(input);
        if (!now.contains(input) || now.at(input) == before) continue;
        const EntryPlacement placement{blueprint_, store, plan_.tasks};
        for (const TopicPartition& place : places_of({{blueprint_.changelog(store), before}})) {
          snapshot_.read(place, [&](const InputBatch& batch) {
            const auto is_in_place = [&](const InputRecord& record) {
              const auto key = placement.placing_key(record);
              return !key || partition_of(*key, before) == place.partition;
            };
            if (std::ranges::all_of(batch.records, is_in_place)) return true;
            throw Error{fmt::format(
                "'{}' has grown from {} to {} partitions, but store '{}' has entries that are not "
                "in "
                "the partition of their key's hash, and so cannot move. To accept the loss, set "
                "lost.state.action=skip",
                input, before, now.at(input), blueprint_.stores()[store].name)};
          });
        }
      }
    }
  }

  Deployment& deployment_;
  const Blueprint& blueprint_ = deployment_.blueprint;
  const Snapshot& snapshot_;
  RestorePlan& plan_;
};

}  // namespace

RestorePlan::RestorePlan(Deployment& deployment, const Snapshot& snapshot,
                         const std::map<std::string, StartChoice>& choices, bool is_resumed)
    : tasks{snapshot.checkpoints(deployment.blueprint)} {
  const Blueprint& blueprint = deployment.blueprint;
  RestorePlanner planner{deployment, snapshot, *this};
  planner.plan_counts();
  for (const auto& [topic, choice] : choices) {
    if (!topic.empty() && (!source_counts.contains(topic) || topic.ends_with("-repartition")))
      throw UsageError{fmt::format("--start-inputs-at names '{}', which is no input", topic)};
  }
  for (std::int32_t index = 0; const Subtopology& part : blueprint.subtopologies()) {
    for (const std::size_t source : part.sources) {
      auto choice = choices.find(blueprint.topic(source));
      if (choice == choices.end() && !blueprint.is_fed_from_within(source))
        choice = choices.find("");
      planner.plan_input(index, source, choice == choices.end() ? nullptr : &choice->second,
                         is_resumed);
    }
    ++index;
  }
  std::erase_if(tasks, [](const auto& task) { return task.second.inputs.empty(); });
}

}  // namespace weir::detail::maintenance
