#pragma once

#include <string>

#include "base/records.hpp"
#include "base/row_number.hpp"

// A trip through Kafka costs far more for each record than for each byte, so a repartition's rows
// travel in packs. docs/formats.md has the layout.

namespace weir::detail::broker {

/// The key of each record that is a pack.
inline constexpr std::string_view pack_key{"\xff\0weir.pack", 11};

/// Gathers the rows for one partition.
class PackWriter {
 public:
  /// `layout` is that of the compact values, and must outlast it.
  PackWriter(std::string_view layout, std::size_t most_bytes)
      : layout_{layout}, most_bytes_{most_bytes} {}

  /// False if there is no room for it.
  bool add(const RecordBuffer::View& row, const Headers& headers, bool is_compact,
           std::int32_t copies = 1);
  [[nodiscard]] bool empty() const { return rows_ == 0; }
  /// Gives the record's value, and is empty again.
  std::string seal();

 private:
  std::string_view layout_;
  std::size_t most_bytes_;
  std::string bytes_;
  std::int32_t rows_ = 0;
  Timestamp last_time_;
};

/// What unpacked rows point into, besides their packs and the RowForm.
using Expansions = std::deque<std::string>;

/// How a build wants a repartition's rows.
struct RowForm {
  /// Values in any other compact form become JSON.
  CompactForm compact;
  /// Otherwise a row that stands for several is given as often.
  bool takes_copies = false;
};

/// Appends all the pack's rows, or throws SerdeError and appends none. Throws Error for a later
/// release's pack.
void unpack(const InputRecord& pack, const RowForm& form, std::vector<InputRecord>& rows,
            Expansions& expansions);

}  // namespace weir::detail::broker
