#include "model.hpp"

#include <absl/strings/str_split.h>

#include <stdexcept>
#include <vector>

#include "payments.hpp"

namespace weir::simulation {
namespace {

using detail::Guarantee;

struct BrokenPromise : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A record's key, and the numbers in its value, of which the first is a payment's id.
struct Row {
  std::string key;
  std::vector<std::int64_t> numbers;
  Timestamp time;
  std::int64_t era;
};

/// Each key's are in the order in which they are read.
std::vector<Row> rows_of(const History& history, std::string_view topic) {
  std::vector<Row> rows;
  for (const auto& [place, records] : history.records) {
    if (place.topic != topic) continue;
    for (const auto& [offset, record] : records) {
      Row& row = rows.emplace_back(Row{record.key, {}, record.time, record.era});
      for (const auto word : absl::StrSplit(record.value.value(), ' '))
        row.numbers.push_back(std::stoll(std::string{word}));
    }
  }
  std::ranges::stable_sort(rows, {}, &Row::era);
  return rows;
}

/// Each row's count at `column` must be its place among its key's `sources`. That also holds for a
/// row that is repeated.
void check_counts(const std::vector<Row>& sources, const std::vector<Row>& rows, std::size_t column,
                  std::string_view what) {
  std::map<std::string, std::vector<std::int64_t>> ids_by_key;
  for (const Row& source : sources) ids_by_key[source.key].push_back(source.numbers[0]);
  for (const auto& [key, numbers, time, era] : rows) {
    const std::vector<std::int64_t>& ids = ids_by_key[key];
    const auto place = static_cast<std::size_t>(numbers[column] - 1);
    if (place < ids.size() && ids[place] == numbers[0]) continue;
    throw BrokenPromise{
        fmt::format("wrong state: {} {} has the count {}", what, numbers[0], numbers[column])};
  }
}

void check_unique(const History& history, std::string_view topic) {
  std::set<std::int64_t> ids;
  for (const Row& row : rows_of(history, topic)) {
    if (!ids.insert(row.numbers[0]).second)
      throw BrokenPromise{fmt::format("doubled: record {} is in {} twice", row.numbers[0], topic)};
  }
}

class Model {
 public:
  Model(const History& history, Guarantee guarantee, std::int64_t first_calm)
      : history_{history}, guarantee_{guarantee}, first_calm_{first_calm} {
    // A payer moves to another partition when the topic grows.
    std::ranges::sort(payments_, {}, [](const Row& payment) { return payment.numbers[0]; });
  }

  void check(bool makes_calls) const {
    check_deliveries("receipts", [](std::int64_t) { return true; });
    check_deliveries("credits", [](std::int64_t) { return true; });
    check_deliveries(debits_topic, [](std::int64_t) { return true; });
    check_deliveries("reminders", sets_reminder);
    check_order();
    check_rates();
    check_payers();
    check_payees();
    if (makes_calls) check_approvals();
  }

 private:
  /// Only at-most-once may lose a row, and the state must then be as if it had never come.
  [[nodiscard]] std::vector<Row> processed(std::vector<Row> rows, std::string_view results) const {
    const std::set<std::int64_t> ids = ids_in(history_, results);
    std::erase_if(rows, [&](const Row& row) { return !ids.contains(row.numbers[0]); });
    return rows;
  }

  void check_deliveries(std::string_view topic, bool (*is_due)(std::int64_t)) const {
    std::map<std::int64_t, int> copies;
    for (const Row& row : rows_of(history_, topic)) ++copies[row.numbers[0]];
    for (const Row& payment : payments_) {
      const std::int64_t id = payment.numbers[0];
      const bool may_be_lost = guarantee_ == Guarantee::at_most_once && id < first_calm_;
      const bool may_repeat = guarantee_ == Guarantee::at_least_once && topic != debits_topic;
      const int least = is_due(id) && !may_be_lost ? 1 : 0;
      const int most = !is_due(id) ? 0 : may_repeat ? INT32_MAX : 1;
      if (copies[id] < least)
        throw BrokenPromise{fmt::format("lost: payment {} is not in {}", id, topic)};
      if (copies[id] > most)
        throw BrokenPromise{
            fmt::format("doubled: payment {} is in {} {} times", id, topic, copies[id])};
    }
  }

  /// A replay may repeat a payer's receipts, but none first appears after a later one.
  void check_order() const {
    std::map<std::string, std::set<std::int64_t>> seen;
    for (const Row& receipt : receipts_) {
      std::set<std::int64_t>& ids = seen[receipt.key];
      const std::int64_t id = receipt.numbers[0];
      if (ids.insert(id).second && id < *ids.rbegin())
        throw BrokenPromise{
            fmt::format("out of order: receipt {} comes after {}", id, *ids.rbegin())};
    }
  }

  void check_rates() const {
    std::map<std::string, std::int64_t> last;
    for (const Row& rate : rows_of(history_, "rates")) last[rate.key] = rate.numbers[0];
    for (const Row& receipt : receipts_) {
      const std::int64_t id = receipt.numbers[0];
      if (receipt.numbers[3] < (id < first_calm_ ? 1 : last.at(payee_of(id))))
        throw BrokenPromise{
            fmt::format("payment {} has met a global store that was not up to date", id)};
    }
  }

  void check_payers() const {
    std::map<std::string, std::int64_t> counts;
    std::map<std::pair<std::string, Timestamp>, std::int64_t> windows;
    std::map<std::int64_t, std::pair<std::int64_t, std::int64_t>> expected;
    for (const auto& [payer, numbers, time, era] : processed(payments_, "receipts")) {
      expected[numbers[0]] = {++counts[payer], ++windows[{payer, window_of(time)}]};
      if (closes_account(numbers[0])) counts.erase(payer);
    }
    for (const auto& [payer, numbers, time, era] : receipts_) {
      const auto [count, in_window] = expected.at(numbers[0]);
      if (numbers[1] == count && numbers[2] == in_window) continue;
      throw BrokenPromise{
          fmt::format("wrong state: receipt {} has the counts {} and {}, and not {} and {}",
                      numbers[0], numbers[1], numbers[2], count, in_window)};
    }
  }

  /// Against the repartition, which gives the order in which the debits met.
  void check_payees() const {
    check_counts(processed(rows_of(history_, debits_topic), "credits"),
                 rows_of(history_, "credits"), 1, "credit");
  }

  /// A payment that has been processed keeps its call, even under at-most-once.
  void check_approvals() const {
    check_deliveries("approvals", needs_approval);
    std::vector<Row> called = processed(payments_, "receipts");
    std::erase_if(called, [](const Row& payment) { return !needs_approval(payment.numbers[0]); });
    if (processed(called, "approvals").size() < called.size())
      throw BrokenPromise{"lost: a payment has a receipt, but no approval"};
    check_counts(called, rows_of(history_, "approvals"), 1, "approval");
  }

  const History& history_;
  Guarantee guarantee_;
  std::int64_t first_calm_;
  std::vector<Row> payments_ = rows_of(history_, "payments");
  std::vector<Row> receipts_ = rows_of(history_, "receipts");
};

}  // namespace

std::optional<std::string> find_broken_promise(const History& history, Guarantee guarantee,
                                               std::int64_t first_calm, bool makes_calls) try {
  Model{history, guarantee, first_calm}.check(makes_calls);
  return std::nullopt;
} catch (const BrokenPromise& broken) {
  return broken.what();
}

std::int64_t waiting_calls(const History& history) {
  std::set<std::pair<std::int32_t, std::string_view>> waiting;
  for (const auto& [place, records] : history.records) {
    if (place.topic != changelog_of("calls")) continue;
    for (const auto& [offset, record] : records) {
      const std::pair<std::int32_t, std::string_view> call{place.partition, record.key};
      record.value ? void(waiting.insert(call)) : void(waiting.erase(call));
    }
  }
  return std::ssize(waiting);
}

std::optional<std::string> find_wrong_count(const History& history, Guarantee guarantee) try {
  check_unique(history, "counted");
  if (guarantee != Guarantee::at_least_once) check_unique(history, "seen");
  const std::vector<Row> counted = rows_of(history, "counted");
  check_counts(counted, counted, 1, "record");
  return std::nullopt;
} catch (const BrokenPromise& broken) {
  return broken.what();
}

std::set<std::int64_t> ids_in(const History& history, std::string_view topic) {
  std::set<std::int64_t> ids;
  for (const Row& row : rows_of(history, topic)) ids.insert(row.numbers[0]);
  return ids;
}

}  // namespace weir::simulation
