// Two stateful stages whose every output shows the state that it met. A payment from the topic
// "payments", with its payer as the key and "ID PAYEE" as the value, reaches "receipts" with its
// payee as the key and "ID PAYMENTS_BY_PAYER PAYMENTS_TO_PAYEE" as the value. The second version
// has one more stage, which gives the second another number.

#include <cstdint>
#include <string>

#include "weir/weir.hpp"

namespace {

using Counts = weir::KeyValueStore<std::string, std::int64_t>;

std::string count_one(Counts& counts, const std::string& key) {
  std::int64_t count = 0;
  counts.update(key, [&](std::int64_t& stored) { count = ++stored; });
  return std::to_string(count);
}

class Debit final : public weir::Processor<std::string, std::string> {
 public:
  weir::Output<std::string, std::string> out;

  explicit Debit(Counts by_payer) : by_payer_{by_payer} {}

  void process(const Record& payment) override {
    const std::size_t payee_at = payment.value().find(' ') + 1;
    out.forward(payment.value().substr(payee_at),
                payment.value().substr(0, payee_at) + count_one(by_payer_, payment.key()));
  }

 private:
  Counts by_payer_;
};

class Credit final : public weir::Processor<std::string, std::string> {
 public:
  weir::Output<std::string, std::string> out;

  explicit Credit(Counts to_payee) : to_payee_{to_payee} {}

  void process(const Record& debit) override {
    out.forward(debit.key(), debit.value() + " " + count_one(to_payee_, debit.key()));
  }

 private:
  Counts to_payee_;
};

}  // namespace

int main(int argc, char** argv) {
  namespace serde = weir::serde;
  bool is_second_version = false;
  const auto build = [&] {
    weir::Topology topology;
    auto payments = topology.source("payments", serde::string, serde::string);
    if (is_second_version) {
      auto again = topology.repartition("again", payments, serde::string, serde::string);
      auto tallies = topology.key_value_store("tallies", serde::string, serde::int64);
      topology.discard(topology.processor<Credit>("tally", again, tallies).output());
    } else {
      topology.retire("tallies");
    }
    auto payers = topology.key_value_store("payers", serde::string, serde::int64);
    auto debits = topology.processor<Debit>("debit", payments, payers).output();
    auto by_payee = topology.repartition("debits", debits, serde::string, serde::string);
    auto payees = topology.key_value_store("payees", serde::string, serde::int64);
    auto receipts = topology.processor<Credit>("credit", by_payee, payees).output();
    topology.sink("receipts", receipts, serde::string, serde::string);
    return topology;
  };
  const auto choose = [&](const std::string& version) { is_second_version = version == "2"; };
  return weir::run_main(build, argc, argv,
                        {.description = "Counts payments by payer and payee.",
                         .options = {{"--version", "N", "Of the topology (1)", choose}}});
}
