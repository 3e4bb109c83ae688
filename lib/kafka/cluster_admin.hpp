#pragma once

#include "kafka/admin.hpp"

// Calls that no running application makes. They block, and throw KafkaError.

namespace weir::detail::kafka {

/// A topic that is gone already is no error.
void delete_topics(AdminClient& admin, const std::vector<std::string>& topics, Duration timeout);
std::set<std::string> list_groups(AdminClient& admin, Duration timeout);

}  // namespace weir::detail::kafka
