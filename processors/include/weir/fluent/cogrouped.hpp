#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "weir/detail/addend.hpp"
#include "weir/fluent/grouped.hpp"

namespace weir {

/// Grouped streams with one type of key, which are about to be aggregated into one `Total` for each
/// key, and for each of `Windows` unless that is Unit.
template <class Key, class Total, class Windows>
class Cogrouped {
  using Group = detail::Bare<Key>;
  using Addend = detail::Addend<Group, Total>;

 public:
  /// Adds one more stream, whose records `add(total, key, value)` adds to the totals.
  template <class Value, class Function>
    requires std::same_as<Windows, Unit>
  [[nodiscard]] Cogrouped cogroup(const Grouped<Key, Value, Unit>& other, Function add) const;

  /// Keeps a total for each window of each key. It takes the kinds that `Grouped::windowed_by`
  /// does. All streams share one clock.
  template <class Kind>
    requires std::same_as<Windows, Unit>
  [[nodiscard]] Cogrouped<Key, Total, Kind> windowed_by(const Kind& windows) const;

  /// Keeps the totals of all streams in the store `name`, as `Grouped::aggregate` does for one. The
  /// aggregator has no `add`, since each stream has its own. A stream whose key has changed is
  /// repartitioned under the name and its number, such as "totals-2".
  template <SerdeLike S>
  auto aggregate(const std::string& name, const S& total,
                 Aggregator<Group, Addend, Total> aggregator = {},
                 const AggregateOptions& options = {}) const;

 private:
  friend struct detail::Own;
  using Input = std::function<Stream<Key, Addend>(const std::string& repartition, bool takes_null)>;

  Cogrouped(std::vector<Input> inputs, Windows windows)
      : inputs_{std::move(inputs)}, windows_{std::move(windows)} {}
  Cogrouped() = default;

  std::vector<Input> inputs_;
  Windows windows_{};
};

}  // namespace weir

#include "weir/detail/cogrouped_impl.hpp"
