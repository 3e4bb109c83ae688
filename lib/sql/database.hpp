#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "sql/connection.hpp"

namespace weir::detail::sql {

/// A few connections to one database, which are opened as they are needed.
class Database {
 public:
  /// The one that this process's tasks share. Throws UsageError if the table names none.
  static std::shared_ptr<Database> of(const SqlTable& table);

  explicit Database(const std::string& name);

  [[nodiscard]] bool is_postgres() const { return is_postgres_; }

  /// Waits for a free connection. If `body` throws, the transaction is rolled back.
  void transact(const std::function<void(Connection&)>& body);

 private:
  std::unique_ptr<Connection> take();
  void give_back(std::unique_ptr<Connection> connection);

  std::string address_;
  bool is_postgres_ = false;
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::vector<std::unique_ptr<Connection>> idle_;
  int in_use_ = 0;
};

}  // namespace weir::detail::sql
