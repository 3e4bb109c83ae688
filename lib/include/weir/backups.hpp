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

/// The options of `restore_snapshot`. Write this with designated initializers: it may grow at the
/// end.
struct RestoreOptions {
  /// Delete the application's changelogs and repartitions, and create them again. Otherwise an
  /// application that has state is refused.
  bool replace_state = false;
  /// Where the inputs go on. Each element is `TOPIC=WHERE`, or `WHERE` for all other inputs.
  /// `WHERE` is "start", "end", a time in ISO 8601, "PARTITION:OFFSET,...", or "snapshot" for a
  /// copy of the topic that has the same offsets. An input needs one unless it is the very topic
  /// that the snapshot has read.
  std::vector<std::string> start_inputs_at = {};
};

/// The options of `import_store`. Write this with designated initializers: it may grow at the end.
struct ImportOptions {
  /// Where an entry goes if its line names no partition.
  enum class Partition {
    known,  ///< Where the store's entries are known to go. If that is not known, it is refused.
    key,    ///< To the task of its key.
    all,    ///< To every task, as what a broadcast brings does.
  };
  /// It is needed only if a broadcast flows into the store's task ahead of the store, and no
  /// record or import has written to that yet. A value that contradicts what is known is refused.
  Partition partition = Partition::known;
};

/// Saves one consistent moment of a running or stopped application in a new folder: its stores,
/// timers, clocks, input offsets, and the rows on their way through repartitions. Give it the
/// topology that runs. Blocks until it is done, and throws Error if it fails.
///
/// Running processes pause their commits for up to 1.5 s. It needs room under `state.dir` for twice
/// the stores' size. The files are private to their owner, and neither compressed nor encrypted.
/// Global stores are left out. A store with no changelog is refused, unless
/// `lost.state.action=skip` is set.
void take_snapshot(const Topology& topology, const Settings& settings, const std::string& folder,
                   const Handlers& handlers = {});

/// Makes a snapshot the state of a stopped or new application, which may have another
/// `application.id`. All output since the snapshot is then written again. If an input has more
/// partitions it reshards, and fewer are refused. Blocks until it is done, and throws Error if it
/// fails.
///
/// Nothing changes if a file of the snapshot is missing or altered. If a restore is cut short, run
/// it again: the application refuses to start until one has finished.
void restore_snapshot(const Topology& topology, const Settings& settings, const std::string& folder,
                      const RestoreOptions& options = {}, const Handlers& handlers = {});

/// Writes a line for each committed entry of a store, of a running or stopped application. A line
/// has the key and the value in their serdes' readable forms, and the time in epoch milliseconds,
/// with tabs between them. Blocks until it is done, and throws Error if it fails.
void export_store(const Topology& topology, const Settings& settings, const std::string& store,
                  std::ostream& out, const Handlers& handlers = {});

/// Reads lines as `export_store` writes them into a store of a stopped or new application. The time
/// is optional, and a line with no value erases its key. Other keys stay as they are, and nothing
/// is sent downstream. Blocks until it is done.
///
/// If a line is bad, it throws an Error that names the line, and imports nothing. If an import is
/// cut short, run it again: the application refuses to start until one has finished.
void import_store(const Topology& topology, const Settings& settings, const std::string& store,
                  const std::string& file, const ImportOptions& options = {},
                  const Handlers& handlers = {});

}  // namespace weir
