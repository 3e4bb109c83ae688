#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "weir/calls.hpp"
#include "weir/stores.hpp"

namespace weir::detail {

/// Throws UsageError.
void check_call_options(std::string_view name, const CallOptions& options);

/// For `--reshard`: the record's key within the key of a pending call.
std::optional<std::string> key_of_pending_call(std::string_view place);

/// The records of one `stock::Call` that have no result yet, as bytes: when each is called, tried
/// again and forwarded.
class PendingCalls {
 public:
  /// Both are given a record's key, and the first its value. They may throw for that record.
  struct Step {
    std::function<void(NullableBytes, NullableBytes, std::shared_ptr<CallAttempt>)> call;
    std::function<void(NullableBytes, const void* result)> forward;
  };

  virtual ~PendingCalls() = default;
  virtual void add(NullableBytes key, NullableBytes value, Timestamp time, const Headers& headers,
                   const Origin& origin) = 0;
};

/// Call it in `init`. It takes up the records that the store holds.
std::unique_ptr<PendingCalls> resume_calls(Context& context, ByteStore store,
                                           const CallOptions& options, PendingCalls::Step step);

}  // namespace weir::detail
