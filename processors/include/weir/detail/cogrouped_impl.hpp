#pragma once

// The steps of a Cogrouped.

#include <cstddef>
#include <string>
#include <utility>

#include "weir/detail/own.hpp"
#include "weir/fluent/cogrouped.hpp"

namespace weir {

template <class Key, class Total, class Windows>
template <class Value, class Function>
  requires std::same_as<Windows, Unit>
Cogrouped<Key, Total, Windows> Cogrouped<Key, Total, Windows>::cogroup(
    const Grouped<Key, Value, Unit>& other, Function add) const {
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

template <class Key, class Total, class Windows>
template <class Kind>
  requires std::same_as<Windows, Unit>
Cogrouped<Key, Total, Kind> Cogrouped<Key, Total, Windows>::windowed_by(const Kind& windows) const {
  return detail::Own::make<Cogrouped<Key, Total, Kind>>(inputs_, windows);
}

template <class Key, class Total, class Windows>
template <SerdeLike S>
auto Cogrouped<Key, Total, Windows>::aggregate(const std::string& name, const S& total,
                                               Aggregator<Group, Addend, Total> aggregator,
                                               const AggregateOptions& options) const {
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

}  // namespace weir
