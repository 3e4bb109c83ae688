#pragma once

#include "kafka/admin.hpp"

// Calls that no running application makes. They block, and throw KafkaError.

namespace weir::detail::kafka {

std::set<std::string> list_groups(AdminClient& admin, Duration timeout);

}  // namespace weir::detail::kafka
