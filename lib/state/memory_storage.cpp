#include "state/memory_storage.hpp"

#include <absl/container/btree_map.h>

#include <mutex>
#include <shared_mutex>

namespace weir::detail {
namespace {

struct Cell {
  std::string value;
  Timestamp time;
};

using Table = absl::btree_map<std::string, Cell, std::less<>>;

struct Tables {
  std::shared_mutex mutex;
  std::vector<Table> tables;
};

class MemoryCursor final : public StorageCursor {
 public:
  MemoryCursor(Tables& data, std::size_t table, const KeyRange& range)
      : mutex_{data.mutex}, table_{data.tables.at(table)}, range_{range} {}

  bool next() override {
    const std::shared_lock lock{mutex_};
    const auto found = range_.reverse ? before() : after();
    started_ = true;
    if (found == table_.end() || !range_.contains(found->first)) return false;
    key_ = found->first;
    cell_ = found->second;
    return true;
  }

  [[nodiscard]] std::string_view key() const override { return key_; }
  [[nodiscard]] Stored stored() const override { return {cell_.value, cell_.time}; }

 private:
  [[nodiscard]] Table::const_iterator after() const {
    return started_ ? table_.upper_bound(key_) : table_.lower_bound(range_.from);
  }

  [[nodiscard]] Table::const_iterator before() const {
    auto bound = table_.end();
    if (started_) {
      bound = table_.lower_bound(key_);
    } else if (range_.to) {
      bound = table_.lower_bound(*range_.to);
    }
    return bound == table_.begin() ? table_.end() : std::prev(bound);
  }

  std::shared_mutex& mutex_;
  const Table& table_;
  const KeyRange& range_;
  bool started_ = false;
  std::string key_;
  Cell cell_;
};

class MemoryReader final : public StorageReader {
 public:
  explicit MemoryReader(Tables& data) : data_{data} {}

  std::optional<Stored> get(std::size_t table, std::string_view key) override {
    const std::shared_lock lock{data_.mutex};
    const auto found = data_.tables[table].find(key);
    if (found == data_.tables[table].end()) return std::nullopt;
    value_ = found->second.value;
    return Stored{value_, found->second.time};
  }

  std::unique_ptr<StorageCursor> cursor(std::size_t table, const KeyRange& range) override {
    return std::make_unique<MemoryCursor>(data_, table, range);
  }

  void release() override {}

 private:
  Tables& data_;
  std::string value_;
};

class MemoryStorage final : public Storage {
 public:
  explicit MemoryStorage(std::size_t tables) { data_.tables.resize(tables); }

  std::unique_ptr<StorageReader> reader() override { return std::make_unique<MemoryReader>(data_); }

  bool write(const std::vector<TableWrite>& writes, std::string_view /*metadata*/,
             Atomicity /*atomicity*/) override {
    for (std::size_t index = 0; index < writes.size(); ++index) {
      apply(writes[index], data_.tables.at(index));
    }
    return true;
  }

 private:
  void apply(const TableWrite& write, Table& table) {
    if (write.clear) {
      const std::scoped_lock lock{data_.mutex};
      table.clear();
    }
    // A change at a time, so that a large write holds up no reader.
    for (std::size_t index = 0; index < write.changes.size(); ++index) {
      const auto [bytes, value, time] = write.changes.walk(index);
      const std::string_view key = bytes.value_or("");
      const std::scoped_lock lock{data_.mutex};
      if (value) {
        table.insert_or_assign(std::string{key}, Cell{std::string{*value}, time});
      } else {
        table.erase(key);
      }
    }
    const std::scoped_lock lock{data_.mutex};
    table.erase(table.begin(), table.lower_bound(write.erase_below));
  }

  Tables data_;
};

}  // namespace

std::shared_ptr<Storage> make_memory_storage(std::size_t tables) {
  return std::make_shared<MemoryStorage>(tables);
}

}  // namespace weir::detail
