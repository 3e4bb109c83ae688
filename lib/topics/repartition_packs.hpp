#pragma once

#include <functional>
#include <vector>

#include "broker/packs.hpp"

namespace weir::detail {

/// Turns the rows for one repartition into records: a pack for each partition, and by itself a row
/// that is too large for one.
class RepartitionPacks {
 public:
  using Send =
      std::function<void(std::int32_t partition, const RecordBuffer::View&, const Headers&)>;

  RepartitionPacks(std::string layout, std::size_t most_bytes, Send send)
      : layout_{std::move(layout)}, most_bytes_{most_bytes}, send_{std::move(send)} {}
  RepartitionPacks(const RepartitionPacks&) = delete;
  RepartitionPacks& operator=(const RepartitionPacks&) = delete;
  ~RepartitionPacks() = default;

  void set_partitions(std::int32_t count) { partitions_ = count; }
  void add(const OutputBatch::Route& route, RecordBuffer::View row, const Headers& headers);
  /// Sends the packs that are open.
  void flush();

 private:
  void send(std::int32_t partition);

  std::string layout_;
  std::size_t most_bytes_;
  Send send_;
  std::int32_t partitions_ = 1;
  std::vector<broker::PackWriter> open_;
  std::uint32_t unkeyed_ = 0;
};

}  // namespace weir::detail
