#include "base/records.hpp"

#include <algorithm>

namespace weir::detail {

std::size_t size_of(const Headers& headers) {
  constexpr std::size_t two_lengths = 10;
  std::size_t size = 0;
  for (const Header& header : headers) {
    size += two_lengths + header.name.size() + (header.value ? header.value->size() : 0);
  }
  return size;
}

void OutputBatch::add(const std::string& topic, std::int32_t partition,
                      const RecordBuffer::View& record, const Headers& headers) {
  const auto topic_index = std::ranges::find(topics_, topic) - topics_.begin();
  if (topic_index == std::ssize(topics_)) topics_.push_back(topic);
  if (!headers.empty()) {
    headers_.push_back(headers);
    header_bytes_ += size_of(headers) + (headers.size() * sizeof(Header));
  }
  routes_.push_back({static_cast<std::uint32_t>(topic_index), partition,
                     static_cast<std::uint32_t>(headers.empty() ? 0 : headers_.size() - 1)});
  records_.add(record.key, record.value, record.time);
}

void OutputBatch::truncate(std::size_t count) {
  routes_.resize(std::min(count, routes_.size()));
  records_.truncate(count);
}

}  // namespace weir::detail
