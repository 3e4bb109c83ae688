#pragma once

#include "broker/clients.hpp"
#include "manifest/manifest.hpp"
#include "replica/task_replica.hpp"
#include "topics/topic_catalog.hpp"

namespace weir::detail {

/// Asks Kafka about a task's topics. It blocks, and throws KafkaError. Safe to use from any thread.
class TaskSurveyor {
 public:
  struct Request {
    TaskId task;
    std::vector<TopicPartition> changelogs;
  };

  TaskSurveyor(const Config& config, const Blueprint& blueprint, broker::Clients& clients,
               TopicCatalog& catalog, const Manifest& manifest)
      : config_{config},
        blueprint_{blueprint},
        clients_{clients},
        catalog_{catalog},
        manifest_{manifest} {}

  /// What the group has committed for a task, once no open transaction can change it.
  Checkpoint fetch_committed(TaskId task);
  /// The ends include records that are not yet committed.
  LogExtents measure_logs(const std::vector<TopicPartition>& places);
  /// One for each request, in their order.
  std::vector<TaskSurvey> survey(TaskReplica::Question question,
                                 const std::vector<Request>& requests);
  /// A fault that may pass is given in the survey.
  TaskSurvey survey_alone(TaskReplica::Question question, const Request& request);
  /// Adds what the manifest and the source's reset policy say of an input.
  void complete(std::size_t source, InputFacts& input);
  /// Of all inputs and changelogs, from a request that was sent after this call began.
  broker::TopicIds present_ids();

 private:
  struct SharedIds {
    bool is_asking = false;
    /// Counts the requests that have begun. The ids are the answer to `answered`.
    std::uint64_t asked = 0;
    std::uint64_t answered = 0;
    broker::TopicIds ids;
  };

  using Sources = std::map<TopicPartition, std::size_t>;

  void survey_inputs(TaskId task, const Sources& sources, const broker::Offsets& starts,
                     const broker::Offsets& ends, TaskSurvey& survey);

  const Config& config_;
  const Blueprint& blueprint_;
  broker::Clients& clients_;
  TopicCatalog& catalog_;
  const Manifest& manifest_;
  Locked<SharedIds> shared_;
};

}  // namespace weir::detail
