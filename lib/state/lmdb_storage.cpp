#include "state/lmdb_storage.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <mutex>

#include "state/lmdb_integrity.hpp"
#include "state/lmdb_table.hpp"

namespace weir::detail {
namespace {

using lmdb::check;
using lmdb::metadata_table;
using Transaction = std::unique_ptr<MDB_txn, decltype(&mdb_txn_abort)>;

constexpr unsigned most_readers = 2048;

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
    MDB_txn* transaction = nullptr;
    check(mdb_txn_begin(handle.get(), nullptr, flags, &transaction));
    return {transaction, mdb_txn_abort};
  }

  std::unique_ptr<MDB_env, decltype(&mdb_env_close)> handle{nullptr, mdb_env_close};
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
    return lmdb::get(snapshot(), environment_.tables[table], key);
  }

  std::unique_ptr<StorageCursor> cursor(std::size_t table, const KeyRange& range) override {
    return lmdb::open_cursor(snapshot(), environment_.tables[table], range);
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
      : directory_{std::move(directory)} {
    try {
      open(tables.size() + 1, map_bytes);
      const bool is_open = transact([&](MDB_txn* transaction) {
        check(mdb_dbi_open(transaction, metadata_table, MDB_CREATE, &metadata_));
        const std::string metadata{lmdb::read_metadata(transaction, metadata_).value_or("")};
        if (!metadata.empty()) read_metadata(metadata);
        bool has_new_table = metadata.empty();
        environment_.tables.clear();
        for (const std::string& name : tables) {
          MDB_dbi& table = environment_.tables.emplace_back();
          if (mdb_dbi_open(transaction, name.c_str(), 0, &table) == MDB_SUCCESS) continue;
          check(mdb_dbi_open(transaction, name.c_str(), MDB_CREATE, &table));
          has_new_table = true;
        }
        if (has_new_table) lmdb::write_metadata(transaction, metadata_, metadata);
      });
      if (!is_open) throw lmdb::Fault{MDB_MAP_FULL};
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
      return true;
    } catch (const lmdb::Fault& fault) {
      explain("write", fault);
    }
  }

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

  void open(std::size_t tables, std::size_t map_bytes) {
    std::error_code error;
    std::filesystem::create_directories(directory_, error);
    check(error.value());
    if (lmdb::inspect(directory_, lmdb::Depth::all) == lmdb::Contents::without_checksums)
      throw DamagedFiles{fmt::format("the local state in {} is damaged: it has no checksums",
                                     directory_.string())};
    reserve_lock_file(directory_);
    MDB_env* handle = nullptr;
    check(mdb_env_create(&handle));
    environment_.handle.reset(handle);
    check(mdb_env_set_maxdbs(handle, static_cast<MDB_dbi>(tables)));
    check(mdb_env_set_maxreaders(handle, most_readers));
    check(mdb_env_set_mapsize(handle, map_bytes));
    // Actors move between threads, so a reader's slot cannot belong to one.
    check(mdb_env_open(handle, directory_.c_str(), MDB_NOTLS, 0600));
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
    MDB_envinfo info{};
    check(mdb_env_info(environment_.handle.get(), &info));
    check(mdb_env_set_mapsize(environment_.handle.get(), info.me_mapsize * 4));
  }

  [[noreturn]] void explain(std::string_view verb, const lmdb::Fault& fault) const {
    // LMDB reports a write that was cut short as EIO.
    const int code = fault.code;
    const bool may_be_full = code == ENOSPC || code == EDQUOT || code == EFBIG || code == EIO;
    throw EnvironmentError{fmt::format(
        "cannot {} the local state in {}: {}. {}", verb, directory_.string(), fault.what(),
        may_be_full ? "The disk may be full. Nothing committed is lost: make room and start again"
                    : "If the files are damaged, delete that folder to restore it from Kafka")};
  }

  std::filesystem::path directory_;
  PageShare share_;
  Environment environment_;
  MDB_dbi metadata_ = 0;
};

}  // namespace

std::shared_ptr<Storage> open_lmdb_storage(
    const std::filesystem::path& directory, const std::vector<std::string>& tables,
    const std::function<void(std::string_view)>& read_metadata, std::size_t map_bytes) {
  return std::make_shared<LmdbStorage>(directory, tables, read_metadata, map_bytes);
}

}  // namespace weir::detail
