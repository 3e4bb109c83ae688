#include "topics/repartition_packs.hpp"

#include "base/clock.hpp"
#include "weir/serde.hpp"

namespace weir::detail {

void RepartitionPacks::add(const OutputBatch::Route& route, RecordBuffer::View row,
                           const Headers& headers) {
  std::int32_t partition = route.partition;
  if (partition == any_partition) {
    partition = row.key
                    ? partition_of(*row.key, partitions_)
                    : static_cast<std::int32_t>(unkeyed_++ % static_cast<unsigned>(partitions_));
  }
  while (std::ssize(open_) <= partition) open_.emplace_back(layout_, most_bytes_);
  broker::PackWriter& pack = open_[static_cast<std::size_t>(partition)];
  if (pack.add(row, headers, route.is_compact, route.copies)) return;
  send(partition);
  if (pack.add(row, headers, route.is_compact, route.copies)) return;
  if (row.key == broker::pack_key)
    throw Error{"a row that is too large for a pack has the key of one"};
  std::string json;
  if (route.is_compact) {
    expand_compact(layout_, row.value.value_or(""), json);
    row.value = json;
  }
  for (int copy = 0; copy < route.copies; ++copy) send_(partition, row, headers);
}

void RepartitionPacks::flush() {
  for (std::int32_t partition = 0; partition < std::ssize(open_); ++partition) send(partition);
}

void RepartitionPacks::send(std::int32_t partition) {
  broker::PackWriter& pack = open_[static_cast<std::size_t>(partition)];
  if (!pack.empty()) send_(partition, {broker::pack_key, pack.seal(), system_now()}, {});
}

}  // namespace weir::detail
