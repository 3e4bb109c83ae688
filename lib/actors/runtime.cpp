#include "actors/runtime.hpp"

#include <algorithm>
#include "actors/lifecycle.hpp"
#include "base/text.hpp"

namespace weir::detail {

std::vector<Metric> Runtime::metrics(State state) const {
  Meter more;
  for (const auto& [reason, count] : tally.totals().dropped) {
    more.add(metric::dropped, {{"reason", printable(reason)}}, static_cast<double>(count));
  }
  for (const std::string_view name : state_names) {
    more.set(metric::state, {{"state", std::string{name}}}, name == name_of(state) ? 1 : 0, this);
  }
  std::vector<Metric> all = meter.read();
  std::ranges::move(more.read(), std::back_inserter(all));
  std::ranges::stable_sort(all, {}, &Metric::name);
  return all;
}

}  // namespace weir::detail
