#include "state/sorted_runs.hpp"

#include <algorithm>
#include <deque>

#include "base/record_blocks.hpp"

namespace weir::detail {
namespace {

class RunReader {
 public:
  RunReader(const SpillFile& file, std::size_t first_block, std::size_t end_block)
      : file_{file}, next_block_{first_block}, end_block_{end_block} {}

  bool next() {
    if (rest_.empty()) {
      if (next_block_ == end_block_) return false;
      block_ = file_.read(next_block_++);
      rest_ = VarintReader{block_};
    }
    change_ = take_record(rest_);
    key_ = change_.key.value_or("");
    return true;
  }
  [[nodiscard]] const RecordBuffer::View& change() const { return change_; }
  /// Of equal keys, the later run's comes first.
  [[nodiscard]] bool comes_after(const RunReader& other) const {
    const int order = key_.compare(other.key_);
    return order != 0 ? order > 0 : end_block_ < other.end_block_;
  }

 private:
  const SpillFile& file_;
  std::size_t next_block_;
  std::size_t end_block_;
  std::string block_;
  VarintReader rest_{{}};
  RecordBuffer::View change_;
  std::string_view key_;
};

}  // namespace

void SortedRuns::add(const LastChanges& changes) {
  constexpr std::size_t block_bytes = 16U << 10U;
  starts_.push_back(file_.size());
  std::string block;
  for (std::size_t index = 0; index < changes.size(); ++index) {
    append_record(changes.walk(index), block);
    if (block.size() < block_bytes && index + 1 < changes.size()) continue;
    file_.push(block);
    block.clear();
  }
}

bool SortedRuns::merge(const std::function<bool(Changes)>& write) const {
  constexpr std::size_t batch_bytes = 3U << 20U;
  std::deque<RunReader> runs;
  std::vector<RunReader*> heap;
  for (std::size_t run = 0; run < starts_.size(); ++run) {
    const std::size_t end = run + 1 < starts_.size() ? starts_[run + 1] : file_.size();
    if (runs.emplace_back(file_, starts_[run], end).next()) heap.push_back(&runs.back());
  }
  const auto comes_after = [](const RunReader* a, const RunReader* b) {
    return a->comes_after(*b);
  };
  std::ranges::make_heap(heap, comes_after);
  auto batch = std::make_shared<RecordBuffer>();
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, comes_after);
    const auto& [key, value, time] = heap.back()->change();
    if (batch->empty() || (*batch)[batch->size() - 1].key != key) {
      if (batch->bytes() >= batch_bytes &&
          !write(std::exchange(batch, std::make_shared<RecordBuffer>())))
        return false;
      batch->add(key, value, time);
    }
    heap.back()->next() ? void(std::ranges::push_heap(heap, comes_after)) : heap.pop_back();
  }
  return write(batch);
}

}  // namespace weir::detail
