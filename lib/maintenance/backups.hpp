#pragma once

#include <iosfwd>

#include "maintenance/deployment.hpp"
#include "weir/backups.hpp"

// weir/backups.hpp says what these do. Each needs a Deployment of its own.

namespace weir::detail::maintenance {

void take_snapshot(Deployment& deployment, const std::filesystem::path& folder);
/// True if the state then has fewer partitions than its inputs, so that a reshard must follow.
[[nodiscard]] bool restore(Deployment& deployment, const std::filesystem::path& folder,
                           const RestoreOptions& options);
void export_store(Deployment& deployment, std::string_view store, std::ostream& out);
void import_store(Deployment& deployment, std::string_view store, const std::string& file,
                  const ImportOptions& options);

}  // namespace weir::detail::maintenance
