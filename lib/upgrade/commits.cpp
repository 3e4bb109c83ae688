#include "upgrade/commits.hpp"

#include <absl/strings/numbers.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "base/clock.hpp"

namespace weir::detail::upgrade {
namespace {

/// The numbers that an earlier release kept with one input. Each name starts with "weir.", and
/// HASH is the XXH32 of a topic's, a processor's or a store's name.
///
///     lineage       The task's lineage.
///     end.HASH      A changelog's end.
///     end.at        The stamp; see `stamp_of`.
///     end.lost      The input holds other records from this offset on, and nobody accepted that.
///     v.HASH        The version of a changelog's values.
///     end.twHASH    An input's watermark. "th" is a hold, "to" the watermark that a processor has
///                   passed on, and "te" a store's expiry.
///     end.tc        Whether records are claimed. "tp" is whether work is pending, and "tx" how
///                   many tiers have ended.
///     end.rs        The phase of an unfinished reshard. "rb" and "ra" are the partition counts
///                   before and after, "rn" is the next record, and "re" the partition's fixed end.
class OldNumbers {
 public:
  explicit OldNumbers(SavedNumbers& saved) {
    for (auto each = saved.begin(); each != saved.end();) {
      if (!each->first.starts_with(reserved_name_prefix)) {
        ++each;
        continue;
      }
      numbers_[each->first.substr(reserved_name_prefix.size())] = each->second;
      each = saved.erase(each);
    }
  }

  [[nodiscard]] std::optional<std::int64_t> find(std::string_view name) const {
    const auto found = numbers_.find(name);
    return found == numbers_.end() ? std::nullopt : std::optional{found->second};
  }

  [[nodiscard]] std::int32_t small(std::string_view name) const {
    return static_cast<std::int32_t>(find(name).value_or(0));
  }

  /// Those whose names are the prefix and a hash.
  [[nodiscard]] std::map<NameHash, std::int64_t> by_hash(std::string_view prefix) const {
    constexpr std::size_t digits = 8;
    std::map<NameHash, std::int64_t> found;
    for (const auto& [name, number] : numbers_) {
      std::uint32_t hash = 0;
      if (name.starts_with(prefix) && name.size() == prefix.size() + digits &&
          absl::SimpleHexAtoi(name.substr(prefix.size()), &hash))
        found[NameHash{hash}] = number;
    }
    return found;
  }

 private:
  SavedNumbers numbers_;
};

/// 1.1.0 stamped a commit with this, plus 1 if it had no transaction. Kafka Streams commits the
/// numbers that it finds again, so the stamp no longer fits once that has run.
std::int64_t stamp_of(const broker::CommittedOffsets& offsets) {
  std::string text;
  for (const auto& [place, committed] : offsets)
    text += fmt::format("{}={},", place.topic, committed.offset);
  return static_cast<std::int64_t>(XXH64(text.data(), text.size(), 0) >> 2U << 1U);
}

void convert_times(const OldNumbers& old, CommittedTimes& times) {
  using enum CommittedTimes::Kind;
  for (const auto& [kind, prefix] : {std::pair{watermark, "end.tw"}, std::pair{hold, "end.th"},
                                     std::pair{output, "end.to"}, std::pair{expiry, "end.te"}}) {
    for (const auto& [name, time] : old.by_hash(prefix))
      times.named[{kind, name}] = timestamp(time);
  }
  times.has_claimed = old.small("end.tc") != 0;
  times.has_pending_work = old.small("end.tp") != 0;
  times.ended_tiers = old.small("end.tx");
}

void convert_input(const OldNumbers& old, InputPosition& input) {
  input.lost_from = old.find("end.lost");
  if (!old.find("end.rs")) return;
  input.reshard = {ReshardMark::Phase{old.small("end.rs")}, old.small("end.rb"),
                   old.small("end.ra")};
  if (const auto end = old.find("end.re"))
    input.reshard->backlog = {old.find("end.rn").value_or(0), *end};
}

/// `checkpoint` has one input.
void convert(Checkpoint& checkpoint, std::int64_t fitting_stamp) {
  const OldNumbers old{checkpoint.saved};
  const auto stamp = old.find("end.at");
  checkpoint.lineage = Lineage{old.find("lineage").value_or(0)};
  checkpoint.is_outdated = stamp && stamp != fitting_stamp && stamp != fitting_stamp + 1;
  // Without a transaction, a crash can have left the next commit's records half written.
  for (const auto& [name, end] : old.by_hash("end."))
    checkpoint.changelogs[name] = {end, TopicId::unknown, stamp == fitting_stamp + 1};
  for (const auto& [name, version] : old.by_hash("v."))
    checkpoint.value_versions[name] = static_cast<std::int32_t>(version);
  convert_times(old, checkpoint.times);
  convert_input(old, checkpoint.inputs.begin()->second);
}

bool is_old(const Checkpoint& checkpoint) {
  return std::ranges::any_of(checkpoint.saved, [](const auto& number) {
    return number.first.starts_with(reserved_name_prefix);
  });
}

}  // namespace

Checkpoint read_checkpoint(const broker::CommittedOffsets& offsets) {
  if (Checkpoint present = decode_checkpoint(offsets); !is_old(present)) return present;
  broker::CommittedOffsets upgraded;
  for (const auto& input : offsets) {
    Checkpoint one = decode_checkpoint({input});
    if (is_old(one)) convert(one, stamp_of(offsets));
    upgraded.merge(encode(one, input.first.partition));
  }
  return decode_checkpoint(upgraded);
}

}  // namespace weir::detail::upgrade
