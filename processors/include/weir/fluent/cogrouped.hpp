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
  /// One more stream, with its own `add(total, key, value)`.
  template <class Value, class Function>
    requires std::same_as<Windows, Unit>
  [[nodiscard]] Cogrouped cogroup(const Grouped<Key, Value, Unit>& other, Function add) const {
    Cogrouped all = *this;
    all.inputs_.push_back(
        [input = other.input_, add = detail::AddRule<Total, Group, Value>::adapt(std::move(add))](
            const std::string& repartition, bool takes_null) {
          const auto placed = input.placed(repartition);
          return placed.template process_values<detail::ToAddend<Key, Value, Total>>(
              input.topology_->unused_name("cogroup"), add, takes_null);
        });
    return all;
  }

  /// Takes what `Grouped::windowed_by` does.
  template <class Kind>
    requires std::same_as<Windows, Unit>
  [[nodiscard]] auto windowed_by(const Kind& windows) const {
    return detail::Own::make<Cogrouped<Key, Total, Kind>>(inputs_, windows);
  }

  /// As `Grouped::aggregate`, but the aggregator has no `add`. A stream whose key has changed is
  /// repartitioned under the name and its number, such as "totals-2".
  template <SerdeLike S>
  auto aggregate(const std::string& name, const S& total,
                 Aggregator<Group, Addend, Total> aggregator = {},
                 const AggregateOptions& options = {}) const {
    static_assert(std::same_as<typename S::Value, Total>, "weir: the serde is not of the total");
    // As for a single stream.
    constexpr bool takes_null = !std::same_as<Windows, Unit> && !std::same_as<Windows, Sliding>;
    auto all = inputs_.front()(name + "-1", takes_null);
    for (std::size_t index = 1; index < inputs_.size(); ++index) {
      const auto next = inputs_[index](name + "-" + std::to_string(index + 1), takes_null);
      detail::check_placements(*all.topology_, name, all.flow(), next.flow());
      all = all.merge(next);
    }
    aggregator.add = [](Total& sum, const Group& key, const Addend& addend) {
      addend.add_to(sum, key);
    };
    return all.group_by_key().windowed_by(windows_).aggregate(name, total, aggregator, options);
  }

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
