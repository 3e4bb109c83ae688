#pragma once

#include "weir/wiring.hpp"

namespace weir {

namespace detail {

template <class Argument>
Argument bind_argument(const Argument& argument, const StoreFinder& /*find*/) {
  return argument;
}

template <class Handle>
Handle bind_argument(const Store<Handle>& store, const StoreFinder& find) {
  const auto& link = Access::inner(store);
  return link.bind(find(link.index));
}

template <class Argument>
using Bound = decltype(bind_argument(std::declval<const Argument&>(), StoreFinder{}));

/// Whether an argument makes its processor forward rows later than their records came.
template <class Argument>
bool delays_rows([[maybe_unused]] const Argument& argument) {
  if constexpr (requires { argument.delays_rows(); }) return argument.delays_rows();
  return false;
}

template <class P, class... Arguments>
RowOrder row_order_of(const Arguments&... arguments) {
  if constexpr (requires { requires P::sorts_rows; }) return RowOrder::sorted;
  const bool delays = requires { requires P::delays_rows; };
  return (delays || ... || delays_rows(arguments)) ? RowOrder::changed : RowOrder::kept;
}

template <class Argument>
void connect_argument(const Argument& /*argument*/, const Graph& /*graph*/, NodeSpec& /*node*/) {}

template <class Handle>
void connect_argument(const Store<Handle>& store, const Graph& graph, NodeSpec& node) {
  graph.check_owns(Access::inner(store).graph);
  node.stores.push_back(Access::inner(store).index);
}

}  // namespace detail

template <class Handle>
template <std::constructible_from<Handle> Wrapper>
inline Store<Wrapper> Store<Handle>::as() const {
  return detail::Access::make<Store<Wrapper>>(detail::StoreLink<Wrapper>{
      inner_.graph, inner_.index,
      [bind = inner_.bind](detail::StoreCore& core) { return Wrapper(bind(core)); }});
}

template <class P>
inline auto Node<P>::output() const {
  static_assert(requires { &P::out; }, "weir: this processor has no public Output named `out`");
  return output(&P::out);
}

template <class P>
template <class Key, class Value, class Owner>
  requires std::derived_from<P, Owner>
inline Flow<Key, Value> Node<P>::output(Output<Key, Value> Owner::* member) const {
  auto port = [member](detail::ProcessorBase& processor) -> detail::Port*& {
    return detail::Access::inner(static_cast<P&>(processor).*member);
  };
  bool is_late = false;
  if constexpr (requires { member == &P::late; }) is_late = member == &P::late;
  return detail::Access::make<Flow<Key, Value>>(
      detail::Outlets{graph_,
                      {index_, port, detail::erased_row_part<Key>, detail::erased_row_part<Value>,
                       detail::bare_type_of<Key>, false, is_late}});
}

template <class P>
template <class Key, class Value, class Owner, class Argument>
  requires std::derived_from<P, Owner>
inline Node<P> Node<P>::input(const Flow<Key, Value>& flow,
                              void (Owner::*member)(const Argument&)) const {
  constexpr bool fits = std::same_as<Argument, Record<Key, Value>>;
  static_assert(fits, "weir: the flow's key or value type is not what this input takes");
  if constexpr (fits) {
    graph_->connect(detail::Access::inner(flow), index_,
                    [member](detail::ProcessorBase& to, const detail::ErasedRecord& record) {
                      (static_cast<P&>(to).*member)(Argument{record});
                    });
    graph_->mark_join(index_);
  }
  return *this;
}

}  // namespace weir
