#include "weir/detail/held_rows.hpp"

#include <absl/container/flat_hash_map.h>

#include <map>
#include <tuple>

#include "weir/detail/undo.hpp"

namespace weir::detail {

struct HeldRows::Rows : absl::flat_hash_map<std::string, std::unique_ptr<HeldRow>> {};

HeldRows::HeldRows() : rows_{std::make_unique<Rows>()} {}
HeldRows::~HeldRows() = default;

bool HeldRows::empty() const { return rows_->empty(); }

HeldRow* HeldRows::find(const std::string& key) const {
  const auto entry = rows_->find(key);
  return entry != rows_->end() ? entry->second.get() : nullptr;
}

std::vector<HeldRow*> HeldRows::erasures() const {
  std::map<std::string_view, HeldRow*> by_key;
  for (const auto& [key, row] : *rows_) {
    if (row->is_due && row->is_erased && row->has_previous()) by_key.emplace(key, row.get());
  }
  std::vector<HeldRow*> found;
  found.reserve(by_key.size());
  for (const auto& [key, row] : by_key) found.push_back(row);
  return found;
}

HeldRow& HeldRows::add(const Context& context, const std::string& key, HeldRow* row) {
  rows_->emplace(key, std::unique_ptr<HeldRow>{row});
  if (is_undoable(context)) on_undo(context, [this, key] { erase(key); });
  return *row;
}

void HeldRows::keep_for_undo(const Context& context, const std::string& key, const HeldRow& row) {
  if (!is_undoable(context)) return;
  on_undo(context, [this, key, before = std::tuple{row.time, row.is_erased, row.is_due}] {
    HeldRow& restored = *rows_->at(key);
    std::tie(restored.time, restored.is_erased, restored.is_due) = before;
  });
}

void HeldRows::erase(const std::string& key) { rows_->erase(key); }

void HeldRows::keep_only_left_out() {
  absl::erase_if(*rows_, [](const auto& entry) { return !entry.second->was_left_out; });
}

}  // namespace weir::detail
