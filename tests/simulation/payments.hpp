#pragma once

#include <fmt/format.h>

#include "weir/weir.hpp"

// The application that is simulated. Each of its outputs shows the state that it met.
//
//   payments   payer -> ID
//   rates      payee -> RATE, for a global store
//   receipts   payer -> ID, the payer's count, that within the window, and the payee's RATE
//   reminders  ID -> ID, from a timer
//   credits    payee -> ID, and the payee's count, after a repartition

namespace weir::simulation {

inline constexpr std::int64_t payers = 12;
inline constexpr std::int64_t payees = 7;
inline constexpr Duration window_size{400};

inline std::string payee_of(std::int64_t id) { return fmt::format("payee-{}", id % payees); }
/// Such a payment erases its payer's count.
inline bool closes_account(std::int64_t id) { return id % 11 == 0; }
inline bool sets_reminder(std::int64_t id) { return id % 5 == 0; }
inline Timestamp window_of(Timestamp time) { return time - time.time_since_epoch() % window_size; }

/// With `is_slow`, processing takes simulated time. The second version also counts "notes", and
/// the payments once more after a repartition, which gives the tasks of the first other numbers.
Topology payments_topology(bool is_slow, bool has_memory_store, bool is_second_version);

}  // namespace weir::simulation
