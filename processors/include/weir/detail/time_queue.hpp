#pragma once

#include <string>
#include <string_view>

#include "weir/detail/packing.hpp"
#include "weir/stores.hpp"

namespace weir::detail {

/// Entries in order of time, under the keys of a byte store that start with 't'. Other keys are
/// free for its user, but for "e".
class TimeQueue {
 public:
  explicit TimeQueue(ByteStore store) : store_{store} {}

  /// Call it in `init`. `--reshard` brings entries that the marks do not cover.
  void resume();

  static std::string key(Timestamp time, std::string_view suffix) {
    std::string key{"t"};
    pack(time, key);
    return key += suffix;
  }
  /// Gives the time and then the suffix.
  static Unpacker unpack(std::string_view key) { return Unpacker{key.substr(1)}; }

  void append(Timestamp time, std::string_view suffix, std::string_view bytes);

  /// No entry is earlier. Scans start there, and so need not step over all that was erased.
  [[nodiscard]] Timestamp earliest() const { return mark("e"); }
  void set_earliest(Timestamp time) { set_mark("e", time); }
  [[nodiscard]] ByteStore::Range scan(Timestamp from) const;

  /// Gives the time, suffix and bytes of each entry up to `until` to `use`, and erases it. False if
  /// it has stopped at `limit` entries.
  template <class Use>
  bool take(Timestamp until, std::size_t limit, const Use& use) {
    if (earliest() > until) return true;
    for (const auto& [place, bytes] : scan(earliest())) {
      Unpacker in = unpack(place);
      const Timestamp time = in.time();
      if (time > until || limit-- == 0) {
        set_earliest(time);
        return time > until;
      }
      use(time, in.rest(), std::string_view{bytes});
      store_.erase(place);
    }
    set_earliest(Timestamp::max());
    return true;
  }

  [[nodiscard]] Timestamp mark(std::string_view name) const;
  void set_mark(std::string_view name, Timestamp time);

  [[nodiscard]] ByteStore& store() { return store_; }

 private:
  ByteStore store_;
};

}  // namespace weir::detail
