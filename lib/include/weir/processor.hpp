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
/// A processor with timers on the watermark gets its records and those timers in one order of time.
/// A processor's class may declare these `static constexpr` members about that order:
///
///     bool goes_by_watermark = true; // the same order, for one with schedules and no timers
///     Duration max_disorder = 5s;    // records wait this much longer for those that overtook them
///     bool takes_any_order = true;   // it compares times itself, so no record waits
///     bool delays_rows = true;       // it forwards rows later, under their earlier times
///
/// A record that is further behind than `max_disorder` is counted in
/// `weir_out_of_order_records_total`.
template <class InputKey, class InputValue>
class Processor : public detail::ProcessorBase {
 public:
  /// The type of the records that `process` takes.
  using Record = weir::Record<InputKey, InputValue>;

  /// Called first, with the stores restored. It may use them and make schedules, but not forward.
  void init(Context& /*context*/) override {}
  /// Called for each record. It may use stores and forward. What it throws goes to the error
  /// policy. Skipping the record undoes its store writes and output, but not changes to members.
  virtual void process(const Record& record) = 0;
  /// Called for each schedule that has no callback of its own. It may use stores and forward.
  void punctuate(const Tick& /*tick*/) override {}
  /// Called last, unless the process dies. It may read stores, but not write to them or forward.
  void close() override {}
};

/// Marks an Output that needs no warning if it is left unwired, as in
/// `Output<Key, Value> rest{may_be_unwired};`.
inline constexpr detail::MayBeUnwired may_be_unwired{};

/// A public member of a processor, through which it emits. The one named `out` is the default. If
/// nothing is wired to it, the task warns of that; see also `Topology::discard`.
template <class Key, class Value>
class Output {
 public:
  Output() { detail::declare_output(&inner_, false); }
  /// Makes an output that gets no warning if nothing is wired to it.
  explicit Output(detail::MayBeUnwired /*tag*/) { detail::declare_output(&inner_, true); }
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() = default;

  /// Emits a record with the time and headers of the one being processed. Everything downstream
  /// runs, depth first, before this returns. Throws Error in `init` or `close`.
  void forward(const Key& key, const Value& value) const;
  /// Emits a record with the given time. Throws Error if that is negative.
  void forward(const Key& key, const Value& value, Timestamp time) const;
  /// Emits a record with the given time and headers. The headers are not copied.
  void forward(const Key& key, const Value& value, Timestamp time, const Headers& headers) const;

  /// Returns false if nothing takes these records, so that the processor need not make them.
  [[nodiscard]] bool is_wired() const { return inner_ != nullptr; }

 private:
  friend struct detail::Access;

  detail::Port* inner_ = nullptr;
};

}  // namespace weir

#include "weir/detail/processor_impl.hpp"
