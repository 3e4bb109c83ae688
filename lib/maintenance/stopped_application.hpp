#pragma once

#include "maintenance/job_writer.hpp"

// What a job does before it changes the state of an application. `command` names it in messages.

namespace weir::detail::maintenance {

/// Throws Error if the group keeps its members. One that was killed stays for its session timeout.
void await_stop(const Deployment& deployment, std::string_view command);
/// So that no frozen process wakes with its tasks, and no killed job leaves a transaction open.
void fence_last_writers(Deployment& deployment);
/// Stops the processes that have started meanwhile.
void halt_others(Deployment& deployment, std::string_view command);
/// Tells the manifest, so that nothing starts until the job is done. Throws Error if something has
/// run since the job read these offsets.
void begin_job(Deployment& deployment, const std::string& command,
               const broker::CommittedOffsets& known);
/// Commits the tasks, and tells the manifest of the `news` and that the job is done, all at once.
void finish_job(Deployment& deployment, JobWriter& writer, format::Manifest::Job job,
                std::vector<Manifest::Record> news, const Checkpoints& tasks);

/// Where each of a topic's partitions starts and ends, and the topic's id.
std::vector<InputFacts> facts_of_input(Deployment& deployment, const std::string& topic);

}  // namespace weir::detail::maintenance
