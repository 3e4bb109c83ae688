#pragma once

#include "maintenance/deployment.hpp"

namespace weir::detail::maintenance {

/// Local copies of some stores in all partitions, which last as long as one job. They lie in the
/// state directory, beside those of a process that may be running.
class ScratchCopies {
 public:
  ScratchCopies(Deployment& deployment, std::set<std::size_t> stores);
  ScratchCopies(const ScratchCopies&) = delete;
  ScratchCopies& operator=(const ScratchCopies&) = delete;
  ~ScratchCopies();

  [[nodiscard]] const std::set<std::size_t>& stores() const { return stores_; }
  /// For temporary files.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] TaskId task_of(std::size_t store, std::int32_t partition) const;

  void add(std::size_t store, std::int32_t partition, Changes changes);
  /// With all that has been added. Nothing in it has expired.
  StoreBase base(std::size_t store, std::int32_t partition);

  using Visit = std::function<void(const KeyLayout::Parts&, Stored)>;
  /// In the local order. A version that erases its key has the `erasure_time`.
  void for_each(std::size_t store, std::int32_t partition, const Visit& visit);

 private:
  LocalState& state(TaskId task);
  void remove_files();

  const Blueprint& blueprint_;
  std::set<std::size_t> stores_;
  std::size_t most_bytes_;
  std::filesystem::path folder_;
  std::unique_ptr<StateDirectory> directory_;
  std::map<TaskId, std::unique_ptr<LocalState>> states_;
};

}  // namespace weir::detail::maintenance
