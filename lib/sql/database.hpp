#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>

#include "sql/connection.hpp"
#include "sql/setup.hpp"

namespace weir::detail::sql {

/// A few connections to one database, which are opened as they are needed.
class Database {
 public:
  /// The one that this process's tasks share, unless the table's setup changes the session. Throws
  /// UsageError if the table names none.
  static std::shared_ptr<Database> of(const SqlTable& table);

  explicit Database(const SqlTable& table);

  [[nodiscard]] bool is_postgres() const { return is_postgres_; }

  /// From now on, each connection and transaction gets what the setup has done to the first.
  void keep_session() { keeps_session_ = true; }

  /// Waits for a free connection. If `body` throws, the transaction is rolled back.
  void transact(const std::function<void(Connection&)>& body);

 private:
  std::unique_ptr<Connection> take();
  void give_back(std::unique_ptr<Connection> connection);

  std::string address_;
  bool is_postgres_ = false;
  Setup setup_;
  std::atomic<bool> keeps_session_ = false;
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::vector<std::unique_ptr<Connection>> idle_;
  int in_use_ = 0;
};

}  // namespace weir::detail::sql
