#pragma once

#include <fmt/format.h>

#include "service.hpp"
#include "weir/weir.hpp"

// The application that is simulated. Each of its outputs shows the state that it met.
//
//   payments   payer -> ID
//   rates      payee -> RATE, for a global store
//   receipts   payer -> ID, the payer's count, that within the window, and the payee's RATE
//   reminders  ID -> ID, from a timer
//   credits    payee -> ID, and the payee's count, after a repartition
//   approvals  payer -> ID, and the count of the payer's approvals, after a call

namespace weir::simulation {

inline constexpr std::int64_t payers = 12;
inline constexpr std::int64_t payees = 7;
inline constexpr Duration window_size{400};

inline std::string payee_of(std::int64_t id) { return fmt::format("payee-{}", id % payees); }
/// Such a payment erases its payer's count.
inline bool closes_account(std::int64_t id) { return id % 11 == 0; }
inline bool sets_reminder(std::int64_t id) { return id % 5 == 0; }
inline bool needs_approval(std::int64_t id) { return id % 3 == 0; }
inline Timestamp window_of(Timestamp time) { return time - time.time_since_epoch() % window_size; }

struct Variant {
  /// Processing takes simulated time.
  bool is_slow = false;
  bool has_memory_store = false;
  /// With none, there are no approvals.
  Service* service = nullptr;
  CallOrder call_order = CallOrder::by_key;
  /// Stands for an effect outside Kafka, which no transaction takes back. It is told the id.
  std::function<void(std::int64_t)> on_payment;
  /// They need the policy `skip`.
  bool has_bad_debits = false;
};

/// The second version also counts "notes", and the payments once more after a repartition, which
/// gives the tasks of the first other numbers.
Topology payments_topology(const Variant& variant, bool is_second_version);

using TextFlow = Flow<std::string, std::string>;

/// Adds its key's count to each value. It is kept in a new store of that name.
TextFlow counted(Topology& topology, const std::string& name, const TextFlow& flow,
                 StoreOptions options = {});

}  // namespace weir::simulation
