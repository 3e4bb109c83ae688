#pragma once

#include "broker/admin.hpp"
#include "config/config.hpp"

namespace weir::detail {

using Creation = decltype(&broker::Admin::create_topics);

/// Managed services take only some settings. Where one of Weir's own choosing is refused, this goes
/// on without it if that is safe. Otherwise it throws an Error that says what to create by hand.
void create_topics(broker::Admin& admin, const Config& config, std::vector<broker::NewTopic> topics,
                   Duration timeout, Creation creation = &broker::Admin::create_topics);

}  // namespace weir::detail
