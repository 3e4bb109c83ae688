#pragma once

#include "broker/consumer.hpp"
#include "config/config.hpp"

namespace weir::detail::broker {

inline OnDamage on_damaged_input(const Config& config) {
  return {config.skip_lost_input, "lost.input.action"};
}

inline OnDamage on_damaged_changelog(const Config& config) {
  return {config.lost_state == LostStateAction::skip, "lost.state.action"};
}

}  // namespace weir::detail::broker
