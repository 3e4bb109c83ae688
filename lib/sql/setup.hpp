#pragma once

#include <string>

namespace weir::detail::sql {

/// A table's `setup`, sorted by how long each statement's effect lasts.
struct Setup {
  Setup() = default;
  Setup(const std::string& script, bool is_postgres);

  [[nodiscard]] bool changes_session() const {
    return !on_connecting.empty() || !temporaries.empty() || !settings.empty();
  }

  /// For each new connection, outside a transaction, where alone SQLite heeds them.
  std::string on_connecting;
  /// All the others, in their order, for when a task starts.
  std::string at_start;
  /// Those of them that each later connection needs again.
  std::string temporaries;
  /// Those that each later transaction needs again. They end with it, since a pooler may then give
  /// the session to another client.
  std::string settings;
};

}  // namespace weir::detail::sql
