#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/record_buffer.hpp"
#include "base/spill_file.hpp"
#include "weir/record.hpp"

// The batches in which records enter and leave a task.

namespace weir::detail {

struct InputRecord {
  /// The value as its serde writes it.
  [[nodiscard]] std::optional<std::string> plain_value() const;

  NullableBytes key;
  NullableBytes value;
  Timestamp time;
  std::int64_t offset = 0;
  bool has_append_time = false;
  Headers headers = {};
  /// Among the rows of its pack, if it is in one.
  std::int32_t index = -1;
  /// How many rows it stands for, from that one on.
  std::int32_t copies = 1;
  /// Null unless the value is in that form.
  const CompactForm* compact = nullptr;
};

struct InputBatch {
  std::vector<InputRecord> records;
  /// Keeps the records' bytes alive.
  std::shared_ptr<const void> owner;
};

inline constexpr std::int32_t any_partition = -1;

/// What a task has written. One call can forward any number of records, which cannot be sent before
/// it has ended, so the earlier ones can be moved to a file.
class OutputBatch {
 public:
  struct Route {
    std::uint32_t topic;
    /// With `any_partition` the key decides, as in Kafka's Java producer.
    std::int32_t partition;
    std::uint32_t headers;
    /// The value is in its topic's CompactForm.
    bool is_compact;
    /// How many records it stands for.
    std::uint16_t copies = 1;
  };

  void add(const std::string& topic, std::int32_t partition, const RecordBuffer::View& record,
           const Headers& headers, bool is_compact = false);
  /// These two are for a record that its reader cannot tell from an earlier one with the same key,
  /// or the same key and value. If they give false, `add` must follow.
  bool count_with_earlier(const std::string& topic, const RecordBuffer::View& record);
  bool repeats_earlier(const std::string& topic, const RecordBuffer::View& record);
  void truncate(std::size_t count);

  [[nodiscard]] std::size_t size() const { return spilled().records + records_.size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::size_t bytes() const { return spilled().bytes + bytes_in_memory(); }
  [[nodiscard]] std::size_t bytes_in_memory() const {
    // A later Abseil gives an empty map a capacity too, but an empty batch must count as nothing.
    const std::size_t slots = earlier_.empty() ? 0 : earlier_.capacity();
    return records_.bytes() + (records_.size() * sizeof(Route)) + header_bytes_ +
           (slots * sizeof(decltype(earlier_)::value_type));
  }

  /// Moves what is in memory to a file in that folder.
  void spill(const std::filesystem::path& directory);
  /// Gives all records in order, as batches that are in memory.
  void for_each_part(const std::function<void(const OutputBatch&)>& visit) const;

  // These are for a batch that is all in memory.
  [[nodiscard]] RecordBuffer::View record(std::size_t index) const { return records_[index]; }
  [[nodiscard]] const Route& route(std::size_t index) const { return routes_[index]; }
  [[nodiscard]] const std::vector<std::string>& topics() const { return topics_; }
  [[nodiscard]] const Headers& headers(const Route& route) const { return headers_[route.headers]; }

 private:
  struct Amount {
    std::size_t records = 0;
    std::size_t bytes = 0;
  };

  [[nodiscard]] Amount spilled() const { return spilled_.empty() ? Amount{} : spilled_.back(); }
  void clear_memory();
  std::uint32_t number_of(const std::string& topic);
  /// Notes the next record as the first of its kind, if there is none.
  std::optional<std::size_t> find_earlier(const std::string& topic,
                                          const RecordBuffer::View& record, bool compares_values);
  void add_packed(std::string_view bytes, const std::vector<std::string>& topics);

  RecordBuffer records_;
  std::deque<Route> routes_;
  std::vector<std::string> topics_;
  /// The first is the empty list, which most records share.
  std::vector<Headers> headers_{1};
  std::size_t header_bytes_ = 0;
  /// Places in memory, by a hash of the record.
  absl::flat_hash_map<std::uint32_t, std::uint32_t> earlier_;
  std::size_t repeats_ = 0;
  std::unique_ptr<SpillFile> file_;
  /// Up to the end of each part of the file.
  std::vector<Amount> spilled_;
};

/// On the wire, at most.
std::size_t size_of(const Headers& headers);

}  // namespace weir::detail
