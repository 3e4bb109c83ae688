// A payment provider sends a notice again until it is acknowledged. This passes on each deposit
// once, keyed by its account.

#include "weir/fluent.hpp"
#include "weir/json.hpp"

using namespace std::chrono_literals;
using namespace weir;

// Longer than the provider goes on trying. The store holds an id for that long, and no longer.
constexpr Duration remember_for = 24h;

struct Deposit {
  std::string id;  // The same in each notice of one deposit.
  std::string account;
  Decimal amount;
  Timestamp sent;  // Of this notice, so whole notices cannot be compared.
  static auto fields() {
    return weir::fields("id", &Deposit::id, "account", &Deposit::account, "amount",
                        &Deposit::amount, "sent", &Deposit::sent);
  }
};

int main(int argc, char** argv) {
  const auto account_of = [](Unit, const Deposit& deposit) { return deposit.account; };
  const auto id_of = [](const std::string&, const Deposit& deposit) { return deposit.id; };

  Topology topology;
  // By the wall clock, a replay would see a month of notices within one day.
  stream(topology, "deposit-notices", serde::unit, serde::json<Deposit>(),
         {.time = [](const auto& notice) { return notice.value().sent; }})
      // Notices have no key, so copies may lie in any partition. A key brings them to one task.
      .select_key(account_of)
      .deduplicate("seen-deposits", remember_for, id_of)
      .to("deposits", serde::string, serde::json<Deposit>());

  // Keep the default of exactly-once, or a crash before a commit would make new duplicates.
  return run_main(topology, argc, argv);
}
