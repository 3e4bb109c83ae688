#include "base/trial_encoding.hpp"

namespace weir::detail {
namespace {

thread_local int trials = 0;

}  // namespace

TrialEncoding::TrialEncoding() { ++trials; }
TrialEncoding::~TrialEncoding() { --trials; }
bool TrialEncoding::is_under_way() { return trials > 0; }

}  // namespace weir::detail
