#pragma once

#include <memory>
#include <string>
#include <vector>

#include "weir/context.hpp"

namespace weir::detail {

/// A row whose change waits for a commit, or was left out by the error policy.
struct HeldRow {
  HeldRow() = default;
  HeldRow(const HeldRow&) = delete;
  HeldRow& operator=(const HeldRow&) = delete;
  virtual ~HeldRow() = default;

  /// Whether the readers know a row of this key.
  [[nodiscard]] virtual bool has_previous() const = 0;

  Timestamp previous_time = no_time;
  Timestamp time = {};
  bool is_erased = false;
  bool is_due = true;
  bool was_left_out = false;
};

/// By their keys' bytes. It is no template, so that programs need not compile its tables.
class HeldRows {
 public:
  HeldRows();
  HeldRows(const HeldRows&) = delete;
  HeldRows& operator=(const HeldRows&) = delete;
  ~HeldRows();

  [[nodiscard]] bool empty() const;
  [[nodiscard]] HeldRow* find(const std::string& key) const;
  /// Those that are due and erase a row that the readers know, in the order of their keys.
  [[nodiscard]] std::vector<HeldRow*> erasures() const;

  // The error policy can take back these two.
  /// Takes ownership.
  HeldRow& add(const Context& context, const std::string& key, HeldRow* row);
  void keep_for_undo(const Context& context, const std::string& key, const HeldRow& row);

  void erase(const std::string& key);
  void keep_only_left_out();

 private:
  struct Rows;
  std::unique_ptr<Rows> rows_;
};

}  // namespace weir::detail
