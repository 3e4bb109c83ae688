#include "task/committed_times.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "base/clock.hpp"

namespace weir::detail {
namespace {

/// A hash, because all names together have only 4 KB.
std::string name_of(CommittedTimes::Kind kind, std::string_view name) {
  return fmt::format("{}{}{:08x}", CommittedTimes::prefix, static_cast<char>(kind),
                     XXH32(name.data(), name.size(), 0));
}

std::string name_of(CommittedTimes::Count count) {
  return fmt::format("{}{}", CommittedTimes::prefix, static_cast<char>(count));
}

bool is_time(const SavedNumbers::value_type& number) {
  return number.first.starts_with(CommittedTimes::prefix);
}

}  // namespace

CommittedTimes::CommittedTimes(const InputPositions& positions) {
  for (const auto& [topic, position] : positions) {
    stream_time_ = std::max(stream_time_, position.metadata.partition_time);
    for (const auto& number : position.metadata.numbers) {
      if (is_time(number)) numbers_.insert(number);
    }
  }
}

Timestamp CommittedTimes::default_of(Kind kind) const {
  if (kind == Kind::hold) return Timestamp::max();
  return kind == Kind::output ? no_time : stream_time_;
}

Timestamp CommittedTimes::get(Kind kind, std::string_view name) const {
  const auto found = numbers_.find(name_of(kind, name));
  return found == numbers_.end() ? default_of(kind) : timestamp(found->second);
}

void CommittedTimes::set(Kind kind, std::string_view name, Timestamp time) {
  if (time != default_of(kind)) numbers_[name_of(kind, name)] = millis(time);
}

std::int32_t CommittedTimes::get(Count count) const {
  const auto found = numbers_.find(name_of(count));
  return found == numbers_.end() ? 0 : static_cast<std::int32_t>(found->second);
}

void CommittedTimes::set(Count count, std::int32_t number) {
  number != 0 ? void(numbers_[name_of(count)] = number) : void(numbers_.erase(name_of(count)));
}

void CommittedTimes::write_to(InputPositions& positions) const {
  for (auto& [topic, position] : positions) {
    std::erase_if(position.metadata.numbers, is_time);
    position.metadata.numbers.insert(numbers_.begin(), numbers_.end());
  }
}

}  // namespace weir::detail
