#include "actors/survey_queue.hpp"

namespace weir::detail {

void SurveyQueue::add(TaskReplica::Question question, TaskSurveyor::Request request, Reply reply,
                      TaskSurveyor& surveyor, ActorSystem& actors) {
  {
    const auto [lock, lanes] = lanes_.lock();
    Lane& lane = lanes[question];
    lane.requests.push_back(std::move(request));
    lane.replies.push_back(std::move(reply));
    if (std::exchange(lane.is_served, true)) return;
  }
  actors.run_blocking([this, question, &surveyor] { serve(question, surveyor); });
}

void SurveyQueue::serve(TaskReplica::Question question, TaskSurveyor& surveyor) {
  for (;;) {
    Lane taken;
    {
      const auto [lock, lanes] = lanes_.lock();
      taken.is_served = !lanes[question].requests.empty();
      std::swap(taken, lanes[question]);
    }
    if (taken.requests.empty()) return;
    std::vector<TaskSurvey> surveys;
    try {
      surveys = surveyor.survey(question, taken.requests);
    } catch (const std::exception&) {
      surveys.clear();
    }
    for (std::size_t index = 0; const Reply& reply : taken.replies)
      reply(surveys.empty() ? std::nullopt : std::optional{std::move(surveys[index++])});
  }
}

}  // namespace weir::detail
