#include "base/records.hpp"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "base/row_number.hpp"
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

std::uint32_t OutputBatch::number_of(const std::string& topic) {
  const auto number = std::ranges::find(topics_, topic) - topics_.begin();
  if (number == std::ssize(topics_)) topics_.push_back(topic);
  return static_cast<std::uint32_t>(number);
}

void OutputBatch::add(const std::string& topic, std::int32_t partition,
                      const RecordBuffer::View& record, const Headers& headers, bool is_compact) {
  if (!headers.empty()) {
    headers_.push_back(headers);
    header_bytes_ += size_of(headers) + (headers.size() * sizeof(Header));
  }
  routes_.push_back({number_of(topic), partition,
                     static_cast<std::uint32_t>(headers.empty() ? 0 : headers_.size() - 1),
                     is_compact});
  records_.add(record.key, record.value, record.time);
}

std::optional<std::size_t> OutputBatch::find_earlier(const std::string& topic,
                                                     const RecordBuffer::View& record,
                                                     bool compares_values) {
  // Where records seldom repeat, looking costs more than it saves.
  constexpr std::size_t trial = 8192;
  if (!record.key || !record.value || earlier_.size() > trial + (8 * repeats_)) return std::nullopt;
  const std::uint32_t number = number_of(topic);
  const auto hash = absl::HashOf(number, *record.key, compares_values ? *record.value : "");
  const auto next = static_cast<std::uint32_t>(records_.size());
  const auto [entry, is_new] = earlier_.try_emplace(static_cast<std::uint32_t>(hash), next);
  if (std::uint32_t& place = entry->second; !is_new) {
    if (place < next && routes_[place].topic == number &&
        routes_[place].copies < most_rows_a_pack && records_[place].key == record.key &&
        (!compares_values || records_[place].value == record.value)) {
      ++repeats_;
      return place;
    }
    place = next;
  }
  return std::nullopt;
}

bool OutputBatch::count_with_earlier(const std::string& topic, const RecordBuffer::View& record) {
  const auto place = find_earlier(topic, record, false);
  if (!place) return false;
  ++routes_[*place].copies;
  records_.raise_time(*place, record.time);
  return true;
}

bool OutputBatch::repeats_earlier(const std::string& topic, const RecordBuffer::View& record) {
  return find_earlier(topic, record, true).has_value();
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
    append_big_endian(routes_[index].copies, bytes);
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
  earlier_ = {};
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
    const auto copies = in.number<std::uint16_t>();
    const RecordBuffer::View record{in.bytes(), in.bytes(), in.time()};
    add(topic, partition, record, Unpacker{in.bytes().value_or("")}.headers(), is_compact);
    routes_.back().copies = copies;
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
    rest.routes_.back().copies = to.copies;
  }
  visit(rest);
}

}  // namespace weir::detail
