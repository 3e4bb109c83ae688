#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "weir/handlers.hpp"
#include "weir/settings.hpp"

// What `run_main` does for `--snapshot`, `--restore`, `--export` and `--import`. Each works on the
// application that the settings name, blocks until it is done, and throws Error. One that was cut
// short is finished by running it again.

namespace weir {

class Topology;

/// Write this with designated initializers: it may grow at the end.
struct RestoreOptions {
  /// Otherwise an application that has state is refused.
  bool replace_state = false;
  /// Each is `TOPIC=WHERE`, or `WHERE` for all other inputs. That is "start", "end", a time,
  /// "PARTITION:OFFSET,...", or "snapshot" for a copy of the topic that has the same offsets. An
  /// input needs one unless it is the very topic that the snapshot has read.
  std::vector<std::string> start_inputs_at = {};
};

/// Saves one consistent moment of a running or stopped application in a new folder.
void take_snapshot(const Topology& topology, const Settings& settings, const std::string& folder,
                   const Handlers& handlers = {});

/// Makes a snapshot the state of a stopped or new application, and reshards it if an input has
/// more partitions.
void restore_snapshot(const Topology& topology, const Settings& settings, const std::string& folder,
                      const RestoreOptions& options = {}, const Handlers& handlers = {});

/// Writes a line for each committed entry of a store.
void export_store(const Topology& topology, const Settings& settings, const std::string& store,
                  std::ostream& out, const Handlers& handlers = {});

/// Reads such lines into a store of a stopped or new application. If one is bad, none is imported.
void import_store(const Topology& topology, const Settings& settings, const std::string& store,
                  const std::string& file, const Handlers& handlers = {});

}  // namespace weir
