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

/// Records on their way from one node to the next. A flow may feed any number of nodes. It holds no
/// data, and is valid as long as its topology.
template <class Key, class Value>
class Flow {
  friend struct detail::Access;
  explicit Flow(const detail::Outlets& inner) : inner_{inner} {}

  detail::Outlets inner_;
};

/// A declared store. Pass it to `Topology::processor`, and the constructor gets the task's
/// `Handle`. It is valid as long as its topology.
template <class Handle>
class Store {
 public:
  /// Returns the same store as a type of your own, which is constructed from the handle. Processors
  /// then take a `Wrapper`. It has the changelog, the cache and the undoing of skipped records with
  /// no further code.
  template <std::constructible_from<Handle> Wrapper>
  [[nodiscard]] Store<Wrapper> as() const;

 private:
  friend struct detail::Access;
  explicit Store(detail::StoreLink<Handle> inner) : inner_{std::move(inner)} {}

  detail::StoreLink<Handle> inner_;
};

/// A processor of type `P` in a topology. It is valid as long as that topology.
template <class P>
class Node {
 public:
  /// Returns the flow of what the processor forwards through its member `out`.
  [[nodiscard]] auto output() const;

  /// Returns the flow of what the processor forwards through another Output, such as `&P::rest`.
  template <class Key, class Value, class Owner>
    requires std::derived_from<P, Owner>
  [[nodiscard]] Flow<Key, Value> output(Output<Key, Value> Owner::* member) const;

  /// Sends another flow to a member function of the processor, and returns this node. All inputs of
  /// a processor but broadcasts need the same partition count, which is checked at the start.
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
