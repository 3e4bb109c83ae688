#include "base/records.hpp"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "weir/detail/packing.hpp"

namespace weir::detail {

std::optional<std::string> InputRecord::plain_value() const {
  if (compact == nullptr || !value) return std::optional<std::string>{value};
  std::string json;
  expand_compact(compact->layout, *value, json);
  return json;
}

std::size_t size_of(const Headers& headers) {
  constexpr std::size_t two_lengths = 10;
  std::size_t size = 0;
  for (const Header& header : headers) {
    size += two_lengths + header.name.size() + (header.value ? header.value->size() : 0);
  }
  return size;
}

void OutputBatch::add(const std::string& topic, std::int32_t partition,
                      const RecordBuffer::View& record, const Headers& headers, bool is_compact) {
  const auto topic_index = std::ranges::find(topics_, topic) - topics_.begin();
  if (topic_index == std::ssize(topics_)) topics_.push_back(topic);
  if (!headers.empty()) {
    headers_.push_back(headers);
    header_bytes_ += size_of(headers) + (headers.size() * sizeof(Header));
  }
  routes_.push_back({static_cast<std::uint32_t>(topic_index), partition,
                     static_cast<std::uint32_t>(headers.empty() ? 0 : headers_.size() - 1), is_compact});
  records_.add(record.key, record.value, record.time);
}

void OutputBatch::truncate(std::size_t count) {
  for (; count < spilled().records; file_->pop()) {
    spilled_.pop_back();
    clear_memory();
    if (count > spilled().records) add_packed(file_->read(spilled_.size()), topics_);
  }
  count -= spilled().records;
  routes_.resize(std::min(count, routes_.size()));
  records_.truncate(count);
}

void OutputBatch::spill(const std::filesystem::path& directory) {
  if (!file_) file_ = std::make_unique<SpillFile>(directory);
  constexpr std::size_t part_bytes = 256U << 10U;
  std::string bytes;
  std::string packed_headers;
  Amount total = spilled();
  // After a failure the records are still in memory.
  absl::Cleanup take_back = [&, parts = spilled_.size()] {
    for (; spilled_.size() > parts; spilled_.pop_back()) file_->pop();
  };
  for (std::size_t index = 0; index < records_.size(); ++index) {
    const auto [key, value, time] = records_[index];
    append_big_endian(routes_[index].topic, bytes);
    append_big_endian(routes_[index].partition, bytes);
    bytes += routes_[index].is_compact ? '\1' : '\0';
    pack(key, bytes);
    pack(value, bytes);
    pack(time, bytes);
    packed_headers.clear();
    pack_headers(headers(routes_[index]), packed_headers);
    pack(packed_headers, bytes);
    ++total.records;
    if (bytes.size() < part_bytes && index + 1 < records_.size()) continue;
    file_->push(bytes);
    total.bytes += bytes.size();
    spilled_.push_back(total);
    bytes.clear();
  }
  std::move(take_back).Cancel();
  clear_memory();
}

void OutputBatch::clear_memory() {
  records_ = {};
  routes_.clear();
  headers_.resize(1);
  header_bytes_ = 0;
}

void OutputBatch::add_packed(std::string_view bytes, const std::vector<std::string>& topics) {
  for (Unpacker in{bytes}; !in.rest().empty();) {
    const std::string& topic = topics[in.number<std::uint32_t>()];
    const auto partition = in.number<std::int32_t>();
    const bool is_compact = in.number<std::uint8_t>() != 0;
    const RecordBuffer::View record{in.bytes(), in.bytes(), in.time()};
    add(topic, partition, record, Unpacker{in.bytes().value_or("")}.headers(), is_compact);
  }
}

void OutputBatch::for_each_part(const std::function<void(const OutputBatch&)>& visit) const {
  if (spilled_.empty()) return visit(*this);
  for (std::size_t index = 0; index < spilled_.size(); ++index) {
    OutputBatch part;
    part.add_packed(file_->read(index), topics_);
    visit(part);
  }
  OutputBatch rest;
  for (std::size_t index = 0; index < records_.size(); ++index) {
    const Route& to = routes_[index];
    rest.add(topics_[to.topic], to.partition, records_[index], headers(to), to.is_compact);
  }
  visit(rest);
}

}  // namespace weir::detail
