#pragma once

#include "weir/context.hpp"
#include "weir/record.hpp"

namespace weir::detail {

struct Port;

/// Passes a record to all that is wired to `port`, which is null if nothing is.
void forward(const Port* port, const void* key, const void* value, const Timestamp* time,
             const Headers* headers);

/// Tells the task that is building a processor of one of its outputs.
void declare_output(Port* const* port, bool may_be_unwired);

struct MayBeUnwired {};

class ProcessorBase {
 public:
  ProcessorBase() = default;
  ProcessorBase(const ProcessorBase&) = delete;
  ProcessorBase& operator=(const ProcessorBase&) = delete;
  virtual ~ProcessorBase() = default;

  virtual void init(Context& context) = 0;
  virtual void punctuate(const Tick& tick) = 0;
  virtual void close() = 0;
};

}  // namespace weir::detail
