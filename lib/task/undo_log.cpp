#include "task/undo_log.hpp"

namespace weir::detail {

void UndoLog::begin() {
  StoreEnvironment& environment = stores_.environment();
  if (!marks_.empty()) stores_.begin_unit();
  environment.ledger.is_undoable = true;
  marks_.push_back({output_.early.size(), output_.transactional.size(), totals_.written,
                    environment.expired_writes, numbers_.size(), drops_.size(), restores_.size()});
  for (auto& [name, number] : saved_) numbers_.emplace_back(&number, number);
}

void UndoLog::keep() { end(true); }

void UndoLog::undo() {
  const Mark& mark = marks_.back();
  output_.early.truncate(mark.early_output);
  output_.transactional.truncate(mark.transactional_output);
  totals_.written = mark.written;
  stores_.environment().expired_writes = mark.expired_writes;
  for (std::size_t i = mark.numbers; i < numbers_.size(); ++i) {
    *numbers_[i].first = numbers_[i].second;
  }
  for (; drops_.size() > mark.drops; drops_.pop_back()) {
    if (--drops_.back()->second == 0) totals_.dropped.erase(drops_.back());
  }
  for (; restores_.size() > mark.restores; restores_.pop_back()) restores_.back()();
  end(false);
}

void UndoLog::end(bool is_kept) {
  numbers_.resize(marks_.back().numbers);
  marks_.pop_back();
  if (!marks_.empty()) return stores_.end_unit(is_kept);
  if (!is_kept) stores_.undo();
  stores_.environment().ledger.is_undoable = false;
  drops_.clear();
  restores_.clear();
}

void UndoLog::on_undo(std::function<void()> restore) {
  if (!marks_.empty()) restores_.push_back(std::move(restore));
}

void UndoLog::drop(std::string_view reason) {
  const auto count = totals_.dropped.try_emplace(std::string{reason}).first;
  ++count->second;
  if (!marks_.empty()) drops_.push_back(count);
}

}  // namespace weir::detail
