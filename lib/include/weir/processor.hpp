#pragma once

#include "weir/context.hpp"
#include "weir/detail/access.hpp"
#include "weir/detail/processor_base.hpp"
#include "weir/record.hpp"

namespace weir {

/// One step of a topology. Each task builds its own instance and calls it from one thread at a
/// time, so it needs no locks. An instance is thrown away when its task fails or moves: keep what
/// must last in stores.
///
/// One that has timers on the watermark gets its records and those timers in one order of time. It
/// may declare these `static constexpr` members:
///
///     bool goes_by_watermark = true; // the same order, for one with schedules and no timers
///     Duration max_disorder = 5s;    // records wait this much longer for those that overtook them
///     bool takes_any_order = true;   // it compares times itself, so no record waits
///
/// One that keeps rows back and forwards them under their earlier times says so to those behind it:
///
///     bool delays_rows = true;
template <class InputKey, class InputValue>
class Processor : public detail::ProcessorBase {
 public:
  /// What `process` takes.
  using Record = weir::Record<InputKey, InputValue>;

  /// Called first, with the stores restored. It may use them and make schedules, but not forward.
  void init(Context& /*context*/) override {}
  /// Called for each record. What it throws goes to the error policy.
  virtual void process(const Record& record) = 0;
  /// Called for each schedule that has no callback of its own. It may use stores and forward.
  void punctuate(const Tick& /*tick*/) override {}
  /// Called last, unless the process dies. It may read stores, but not write to them or forward.
  void close() override {}
};

/// For an Output that few topologies need: `Output<Key, Value> rest{may_be_unwired};`.
inline constexpr detail::MayBeUnwired may_be_unwired{};

/// A public member of a processor, through which it emits. The one named `out` is the default. If
/// nothing is wired to it, the task warns of that; see also `Topology::discard`.
template <class Key, class Value>
class Output {
 public:
  Output() { detail::declare_output(&inner_, false); }
  /// For `Output<Key, Value> rest{may_be_unwired}`.
  explicit Output(detail::MayBeUnwired /*tag*/) { detail::declare_output(&inner_, true); }
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() = default;

  /// Runs everything downstream, depth first, before it returns. The record takes the time and
  /// headers of the one being processed, unless it is given others. A time may not be negative.
  void forward(const Key& key, const Value& value) const;
  /// With another time. Throws Error if that is negative, or in `init` or `close`.
  void forward(const Key& key, const Value& value, Timestamp time) const;
  /// With other headers too, which are not copied.
  void forward(const Key& key, const Value& value, Timestamp time, const Headers& headers) const;

  /// False if nothing takes these records, so that making them can be spared.
  [[nodiscard]] bool is_wired() const { return inner_ != nullptr; }

 private:
  friend struct detail::Access;

  detail::Port* inner_ = nullptr;
};

}  // namespace weir

#include "weir/detail/processor_impl.hpp"
