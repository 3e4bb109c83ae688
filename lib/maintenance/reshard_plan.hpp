#pragma once

#include "maintenance/deployment.hpp"
#include "maintenance/reshard_journal.hpp"

namespace weir::detail::maintenance {

/// Throws Error if the changelogs of one task differ in their partition counts.
void check_changelogs_agree(const Deployment& deployment);

/// The counts under which the application last ran, and those that its inputs now call for.
ReshardJournal plan_counts(const Deployment& deployment, const broker::CommittedOffsets& committed);

/// Fixes the ends of the backlogs. Gives `committed` an offset for each input of the tasks that
/// run.
void plan_backlogs(Deployment& deployment, ReshardJournal& journal, Checkpoints& committed);

/// Throws Error, naming every store that would lose entries.
void check_stores_can_move(Deployment& deployment, const ReshardJournal& journal,
                           const Checkpoints& committed);

/// The broker counts its compaction lag from each record's own time, so it may take old versions
/// as soon as they are copied. Throws Error if records at the tasks' stream time would need those.
void check_history_can_move(const Deployment& deployment, const Subtopology& part,
                            const Checkpoints& tasks);

}  // namespace weir::detail::maintenance
