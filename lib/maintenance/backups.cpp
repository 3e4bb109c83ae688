#include "maintenance/backups.hpp"

#include "maintenance/reshard.hpp"

namespace weir {

using detail::maintenance::Deployment;

void take_snapshot(const Topology& topology, const Settings& settings, const std::string& folder,
                   const Handlers& handlers) {
  Deployment deployment{topology, detail::make_config(settings, handlers)};
  detail::maintenance::take_snapshot(deployment, folder);
}

void restore_snapshot(const Topology& topology, const Settings& settings, const std::string& folder,
                      const RestoreOptions& options, const Handlers& handlers) {
  const detail::Config config = detail::make_config(settings, handlers);
  if (Deployment deployment{topology, config};
      !detail::maintenance::restore(deployment, folder, options))
    return;
  Deployment restored{topology, config};
  detail::maintenance::reshard(restored);
}

void export_store(const Topology& topology, const Settings& settings, const std::string& store,
                  std::ostream& out, const Handlers& handlers) {
  Deployment deployment{topology, detail::make_config(settings, handlers)};
  detail::maintenance::export_store(deployment, store, out);
}

void import_store(const Topology& topology, const Settings& settings, const std::string& store,
                  const std::string& file, const ImportOptions& options, const Handlers& handlers) {
  Deployment deployment{topology, detail::make_config(settings, handlers)};
  detail::maintenance::import_store(deployment, store, file, options);
}

}  // namespace weir
