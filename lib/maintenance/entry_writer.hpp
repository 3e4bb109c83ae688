#pragma once

#include "maintenance/store_entries.hpp"

namespace weir::detail::maintenance {

/// Turns imported entries into the changes that one task's store would have sealed for them. To
/// write the same entries again gives the same store.
class EntryWriter {
 public:
  EntryWriter(const Blueprint& blueprint, std::size_t store, std::int32_t partition,
              ScratchCopies& copies, std::size_t max_record_bytes);

  /// Their keys are in a changelog's form, and a timer's value is only its own.
  Changes write(const RecordBuffer& entries);

 private:
  Changes write_directly(const RecordBuffer& entries);
  void erase_duplicates(KeyLayout::Parts parts, Timestamp time, RecordBuffer& changes);
  Changes write_through_store(const RecordBuffer& entries);

  std::size_t index_;
  /// With bytes for its values.
  StoreSpec spec_;
  const std::string& topic_;
  KeyLayout layout_;
  std::int32_t partition_;
  ScratchCopies& copies_;
  std::size_t max_record_bytes_;
  StoreBase before_;
  ValueSplitter splitter_{before_.large_values};
  std::int32_t sequence_ = before_.sequence;
  /// The local key of the window whose duplicates were erased last.
  std::string replaced_;
};

}  // namespace weir::detail::maintenance
