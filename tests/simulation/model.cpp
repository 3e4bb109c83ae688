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
};

/// Each key's are in the order of the log.
std::vector<Row> rows_of(const History& history, std::string_view topic) {
  std::vector<Row> rows;
  for (const auto& [place, records] : history.records) {
    if (place.topic != topic) continue;
    for (const auto& [offset, record] : records) {
      Row& row = rows.emplace_back(Row{record.key, {}, record.time});
      for (const auto word : absl::StrSplit(record.value.value(), ' '))
        row.numbers.push_back(std::stoll(std::string{word}));
    }
  }
  return rows;
}

class Model {
 public:
  Model(const History& history, Guarantee guarantee, std::int64_t first_calm)
      : history_{history}, guarantee_{guarantee}, first_calm_{first_calm} {}

  void check() const {
    check_deliveries("receipts", [](std::int64_t) { return true; });
    check_deliveries("credits", [](std::int64_t) { return true; });
    check_deliveries(debits_topic, [](std::int64_t) { return true; });
    check_deliveries("reminders", sets_reminder);
    if (!history_.has_zombie_output) check_order();
    check_rates();
    check_payers();
    check_payees();
  }

 private:
  /// Only at-most-once may lose a row, and the state must then be as if it had never come.
  [[nodiscard]] std::vector<Row> processed(std::vector<Row> rows, std::string_view results) const {
    std::set<std::int64_t> ids;
    for (const Row& result : rows_of(history_, results)) ids.insert(result.numbers[0]);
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
    for (const auto& [payer, numbers, time] : processed(payments_, "receipts")) {
      expected[numbers[0]] = {++counts[payer], ++windows[{payer, window_of(time)}]};
      if (closes_account(numbers[0])) counts.erase(payer);
    }
    for (const auto& [payer, numbers, time] : receipts_) {
      const auto [count, in_window] = expected.at(numbers[0]);
      if (numbers[1] == count && numbers[2] == in_window) continue;
      throw BrokenPromise{
          fmt::format("wrong state: receipt {} has the counts {} and {}, and not {} and {}",
                      numbers[0], numbers[1], numbers[2], count, in_window)};
    }
  }

  /// Against the repartition, which gives the order in which the debits met.
  void check_payees() const {
    std::map<std::string, std::vector<std::int64_t>> debits;
    for (const Row& debit : processed(rows_of(history_, debits_topic), "credits"))
      debits[debit.key].push_back(debit.numbers[0]);
    for (const auto& [payee, numbers, time] : rows_of(history_, "credits")) {
      const std::vector<std::int64_t>& ids = debits[payee];
      const auto place = static_cast<std::size_t>(numbers[1] - 1);
      if (place < ids.size() && ids[place] == numbers[0]) continue;
      throw BrokenPromise{
          fmt::format("wrong state: credit {} has the count {}", numbers[0], numbers[1])};
    }
  }

  const History& history_;
  Guarantee guarantee_;
  std::int64_t first_calm_;
  std::vector<Row> payments_ = rows_of(history_, "payments");
  std::vector<Row> receipts_ = rows_of(history_, "receipts");
};

}  // namespace

std::optional<std::string> find_broken_promise(const History& history, Guarantee guarantee,
                                               std::int64_t first_calm) try {
  Model{history, guarantee, first_calm}.check();
  return std::nullopt;
} catch (const BrokenPromise& broken) {
  return broken.what();
}

}  // namespace weir::simulation
