#pragma once

#include "maintenance/deployment.hpp"

namespace weir::detail::maintenance {

/// Where the user wants an input to start after a restore.
class StartChoice {
 public:
  /// Takes one of `RestoreOptions::start_inputs_at`, without its topic. Throws UsageError.
  explicit StartChoice(std::string_view text);

  /// The topic is a copy that has the same offsets.
  [[nodiscard]] bool keeps_offsets() const { return kind_ == Kind::snapshot; }
  [[nodiscard]] bool is_end() const { return kind_ == Kind::end; }
  /// For any other choice. Throws Error if a partition has no such offset.
  [[nodiscard]] broker::Offsets offsets_in(const std::vector<InputFacts>& partitions,
                                           broker::Clients& clients) const;

 private:
  enum class Kind { snapshot, start, end, time, offsets };

  Kind kind_ = Kind::time;
  Timestamp time_;
  std::map<std::int32_t, std::int64_t> offsets_;
};

/// By topic. The one for all other inputs has the empty name.
std::map<std::string, StartChoice> parse_start_choices(const std::vector<std::string>& texts);

}  // namespace weir::detail::maintenance
