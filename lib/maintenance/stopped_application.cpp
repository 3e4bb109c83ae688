#include "maintenance/stopped_application.hpp"

#include <fmt/format.h>

#include "topics/appender.hpp"
#include "topics/manifest_topic.hpp"

namespace weir::detail::maintenance {

void await_stop(const Deployment& deployment, std::string_view command) {
  const Config& config = deployment.config;
  Retry retry{config.session_timeout + std::chrono::seconds{2}};
  for (bool has_said = false;; has_said = true) {
    const std::set<std::string> members = deployment.members();
    if (members.empty()) return;
    const std::string names = printable(fmt::format("{}", fmt::join(members, ", ")));
    if (!has_said) config.log.info("waiting for {} to leave the group", names);
    if (!retry.pause())
      throw Error{fmt::format("cannot {} while the application runs: stop {}", command, names)};
  }
}

void fence_last_writers(Deployment& deployment) {
  const auto fence = [&](const std::string& id) {
    retrying([&] {
      fence_producer(deployment.config, *deployment.clients, id, deployment.stop.has_stopped);
    });
  };
  if (const cluster::LogView log = deployment.coordination_log(); log.plan()) {
    for (const auto& [incarnation, assignment] : log.plan()->assignments) {
      const cluster::Status* status = log.status_of(incarnation, assignment.process);
      if (status == nullptr || status->presence != cluster::Presence::left)
        fence(transactional_id(deployment.config, incarnation));
    }
  }
  fence(JobWriter::id(deployment.config));
}

void halt_others(Deployment& deployment, std::string_view command) {
  retrying([&] {
    Appender log{*deployment.clients, "halt", deployment.config.coordination_topic()};
    log.add(std::nullopt, cluster::encode(cluster::Halt{fmt::format("{} has begun", command)}));
    log.flush();
  });
}

void begin_job(Deployment& deployment, const std::string& command,
               const broker::CommittedOffsets& known) {
  format::Manifest::Job job;
  job.set_command(command);
  retrying([&] {
    deployment.topics.create_control_topics();
    append_to_manifest(*deployment.clients, deployment.config.manifest_topic(),
                       {Manifest::Record::of(job)});
  });
  halt_others(deployment, command);
  await_stop(deployment, "go on");
  deployment.review_topics();
  fence_last_writers(deployment);
  if (!std::ranges::all_of(committed_in(*deployment.clients, deployment.input_topics()),
                           [&](const auto& now) {
                             return known.contains(now.first) && known.at(now.first) == now.second;
                           }))
    throw Error{"a process has run meanwhile. Keep the application stopped, and run this again"};
}

void finish_job(Deployment& deployment, JobWriter& writer, format::Manifest::Job job,
                std::vector<Manifest::Record> news, const Checkpoints& tasks) {
  job.set_is_done(true);
  news.push_back(Manifest::Record::of(job));
  const Manifest without_inputs{deployment.config.manifest_topic()};
  OutputBatch records;
  for (const auto& [key, value] : news)
    records.add(without_inputs.place().topic, 0, {key, value, system_now()}, {});
  writer.transactions().write(records);
  std::vector<CommitRequest> requests;
  for (const auto& [task, checkpoint] : tasks) {
    requests.emplace_back(CommitRequest{task}).checkpoint = checkpoint;
    without_inputs.add_news_to(requests.back(), system_now());
  }
  commit(deployment.blueprint, requests, writer.transactions());
}

std::vector<InputFacts> facts_of_input(Deployment& deployment, const std::string& topic) {
  broker::Clients& clients = *deployment.clients;
  const auto count = deployment.all_topics.find(topic);
  if (count == deployment.all_topics.end())
    throw Error{fmt::format("the input topic '{}' does not exist", topic)};
  const std::vector<TopicPartition> places = places_of({*count});
  const broker::Offsets starts = edges_of(clients, places, broker::Edge::start);
  const broker::Offsets ends = edges_of(clients, places, broker::Edge::end);
  broker::TopicIds ids = retrying([&] { return clients.admin().topic_ids({topic}, timeout); });
  std::vector<InputFacts> inputs;
  inputs.reserve(places.size());
  for (const TopicPartition& place : places) {
    inputs.push_back({place, false, {starts.at(place), ends.at(place)}});
    inputs.back().log.topic_id = ids[topic];
  }
  return inputs;
}

}  // namespace weir::detail::maintenance
