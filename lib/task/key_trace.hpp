#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/records.hpp"
#include "config/config.hpp"
#include "state/store_set.hpp"
#include "task/row_bytes.hpp"

namespace weir::detail {

/// Logs what one task does with the records of `trace.key`, with all that they lead to under other
/// keys, and each write to that key in a store. A key is matched in its readable form.
class KeyTrace {
 public:
  /// While one that is traced lasts, everything is logged.
  class Scope {
   public:
    Scope() = default;
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    friend class KeyTrace;
    Scope(KeyTrace& trace, std::string origin);

    KeyTrace* trace_ = nullptr;
    std::string outer_origin_;
    int exceptions_ = std::uncaught_exceptions();
  };

  KeyTrace(const Blueprint& blueprint, const Config& config, TaskId task, StoreSet& stores);

  /// With `is_processed`, it is about to be; otherwise it is being decoded.
  [[nodiscard]] Scope on_input(const NodeSpec& source, const InputRecord& record,
                               const Origin& origin, bool is_processed);
  [[nodiscard]] Scope on_forward(const Outlet& from, const ErasedRecord& record);
  /// For the record of the innermost Scope.
  void on_delivery(std::size_t node);
  void on_drop(std::string_view node, std::string_view reason);
  void on_left_out(const Failure& failure);
  /// Call it before cached entries can be evicted.
  void log_writes();

 private:
  [[nodiscard]] bool matches(std::string_view key) const;
  std::optional<std::string> text_of(std::size_t node, const RowPart& part, bool is_key);
  void log(const std::string& text) const;

  const Blueprint& blueprint_;
  const Config& config_;
  TaskId task_;
  std::vector<CacheLedger::Write> writes_;
  std::map<std::pair<std::size_t, bool>, std::vector<RowSerde>> serdes_;
  /// Empty while nothing is traced.
  std::string origin_;
  /// Of the traced record whose work an exception has just ended.
  std::string failed_origin_;
};

}  // namespace weir::detail
