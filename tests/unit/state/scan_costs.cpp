#include <fmt/core.h>

#include "store_rig.hpp"

namespace weir::detail::test {
namespace {

/// One store over storage that counts the rows that its cursors pass.
template <class Handle>
class Counted {
 public:
  template <class Declare>
  explicit Counted(Declare declare) : blueprint_{with_store(declare)} {
    StoreBases bases = state_.bases();
    bases.at(0).storage = std::make_shared<Table>(bases.at(0).storage, rows_passed);
    stores_.emplace(blueprint_, bases, false);
    stores_->environment().is_writable = true;
  }

  Handle store() { return Access::make<Handle>(static_cast<StoreCore&>(stores_->at(0))); }

  /// Gives the number of changelog records.
  std::size_t commit() {
    stores_->keep();
    const std::uint64_t seal = stores_->open_seal();
    const Changes changes = stores_->seal(SIZE_MAX).at(0);
    state_.add(0, changes);
    REQUIRE(state_.flush());
    stores_->on_durable(seal);
    return changes->size();
  }

  std::size_t rows_passed = 0;

 private:
  struct Cursor final : StorageCursor {
    Cursor(std::unique_ptr<StorageCursor> real, std::size_t& count)
        : real{std::move(real)}, count{count} {}
    bool next() override {
      ++count;
      return real->next();
    }
    [[nodiscard]] std::string_view key() const override { return real->key(); }
    [[nodiscard]] Stored stored() const override { return real->stored(); }

    std::unique_ptr<StorageCursor> real;
    std::size_t& count;
  };
  struct Reader final : StorageReader {
    Reader(std::unique_ptr<StorageReader> real, std::size_t& count)
        : real{std::move(real)}, count{count} {}
    std::optional<Stored> get(std::size_t table, std::string_view key) override {
      return real->get(table, key);
    }
    std::unique_ptr<StorageCursor> cursor(std::size_t table, const KeyRange& range) override {
      return std::make_unique<Cursor>(real->cursor(table, range), count);
    }
    void release() override { real->release(); }

    std::unique_ptr<StorageReader> real;
    std::size_t& count;
  };
  struct Table final : Storage {
    Table(std::shared_ptr<Storage> real, std::size_t& count)
        : real{std::move(real)}, count{count} {}
    std::unique_ptr<StorageReader> reader() override {
      return std::make_unique<Reader>(real->reader(), count);
    }
    bool write(const std::vector<TableWrite>& tables, std::string_view metadata,
               Atomicity atomicity) override {
      return real->write(tables, metadata, atomicity);
    }

    std::shared_ptr<Storage> real;
    std::size_t& count;
  };

  Blueprint blueprint_;
  LocalState state_{blueprint_, {0}, std::nullopt};
  std::optional<StoreSet> stores_;
};

constexpr std::int64_t stored_rows = 2000;

std::string padded(std::int64_t number) { return fmt::format("{:05}", number); }
auto declare_bytes(Topology& topology) { return topology.byte_store("bytes"); }
auto declare_sessions(Topology& topology) {
  return topology.session_store("sessions", serde::string, serde::int64, std::chrono::hours{1});
}
using CountedSessions = Counted<SessionStore<std::string, std::int64_t>>;

}  // namespace

TEST_SUITE_BEGIN("what scans and erasures cost");

TEST_CASE("taking a queue's next row passes a few stored rows, however many have been taken") {
  for (const ScanOrder order : {ScanOrder::ascending, ScanOrder::descending}) {
    Counted<ByteStore> queue{declare_bytes};
    for (std::int64_t row = 0; row < stored_rows; ++row) queue.store().put(padded(row), "");
    queue.commit();
    for (std::int64_t row = 0; row < stored_rows; ++row) {
      const std::string key = (*queue.store().all(order).begin()).key();
      REQUIRE(key == padded(order == ScanOrder::ascending ? row : stored_rows - 1 - row));
      queue.store().erase(key);
    }
    CHECK(queue.rows_passed < 6 * stored_rows);
  }
}

TEST_CASE("closing sessions a millisecond at a time passes their segment once") {
  CountedSessions sessions{declare_sessions};
  for (std::int64_t end = 0; end < stored_rows; ++end)
    sessions.store().put(padded(stored_rows - end), {timestamp(end), timestamp(end)}, end);
  sessions.commit();
  for (std::int64_t end = 0; end < stored_rows; ++end) {
    std::vector<std::int64_t> closed;
    for (const auto& row : sessions.store().fetch_all(timestamp(end), timestamp(end)))
      closed.push_back(row.value());
    REQUIRE(closed == std::vector{end});
  }
  CHECK(sessions.rows_passed < 2 * stored_rows);
}

TEST_CASE("fetching a session that grows seeks in storage only at first") {
  CountedSessions sessions{declare_sessions};
  sessions.store().put("another", {timestamp(0), timestamp(3'000'000)}, 0);
  sessions.store().put("k", {timestamp(0), timestamp(0)}, 0);
  sessions.commit();
  for (std::int64_t end = 1; end < stored_rows; ++end) {
    std::vector<Window> found;
    for (const auto& row : sessions.store().fetch("k", timestamp(end - 1)))
      found.push_back(row.key().window);
    REQUIRE(found == std::vector<Window>{{timestamp(0), timestamp(end - 1)}});
    sessions.store().erase("k", found.front());
    sessions.store().put("k", {timestamp(0), timestamp(end)}, end);
  }
  CHECK(sessions.rows_passed < 40);
}

TEST_CASE("a session that lasts to the end of time is found from there") {
  CountedSessions sessions{declare_sessions};
  sessions.store().put("k", {timestamp(1), Timestamp::max()}, 7);
  std::vector<std::int64_t> found;
  for (const auto& row : sessions.store().fetch("k", Timestamp::max()))
    found.push_back(row.value());
  CHECK(found == std::vector<std::int64_t>{7});
}

TEST_CASE("a fetch of sessions meets what is written ahead of it, however many there are") {
  for (const std::int64_t count : {3, 100}) {
    CountedSessions sessions{declare_sessions};
    const auto at = [](std::int64_t time) { return Window{timestamp(time), timestamp(time)}; };
    for (std::int64_t number = 0; number < count; ++number)
      sessions.store().put("k", at(10 * number), 10 * number);
    std::vector<std::int64_t> met;
    for (const auto& row : sessions.store().fetch("k")) {
      met.push_back(row.value());
      if (met.size() > 1) continue;
      sessions.store().put("k", at(5), 5);
      sessions.store().erase("k", at(10));
    }
    REQUIRE(std::ssize(met) == count);
    CHECK(std::vector(met.begin(), met.begin() + 3) == std::vector<std::int64_t>{0, 5, 20});
  }
}

TEST_CASE("a scan of all windows leaves out those that it adds to the segment itself") {
  CountedSessions sessions{declare_sessions};
  for (std::int64_t end = 0; end < 3; ++end)
    sessions.store().put("k", {timestamp(end), timestamp(end)}, end);
  int count = 0;
  for (const auto& row : sessions.store().fetch_all(timestamp(1), timestamp(2))) {
    sessions.store().put(row.key().key + "+", row.key().window, 0);
    REQUIRE(++count <= 2);
  }
  CHECK(count == 2);
}

TEST_CASE("an entry that comes and goes between two commits is not logged") {
  Counted<ByteStore> bytes{declare_bytes};
  bytes.store().put("old", "1");
  CHECK(bytes.commit() == 1);
  for (const char* key : {"old", "new"}) {
    bytes.store().put(key, "2");
    bytes.store().erase(key);
  }
  CHECK(bytes.commit() == 1);
  CHECK(!bytes.store().contains("old"));
}

TEST_CASE("the erased session that set its store's clock is logged, for the clock's sake") {
  CountedSessions sessions{declare_sessions};
  for (const std::int64_t end : {1, 2, 3}) {
    sessions.store().put("k", {timestamp(0), timestamp(end)}, end);
    sessions.store().erase("k", {timestamp(0), timestamp(end)});
  }
  CHECK(sessions.commit() == 1);
}

TEST_SUITE_END();

}  // namespace weir::detail::test
