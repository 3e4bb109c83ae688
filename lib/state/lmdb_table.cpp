#include "state/lmdb_table.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/clock.hpp"
#include "weir/detail/big_endian.hpp"

namespace weir::detail::lmdb {
namespace {

// A key is stored as a zero byte and its head. A longer key adds the hash of its tail and a number
// that tells colliding tails apart, and keeps the tail in the value.
constexpr std::size_t longest_head = 498;
constexpr std::size_t hash_size = 8;
constexpr std::size_t slot_size = 4;
constexpr std::size_t time_size = 8;
constexpr std::size_t tail_length_size = 4;

std::string_view tail_of(std::string_view key) {
  return key.substr(std::min(key.size(), longest_head));
}

class EncodedKey {
 public:
  explicit EncodedKey(std::string_view key) : size_{1 + std::min(key.size(), longest_head)} {
    bytes_[0] = '\0';
    std::copy_n(key.begin(), size_ - 1, &bytes_[1]);
  }

  template <class Number>
  void append(Number number) {
    store_big_endian(number, &bytes_.at(size_));
    size_ += sizeof number;
  }

  [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, 1 + longest_head + hash_size + slot_size> bytes_;
  std::size_t size_;
};

struct Row {
  std::string_view head;
  std::string_view tail;
  Stored stored;
};

/// The value without its checksum.
std::string_view verified(std::string_view key, std::string_view value) {
  if (is_intact(key, value)) return value.substr(0, value.size() - checksum_size);
  throw DamagedFiles{
      "the local state is damaged: an entry's checksum is wrong. The next start rebuilds it"};
}

class Cursor {
 public:
  Cursor(MDB_txn* transaction, MDB_dbi table) {
    check(mdb_cursor_open(transaction, table, &cursor_));
  }
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor() { mdb_cursor_close(cursor_); }

  bool move(MDB_cursor_op operation, std::string_view key = {}) {
    key_ = to_val(key);
    const int result = mdb_cursor_get(cursor_, &key_, &value_, operation);
    if (result != MDB_NOTFOUND) check(result);
    return result == MDB_SUCCESS;
  }

  [[nodiscard]] std::string_view raw_key() const { return to_view(key_); }
  [[nodiscard]] std::string_view raw_value() const { return to_view(value_); }

  [[nodiscard]] Row row() const {
    std::string_view value = verified(raw_key(), raw_value());
    Row row{raw_key().substr(1, longest_head), {}, {}};
    row.stored.time = timestamp(load_big_endian<std::int64_t>(value));
    value.remove_prefix(time_size);
    if (key_.mv_size > 1 + longest_head) {
      row.tail = value.substr(tail_length_size, load_big_endian<std::uint32_t>(value));
      value.remove_prefix(tail_length_size + row.tail.size());
    }
    row.stored.value = value;
    return row;
  }

  /// Moves to a long key's row if it has one. Either way `encoded` becomes where it belongs.
  bool find_long(std::string_view key, EncodedKey& encoded) {
    const std::string_view tail = tail_of(key);
    encoded.append(XXH64(tail.data(), tail.size(), 0));
    std::uint32_t slot = 0;
    bool found = false;
    for (bool more = move(MDB_SET_RANGE, encoded.view());
         more && raw_key().starts_with(encoded.view()); more = move(MDB_NEXT)) {
      slot = load_big_endian<std::uint32_t>(raw_key().data() + encoded.view().size());
      found = row().tail == tail;
      if (found) break;
      ++slot;
    }
    encoded.append(slot);
    return found;
  }

  void put(std::string_view raw_key, std::string_view tail, Stored stored, unsigned flags) {
    const std::size_t extra = tail.empty() ? 0 : tail_length_size + tail.size();
    MDB_val key = to_val(raw_key);
    const std::size_t size = time_size + extra + stored.value.size();
    value_ = {size + checksum_size, nullptr};
    check(mdb_cursor_put(cursor_, &key, &value_, flags | MDB_RESERVE));
    char* out = static_cast<char*>(value_.mv_data);
    store_big_endian(millis(stored.time), out);
    if (!tail.empty()) {
      store_big_endian(static_cast<std::uint32_t>(tail.size()), out + time_size);
      tail.copy(out + time_size + tail_length_size, tail.size());
    }
    stored.value.copy(out + time_size + extra, stored.value.size());
    store_big_endian(checksum_of(raw_key, {out, size}), out + size);
  }

  void erase() { check(mdb_cursor_del(cursor_, 0)); }

 private:
  MDB_cursor* cursor_ = nullptr;
  MDB_val key_{};
  MDB_val value_{};
};

/// Long keys with one head lie in order of their hashes, so each such run is sorted on the way.
class RangeCursor final : public StorageCursor {
 public:
  RangeCursor(MDB_txn* transaction, MDB_dbi table, const KeyRange& range)
      : cursor_{transaction, table}, range_{range}, has_row_{seek()} {}

  bool next() override {
    while (take_row()) {
      if (range_.contains(key_)) return true;
      if (range_.reverse == (key_ < range_.from)) break;
    }
    return false;
  }

  [[nodiscard]] std::string_view key() const override { return key_; }
  [[nodiscard]] Stored stored() const override { return stored_; }

 private:
  bool seek() {
    if (!range_.reverse) return cursor_.move(MDB_SET_RANGE, EncodedKey{range_.from}.view());
    if (!range_.to) return cursor_.move(MDB_LAST);
    EncodedKey bound{*range_.to};
    if (range_.to->size() > longest_head) {
      bound.append(UINT64_MAX);
      bound.append(UINT32_MAX);
    }
    return cursor_.move(cursor_.move(MDB_SET_RANGE, bound.view()) ? MDB_PREV : MDB_LAST);
  }

  void step() { has_row_ = cursor_.move(range_.reverse ? MDB_PREV : MDB_NEXT); }

  bool take_row() {
    if (run_.empty()) {
      if (!has_row_) return false;
      const Row row = cursor_.row();
      if (row.tail.empty()) {
        key_ = row.head;
        stored_ = row.stored;
        step();
        return true;
      }
      load_run(row.head);
    }
    key_ = long_key_.assign(run_.back().head).append(run_.back().tail);
    stored_ = run_.back().stored;
    run_.pop_back();
    return true;
  }

  void load_run(std::string_view head) {
    for (; has_row_ && cursor_.row().head == head && !cursor_.row().tail.empty(); step()) {
      run_.push_back(cursor_.row());
    }
    std::ranges::sort(run_, {}, &Row::tail);
    if (!range_.reverse) std::ranges::reverse(run_);
  }

  Cursor cursor_;
  const KeyRange& range_;
  bool has_row_;
  std::vector<Row> run_;
  std::string long_key_;
  std::string_view key_;
  Stored stored_;
};

}  // namespace

void for_each_raw(MDB_txn* transaction, MDB_dbi table,
                  const std::function<void(std::string_view key, std::string_view value)>& visit) {
  for (Cursor cursor{transaction, table}; cursor.move(MDB_NEXT);)
    visit(cursor.raw_key(), cursor.raw_value());
}

std::optional<std::string_view> read_metadata(MDB_txn* transaction, MDB_dbi table) {
  Cursor cursor{transaction, table};
  if (!cursor.move(MDB_SET, metadata_key) || cursor.raw_value().empty()) return std::nullopt;
  return cursor.raw_value();
}

void write_metadata(MDB_txn* transaction, MDB_dbi table, const std::string& metadata) {
  MDB_dbi all = 0;
  check(mdb_dbi_open(transaction, nullptr, 0, &all));
  std::string tables;
  for_each_raw(transaction, all, [&](std::string_view name, auto) { tables.append(name) += ' '; });
  const auto put = [&](std::string_view key, const std::string& value) {
    MDB_val raw_key = to_val(key);
    MDB_val raw_value = to_val(value);
    check(mdb_put(transaction, table, &raw_key, &raw_value, 0));
  };
  put(metadata_key, metadata);
  put(metadata_checksum_key, checksum_of_metadata(tables, metadata));
}

std::optional<Stored> get(MDB_txn* transaction, MDB_dbi table, std::string_view key) {
  EncodedKey encoded{key};
  if (key.size() > longest_head) {
    Cursor cursor{transaction, table};
    if (!cursor.find_long(key, encoded)) return std::nullopt;
    return cursor.row().stored;
  }
  MDB_val raw_key = to_val(encoded.view());
  MDB_val raw_value{};
  const int result = mdb_get(transaction, table, &raw_key, &raw_value);
  if (result == MDB_NOTFOUND) return std::nullopt;
  check(result);
  const std::string_view value = verified(encoded.view(), to_view(raw_value));
  return Stored{value.substr(time_size), timestamp(load_big_endian<std::int64_t>(value))};
}

std::unique_ptr<StorageCursor> open_cursor(MDB_txn* transaction, MDB_dbi table,
                                           const KeyRange& range) {
  return std::make_unique<RangeCursor>(transaction, table, range);
}

void PageBudget::touch(std::string_view value) {
  // Changes come in order, so a value that lies far from the last page is on one more.
  constexpr std::size_t page_bytes = 4096;
  const auto address = reinterpret_cast<std::uintptr_t>(value.data());
  if (std::max(address, page_) - std::min(address, page_) < page_bytes) return;
  page_ = address;
  left_ -= std::min(left_, std::max(page_bytes, value.size()));
}

bool apply(MDB_txn* transaction, MDB_dbi table, const TableWrite& write, std::size_t& next,
           PageBudget& budget) {
  if (write.clear && next == 0) check(mdb_drop(transaction, table, 0));
  Cursor cursor{transaction, table};
  // Appending skips the search and fills pages to the brim, which is most of a restore.
  std::string last{cursor.move(MDB_LAST) ? cursor.raw_key() : ""};
  for (; next < write.changes.size(); ++next) {
    if (budget.is_spent()) return false;
    const auto [bytes, value, time] = write.changes.walk(next);
    const std::string_view key = bytes.value_or("");
    EncodedKey encoded{key};
    const std::string_view tail = tail_of(key);
    const bool has_long_row = !tail.empty() && cursor.find_long(key, encoded);
    const bool is_past_last = encoded.view() > last;
    if (value) {
      cursor.put(encoded.view(), tail, {*value, time}, is_past_last ? MDB_APPEND : 0);
      budget.touch(cursor.raw_value());
      if (is_past_last) last = encoded.view();
    } else if (has_long_row || (tail.empty() && cursor.move(MDB_SET, encoded.view()))) {
      budget.touch(cursor.raw_value());
      cursor.erase();
    }
  }
  while (cursor.move(MDB_FIRST) && cursor.raw_key().substr(1, longest_head) < write.erase_below)
    cursor.erase();
  return true;
}

}  // namespace weir::detail::lmdb
