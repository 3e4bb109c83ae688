#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include "weir/detail/access.hpp"
#include "weir/detail/graph.hpp"
#include "weir/detail/store_link.hpp"
#include "weir/processor.hpp"

// The values that a Topology hands out while it is being built. They hold no data, and last as long
// as their topology.

namespace weir {

/// Records on their way from one node to the next. A flow may feed any number of nodes.
template <class Key, class Value>
class Flow {
  friend struct detail::Access;
  explicit Flow(const detail::Outlets& inner) : inner_{inner} {}

  detail::Outlets inner_;
};

/// A declared store. Pass it to `Topology::processor`, and the constructor gets the task's
/// `Handle`.
template <class Handle>
class Store {
 public:
  /// The same store, as a type of your own that is constructed from the handle.
  template <std::constructible_from<Handle> Wrapper>
  [[nodiscard]] Store<Wrapper> as() const;

 private:
  friend struct detail::Access;
  explicit Store(detail::StoreLink<Handle> inner) : inner_{std::move(inner)} {}

  detail::StoreLink<Handle> inner_;
};

/// A processor of type `P` in a topology.
template <class P>
class Node {
 public:
  /// What the processor forwards through its member `out`.
  [[nodiscard]] auto output() const;

  /// What it forwards through that member, such as `&P::rest`.
  template <class Key, class Value, class Owner>
    requires std::derived_from<P, Owner>
  [[nodiscard]] Flow<Key, Value> output(Output<Key, Value> Owner::* member) const;

  /// Sends another flow to a member function. All inputs of a processor must be co-partitioned.
  template <class Key, class Value, class Owner, class Argument>
    requires std::derived_from<P, Owner>
  Node input(const Flow<Key, Value>& flow, void (Owner::*member)(const Argument&)) const;

 private:
  friend struct detail::Access;
  Node(detail::Graph* graph, std::size_t index) : graph_{graph}, index_{index} {}

  detail::Graph* graph_;
  std::size_t index_;
};

}  // namespace weir

#include "weir/detail/wiring_impl.hpp"
