#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "base/record_buffer.hpp"
#include "weir/record.hpp"

// The batches in which records enter and leave a task.

namespace weir::detail {

struct InputRecord {
  NullableBytes key;
  NullableBytes value;
  Timestamp time;
  std::int64_t offset = 0;
  bool has_append_time = false;
  Headers headers = {};
};

struct InputBatch {
  std::vector<InputRecord> records;
  /// Keeps the records' bytes alive.
  std::shared_ptr<const void> owner;
};

inline constexpr std::int32_t any_partition = -1;

class OutputBatch {
 public:
  struct Route {
    std::uint32_t topic;
    /// With `any_partition` the key decides, as in Kafka's Java producer.
    std::int32_t partition;
    std::uint32_t headers;
  };

  void add(const std::string& topic, std::int32_t partition, const RecordBuffer::View& record,
           const Headers& headers);
  void truncate(std::size_t count);

  [[nodiscard]] std::size_t size() const { return records_.size(); }
  [[nodiscard]] bool empty() const { return records_.empty(); }
  [[nodiscard]] std::size_t bytes() const {
    return records_.bytes() + (size() * sizeof(Route)) + header_bytes_;
  }

  [[nodiscard]] RecordBuffer::View record(std::size_t index) const { return records_[index]; }
  [[nodiscard]] const Route& route(std::size_t index) const { return routes_[index]; }
  [[nodiscard]] const std::vector<std::string>& topics() const { return topics_; }
  [[nodiscard]] const Headers& headers(const Route& route) const { return headers_[route.headers]; }

 private:
  RecordBuffer records_;
  std::deque<Route> routes_;
  std::vector<std::string> topics_;
  /// The first is the empty list, which most records share.
  std::vector<Headers> headers_{1};
  std::size_t header_bytes_ = 0;
};

/// On the wire, at most.
std::size_t size_of(const Headers& headers);

}  // namespace weir::detail
