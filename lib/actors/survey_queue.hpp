#pragma once

#include "actors/actor.hpp"
#include "topics/task_survey.hpp"

namespace weir::detail {

/// Lets tasks that start together share their requests, and one thread. Safe to use from any
/// thread.
class SurveyQueue {
 public:
  /// Empty if the shared requests have failed. The task then asks alone, so that the trouble of one
  /// holds up no other.
  using Reply = std::function<void(std::optional<TaskSurvey>)>;

  void add(TaskReplica::Question question, TaskSurveyor::Request request, Reply reply,
           TaskSurveyor& surveyor, ActorSystem& actors);

 private:
  struct Lane {
    std::vector<TaskSurveyor::Request> requests;
    std::vector<Reply> replies;
    bool is_served = false;
  };

  void serve(TaskReplica::Question question, TaskSurveyor& surveyor);

  Locked<std::map<TaskReplica::Question, Lane>> lanes_;
};

}  // namespace weir::detail
