#include "state/shared_copy.hpp"

namespace weir::detail {

class SharedCopy::Cursor final : public StorageCursor {
 public:
  Cursor(const Store& store, std::unique_ptr<StorageCursor> stored, const KeyRange& range)
      : stored_{std::move(stored)},
        is_reverse_{range.reverse},
        first_{store.changes.lower_bound(range.from)},
        end_{range.to ? store.changes.lower_bound(std::max(range.from, *range.to))
                      : store.changes.end()} {}

  bool next() override {
    do {
      if (std::exchange(has_used_stored_, false)) has_stored_ = stored_->next();
      change_ = first_ == end_ ? nullptr : &(is_reverse_ ? std::prev(end_) : first_)->second;
      if (change_ == nullptr) return has_used_stored_ = has_stored_;
      if (has_stored_) {
        const auto order = stored_->key() <=> change_->key.value_or("");
        const bool is_stored_first = is_reverse_ ? std::is_gt(order) : std::is_lt(order);
        has_used_stored_ = is_stored_first || std::is_eq(order);
        if (is_stored_first) {
          change_ = nullptr;
          return true;
        }
      }
      is_reverse_ ? --end_ : ++first_;
    } while (!change_->value);
    return true;
  }

  [[nodiscard]] std::string_view key() const override {
    return change_ != nullptr ? change_->key.value_or("") : stored_->key();
  }
  [[nodiscard]] Stored stored() const override {
    return change_ != nullptr ? Stored{change_->value.value_or(""), change_->time}
                              : stored_->stored();
  }

 private:
  std::unique_ptr<StorageCursor> stored_;
  bool is_reverse_;
  /// The changes that are yet to come.
  decltype(Store::changes)::const_iterator first_;
  decltype(Store::changes)::const_iterator end_;
  /// Null where the stored entry counts.
  const RecordBuffer::View* change_ = nullptr;
  bool has_stored_ = false;
  bool has_used_stored_ = true;
};

class SharedCopy::Reader final : public StorageReader {
 public:
  explicit Reader(const Store& store) : store_{store} {}

  std::optional<Stored> get(std::size_t table, std::string_view key) override {
    const auto change = store_.changes.find(key);
    if (change == store_.changes.end()) return stored_->get(table, key);
    const auto& [local, value, time] = change->second;
    return value ? std::optional{Stored{*value, time}} : std::nullopt;
  }
  std::unique_ptr<StorageCursor> cursor(std::size_t table, const KeyRange& range) override {
    return std::make_unique<Cursor>(store_, stored_->cursor(table, range), range);
  }
  void release() override { stored_->release(); }

 private:
  const Store& store_;
  std::unique_ptr<StorageReader> stored_ = store_.base.storage->reader();
};

bool SharedCopy::read(std::size_t index, Read read) {
  const std::scoped_lock lock{mutex_};
  const auto found = stores_.find(index);
  if (!role_ || found == stores_.end()) return false;
  Store& store = found->second;
  if (!store.unsorted.empty()) {
    const LastChanges& added =
        store.sorted.emplace_back(std::exchange(store.unsorted, {}), store.layout,
                                  std::min(store.base.clock, millis(store.base.expiry)));
    for (std::size_t place = 0; place < added.size(); ++place) {
      const RecordBuffer::View change = added.walk(place);
      store.changes.insert_or_assign(change.key.value_or(""), change);
    }
  }
  Reader reader{store};
  Role role = *role_;
  if (const auto& [generation, times] = expected_; generation == role.generation && !times.empty())
    role.behind_since = times.front();
  read(role, store.base, reader);
  return true;
}

void SharedCopy::expect_commit(Generation generation, Instant now) {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(expected_.first, generation) != generation) expected_.second.clear();
  expected_.second.push_back(now);
}

void SharedCopy::on_commit_taken(Generation generation) {
  const std::scoped_lock lock{mutex_};
  if (expected_.first == generation && !expected_.second.empty()) expected_.second.pop_front();
}

void SharedCopy::set_store(std::size_t store, const KeyLayout& layout, StoreBase base,
                           std::vector<Changes> unwritten) {
  // It is freed outside the lock.
  decltype(stores_)::node_type before;
  const std::scoped_lock lock{mutex_};
  before = stores_.extract(store);
  stores_.emplace(store, Store{layout, std::move(base), std::move(unwritten)});
}

void SharedCopy::add(std::size_t store, const Changes& changes, std::int64_t clock) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = stores_.find(store); found != stores_.end()) {
    found->second.unsorted.push_back(changes);
    found->second.base.clock = clock;
  }
}

void SharedCopy::set_expiry(std::size_t store, Timestamp expiry) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = stores_.find(store); found != stores_.end())
    found->second.base.expiry = expiry;
}

void SharedCopy::offer(const Role& role) {
  const std::scoped_lock lock{mutex_};
  role_ = role;
}

void SharedCopy::withdraw() {
  const std::scoped_lock lock{mutex_};
  role_.reset();
  stores_.clear();
}

}  // namespace weir::detail
