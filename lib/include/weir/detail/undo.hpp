#pragma once

#include <functional>

#include "weir/context.hpp"

namespace weir::detail {

/// Whether the error policy may yet take back what a processor is doing.
bool is_undoable(const Context& context);

/// If it does, `restore` runs. For state that a stock processor keeps outside its stores.
void on_undo(const Context& context, std::function<void()> restore);

}  // namespace weir::detail
