#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weir::detail {

/// Numbers names from 0 as they come. Unlike `std::unordered_map`, which is all that a public
/// header can use, it allocates nothing for each name.
class NameIndex {
 public:
  /// The name's number, and whether it is new.
  std::pair<std::size_t, bool> add(std::string_view name) {
    if (2 * size() >= slots_.size()) grow();
    const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>{}(name));
    Slot& slot = slots_[place_of(name, hash)];
    if (slot.number != none) return {slot.number, false};
    slot = {hash, static_cast<std::uint32_t>(size())};
    ends_.push_back(names_.append(name).size());
    return {slot.number, true};
  }

  /// Nothing has probed past the newest name, so its slot can simply be freed.
  void remove_last() {
    const std::string_view name = at(size() - 1);
    slots_[place_of(name, static_cast<std::uint32_t>(std::hash<std::string_view>{}(name)))] = {};
    names_.resize(names_.size() - name.size());
    ends_.pop_back();
  }

  [[nodiscard]] std::size_t size() const { return ends_.size(); }

 private:
  static constexpr std::uint32_t none = UINT32_MAX;

  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t number = none;
  };

  [[nodiscard]] std::string_view at(std::size_t number) const {
    const std::size_t start = number == 0 ? 0 : ends_[number - 1];
    return {names_.data() + start, ends_[number] - start};
  }

  [[nodiscard]] std::size_t place_of(std::string_view name, std::uint32_t hash) const {
    for (std::size_t place = hash;; ++place) {
      const Slot& slot = slots_[place &= slots_.size() - 1];
      if (slot.number == none || (slot.hash == hash && at(slot.number) == name)) return place;
    }
  }

  /// In order of arrival, on which `remove_last` relies.
  void grow() {
    std::vector<Slot> by_number(size());
    for (const Slot& slot : slots_) {
      if (slot.number != none) by_number[slot.number] = slot;
    }
    slots_.assign(slots_.empty() ? 64 : 4 * slots_.size(), {});
    for (const Slot& slot : by_number) slots_[place_of(at(slot.number), slot.hash)] = slot;
  }

  std::vector<Slot> slots_;
  std::string names_;
  std::vector<std::size_t> ends_;
};

}  // namespace weir::detail
