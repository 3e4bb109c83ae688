#include "cluster/commit_run.hpp"

#include <array>

namespace weir::detail {
namespace {

using enum CommitStep;

// The offsets' metadata tells where the changelogs end, so they wait for the acknowledgements.
constexpr std::array transactional{check_inputs,      begin_transaction,      write_output,
                                   write_changelogs,  await_acknowledgements, send_offsets,
                                   commit_transaction};

// State must never record an output that was lost, nor an offset state that was.
constexpr std::array in_order{check_inputs,     write_output,           await_acknowledgements,
                              write_changelogs, await_acknowledgements, commit_offsets};

}  // namespace

CommitRun::CommitRun(Guarantee guarantee) : steps_{in_order} {
  if (guarantee == Guarantee::exactly_once) steps_ = transactional;
}

void CommitRun::record(StepResult result, bool may_retry) {
  if (result == StepResult::done) {
    if (++next_ == steps_.size()) outcome_ = Outcome::committed;
  } else if (result == StepResult::failed || !may_retry) {
    outcome_ = Outcome::unknown;
  }
}

}  // namespace weir::detail
