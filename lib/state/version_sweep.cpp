#include "state/version_sweep.hpp"

#include "base/clock.hpp"
#include "weir/detail/big_endian.hpp"

namespace weir::detail {

Changes VersionSweep::next(StorageReader& reader, std::size_t table, Timestamp history_start,
                           std::size_t count) {
  auto erasures = std::make_shared<RecordBuffer>();
  const KeyRange rest{std::exchange(from_, {})};
  // The last version seen that is from before the history. It is in force until the key's next.
  std::string earlier;
  for (const auto cursor = reader.cursor(table, rest); cursor->next(); --count) {
    const std::string_view local = cursor->key();
    const std::string_view versions = KeyLayout::without_time(local);
    const bool is_same_key = earlier.starts_with(versions);
    if (count == 0) {
      from_ = is_same_key ? earlier : local;
      break;
    }
    if (timestamp(load_big_endian<std::int64_t>(&local[versions.size()])) >= history_start) {
      earlier.clear();
      continue;
    }
    if (is_same_key) erasures->add(earlier, std::nullopt, {});
    earlier = local;
    if (cursor->stored().time == erasure_time) erasures->add(local, std::nullopt, {});
  }
  return erasures;
}

}  // namespace weir::detail
