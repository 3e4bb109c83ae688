#include "state/lmdb_storage.hpp"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <cstdio>
#include <mutex>

#include "base/clock.hpp"
#include "state/lmdb_integrity.hpp"
#include "state/lmdb_packing.hpp"
#include "state/lmdb_table.hpp"

namespace weir::detail {
namespace {

using lmdb::check;
using lmdb::metadata_table;
using lmdb::Transaction;

constexpr unsigned most_readers = 2048;
constexpr const char* packed_copy = "packed";

/// LMDB holds each page that a transaction changes in memory, and keeps that memory for as long as
/// its files are open. So all of a process's files share a budget.
class PageShare {
 public:
  PageShare() { ++holders; }
  PageShare(const PageShare&) = delete;
  PageShare& operator=(const PageShare&) = delete;
  ~PageShare() { --holders; }

  [[nodiscard]] static std::size_t bytes() {
    return std::max<std::size_t>((16U << 20U) / std::max<std::size_t>(holders, 4), 256U << 10U);
  }

 private:
  static inline std::atomic<std::size_t> holders = 0;
};

/// LMDB maps its lock file with holes in it, and touching one on a full disk is a SIGBUS.
void reserve_lock_file(const std::filesystem::path& directory) {
  constexpr off_t bytes = off_t{most_readers + 2} * 64;
  const int file = open((directory / "lock.mdb").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) throw lmdb::Fault{errno};
  const int result = posix_fallocate(file, 0, bytes);
  close(file);
  check(result);
}

/// Keeps readers out while the map is replaced, since their pointers lead into it.
class ReaderGate {
 public:
  void enter() {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return !is_closing_; });
    ++readers_;
  }

  void leave() {
    const std::scoped_lock lock{mutex_};
    if (--readers_ == 0 && is_closing_) changed_.notify_all();
  }

  /// Gives up soon, because a reader may be a processor that is blocked.
  bool run_alone(const std::function<void()>& action) {
    std::unique_lock lock{mutex_};
    is_closing_ = true;
    const bool is_alone =
        changed_.wait_for(lock, std::chrono::milliseconds{100}, [&] { return readers_ == 0; });
    is_closing_ = false;
    changed_.notify_all();
    if (is_alone) action();
    return is_alone;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int readers_ = 0;
  bool is_closing_ = false;
};

struct Environment {
  [[nodiscard]] Transaction begin(unsigned flags) const {
    // It is closed only if a smaller file could not be opened in its place.
    if (!handle) throw lmdb::Fault{EIO};
    return lmdb::begin(handle.get(), flags);
  }

  lmdb::Handle handle{nullptr, mdb_env_close};
  std::vector<MDB_dbi> tables;
  ReaderGate gate;
};

class LmdbReader final : public StorageReader {
 public:
  explicit LmdbReader(Environment& environment) : environment_{environment} {}
  LmdbReader(const LmdbReader&) = delete;
  LmdbReader& operator=(const LmdbReader&) = delete;
  ~LmdbReader() override { release(); }

  std::optional<Stored> get(std::size_t table, std::string_view key) override {
    // The tables may be looked at only within the gate.
    MDB_txn* transaction = snapshot();
    return lmdb::get(transaction, environment_.tables[table], key);
  }

  std::unique_ptr<StorageCursor> cursor(std::size_t table, const KeyRange& range) override {
    MDB_txn* transaction = snapshot();
    return lmdb::open_cursor(transaction, environment_.tables[table], range);
  }

  void release() override {
    snapshot_.reset();
    if (std::exchange(is_inside_, false)) environment_.gate.leave();
  }

 private:
  MDB_txn* snapshot() {
    if (!std::exchange(is_inside_, true)) environment_.gate.enter();
    if (!snapshot_) snapshot_ = environment_.begin(MDB_RDONLY);
    return snapshot_.get();
  }

  Environment& environment_;
  Transaction snapshot_{nullptr, mdb_txn_abort};
  bool is_inside_ = false;
};

class LmdbStorage final : public Storage {
 public:
  LmdbStorage(std::filesystem::path directory, const std::vector<std::string>& tables,
              const std::function<void(std::string_view)>& read_metadata, std::size_t map_bytes)
      : directory_{std::move(directory)}, names_{tables} {
    try {
      check_files();
      open(map_bytes, read_metadata);
    } catch (const lmdb::Fault& fault) {
      explain("open", fault);
    }
  }

  std::unique_ptr<StorageReader> reader() override {
    return std::make_unique<LmdbReader>(environment_);
  }

  bool write(const std::vector<TableWrite>& tables, std::string_view metadata,
             Atomicity atomicity) override {
    try {
      for (Progress written; !written.is_done;) {
        Progress reached;
        const bool is_written = transact([&](MDB_txn* transaction) {
          reached = write_part(transaction, tables, written, atomicity);
          if (reached.is_done) lmdb::write_metadata(transaction, metadata_, std::string{metadata});
        });
        if (!is_written) return false;
        written = reached;
      }
      shrink_if_mostly_empty();
      return true;
    } catch (const lmdb::Fault& fault) {
      explain("write", fault);
    }
  }

  [[nodiscard]] std::optional<std::filesystem::path> folder() const override { return directory_; }

 private:
  struct Progress {
    std::size_t table = 0;
    std::size_t change = 0;
    bool is_done = false;
  };

  Progress write_part(MDB_txn* transaction, const std::vector<TableWrite>& tables, Progress at,
                      Atomicity atomicity) const {
    lmdb::PageBudget budget{atomicity == Atomicity::all_or_nothing ? SIZE_MAX : PageShare::bytes()};
    while (at.table < tables.size() && lmdb::apply(transaction, environment_.tables.at(at.table),
                                                   tables[at.table], at.change, budget)) {
      at = {at.table + 1};
    }
    at.is_done = at.table == tables.size();
    return at;
  }

  void check_files() const {
    std::error_code error;
    std::filesystem::create_directories(directory_, error);
    check(error.value());
    if (lmdb::inspect(directory_, lmdb::Depth::all) == lmdb::Contents::without_checksums)
      throw DamagedFiles{fmt::format("the local state in {} is damaged: it has no checksums",
                                     directory_.string())};
    std::filesystem::remove_all(directory_ / packed_copy, error);
  }

  void open(std::size_t map_bytes, const std::function<void(std::string_view)>& read_metadata) {
    // Those of earlier builds are opened for a packed copy.
    constexpr std::size_t other_tables = 64;
    reserve_lock_file(directory_);
    lmdb::Handle handle = lmdb::make_handle(names_.size() + other_tables, map_bytes);
    check(mdb_env_set_maxreaders(handle.get(), most_readers));
    // Actors move between threads, so a reader's slot cannot belong to one. Reading ahead would
    // only crowd out the pages in use, once the file is larger than memory.
    check(mdb_env_open(handle.get(), directory_.c_str(), MDB_NOTLS | MDB_NORDAHEAD, 0600));
    environment_.handle = std::move(handle);
    const bool is_open = transact([&](MDB_txn* transaction) {
      // Another program that had the old file open may have set up the new lock file for it.
      if (mdb_txn_id(transaction) != info().me_last_txnid + 1) throw lmdb::Fault{EBUSY};
      check(mdb_dbi_open(transaction, metadata_table, MDB_CREATE, &metadata_));
      const std::string metadata{lmdb::read_metadata(transaction, metadata_).value_or("")};
      if (!metadata.empty()) read_metadata(metadata);
      bool has_new_table = metadata.empty();
      environment_.tables.clear();
      for (const std::string& name : names_) {
        MDB_dbi& table = environment_.tables.emplace_back();
        if (mdb_dbi_open(transaction, name.c_str(), 0, &table) == MDB_SUCCESS) continue;
        check(mdb_dbi_open(transaction, name.c_str(), MDB_CREATE, &table));
        has_new_table = true;
      }
      if (has_new_table) lmdb::write_metadata(transaction, metadata_, metadata);
    });
    if (!is_open) throw lmdb::Fault{MDB_MAP_FULL};
  }

  [[nodiscard]] MDB_envinfo info() const {
    MDB_envinfo info{};
    check(mdb_env_info(environment_.handle.get(), &info));
    return info;
  }

  /// In the file, and in its open tables.
  [[nodiscard]] std::pair<std::size_t, std::size_t> pages() const {
    const Transaction transaction = environment_.begin(MDB_RDONLY);
    std::size_t used = 0;
    for (const MDB_dbi table : environment_.tables) {
      MDB_stat stat{};
      check(mdb_stat(transaction.get(), table, &stat));
      used += stat.ms_branch_pages + stat.ms_leaf_pages + stat.ms_overflow_pages;
    }
    return {info().me_last_pgno, used};
  }

  /// LMDB uses free pages again, but never gives them back.
  void shrink_if_mostly_empty() {
    // Each transaction frees the pages that it has changed, which in a small file may be all.
    constexpr std::size_t least_pages = 8192;
    const auto [all, used] = pages();
    if (all < std::max(2 * (used + other_pages_), least_pages) || steady_now() < next_shrink_)
      return;
    const std::filesystem::path copy = directory_ / packed_copy;
    std::error_code ignored;
    std::filesystem::create_directory(copy, ignored);
    const absl::Cleanup tidying = [&] { std::filesystem::remove_all(copy, ignored); };
    next_shrink_ = steady_now() + std::chrono::minutes{1};
    try {
      lmdb::write_packed_copy(environment_.begin(MDB_RDONLY).get(), copy);
    } catch (const lmdb::Fault&) {
      // Only space is at stake, and there may be none for a copy.
      return;
    }
    environment_.gate.run_alone([&] {
      const std::size_t map_bytes = info().me_mapsize;
      environment_.handle.reset();
      // Whoever still reads the old file keeps its locks.
      if (unlink((directory_ / "lock.mdb").c_str()) != 0 ||
          std::rename((copy / "data.mdb").c_str(), (directory_ / "data.mdb").c_str()) != 0)
        throw lmdb::Fault{errno};
      open(map_bytes, [](std::string_view) {});
      const auto [all_now, used_now] = pages();
      other_pages_ = all_now - used_now;
      next_shrink_ = {};
    });
  }

  /// A full map ruins the transaction, so it is run again in a larger one.
  bool transact(const std::function<void(MDB_txn*)>& body) {
    for (;;) {
      try {
        // A reader that was killed, such as `weir state`, would keep old pages alive for ever.
        check(mdb_reader_check(environment_.handle.get(), nullptr));
        Transaction transaction = environment_.begin(0);
        body(transaction.get());
        check(mdb_txn_commit(transaction.release()));
        return true;
      } catch (const lmdb::Fault& fault) {
        if (fault.code != MDB_MAP_FULL) throw;
      }
      if (!environment_.gate.run_alone([&] { grow(); })) return false;
    }
  }

  void grow() const {
    check(mdb_env_set_mapsize(environment_.handle.get(), info().me_mapsize * 4));
  }

  [[noreturn]] void explain(std::string_view verb, const lmdb::Fault& fault) const {
    // LMDB reports a write that was cut short as EIO.
    const int code = fault.code;
    const bool may_be_full = code == ENOSPC || code == EDQUOT || code == EFBIG || code == EIO;
    throw EnvironmentError{fmt::format(
        "cannot {} the local state in {}: {}. {}", verb, directory_.string(), fault.what(),
        code == EMFILE || code == ENFILE ? "The files are sound. Each task needs three "
                                           "descriptors: raise the limit on open files (ulimit -n)"
        : may_be_full ? "The disk may be full. Nothing committed is lost: make room and start again"
                      : "If the files are damaged, delete that folder to restore it from Kafka")};
  }

  std::filesystem::path directory_;
  std::vector<std::string> names_;
  PageShare share_;
  Environment environment_;
  MDB_dbi metadata_ = 0;
  /// Those of tables that are not open, as far as a packed copy has shown them.
  std::size_t other_pages_ = 0;
  Instant next_shrink_;
};

}  // namespace

std::shared_ptr<Storage> open_lmdb_storage(
    const std::filesystem::path& directory, const std::vector<std::string>& tables,
    const std::function<void(std::string_view)>& read_metadata, std::size_t map_bytes) {
  return std::make_shared<LmdbStorage>(directory, tables, read_metadata, map_bytes);
}

}  // namespace weir::detail
