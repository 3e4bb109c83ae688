#include "kafka/consumer.hpp"

#include <algorithm>
#include <vector>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "kafka/native.hpp"

namespace weir::detail::kafka {
namespace {

/// What librdkafka allocates for a fetched record, which its limit in bytes leaves out.
constexpr std::size_t fetched_record_bytes = 320;

/// 0 if it is not set.
std::size_t number_in(const Properties& properties, const std::string& name) {
  const auto given = properties.find(name);
  return given == properties.end() ? 0 : parse_number<std::size_t>(given->second).value_or(0);
}

Properties for_reading(Properties properties, std::size_t queue_bytes) {
  properties["enable.partition.eof"] = "true";
  properties["enable.auto.commit"] = "false";
  properties["enable.auto.offset.store"] = "false";
  properties["auto.offset.reset"] = "error";
  constexpr std::size_t most_messages = 10'000'000;
  constexpr std::size_t most_kilobytes = 2'000'000;
  const std::size_t largest_message = number_in(properties, "message.max.bytes");
  properties.merge(Properties{
      {"allow.auto.create.topics", "false"},
      {"queued.min.messages", std::to_string(std::clamp<std::size_t>(
                                  queue_bytes / fetched_record_bytes, 1, most_messages))},
      {"queued.max.messages.kbytes",
       std::to_string(std::clamp<std::size_t>(queue_bytes / 1024, 1, most_kilobytes))},
      // Of all the batches that are larger than this, a fetch brings only one.
      {"max.partition.fetch.bytes",
       std::to_string(std::clamp<std::size_t>(queue_bytes / 8, 128U << 10U, 1U << 20U))},
      {"fetch.max.bytes", std::to_string(std::max<std::size_t>(largest_message, 2U << 20U))},
      // A fetch that waits on idle partitions delays the broker's other partitions by as much.
      {"fetch.wait.max.ms", "50"},
      {"fetch.queue.backoff.ms", "10"},
      {"fetch.error.backoff.ms", "100"}});
  return properties;
}

/// Before 2.2, librdkafka looks at a full queue again only when the broker's thread next wakes, up
/// to a second later.
bool needs_nudges() { return library_version() < 0x020200; }

struct Messages {
  Messages() = default;
  Messages(const Messages&) = delete;
  Messages& operator=(const Messages&) = delete;
  ~Messages() {
    for (rd_kafka_message_t* message : list) rd_kafka_message_destroy(message);
  }

  std::vector<rd_kafka_message_t*> list;
};

}  // namespace

Consumer::Consumer(Properties properties, std::size_t queue_bytes, Diagnostics& diagnostics)
    : Consumer{for_reading(std::move(properties), queue_bytes), diagnostics} {}

Consumer::Consumer(const Properties& properties, Diagnostics& diagnostics)
    : queue_limit_{number_in(properties, "queued.min.messages"),
                   number_in(properties, "queued.max.messages.kbytes") * 1024},
      handle_{Handle::Kind::consumer, properties, diagnostics} {}

// The per-partition API, because a reader then starts and stops by itself, on any thread. With
// assign() that would race with the other readers' batches.
PartitionReader::PartitionReader(Consumer& consumer, TopicPartition place, std::int64_t offset,
                                 std::function<void()> wake)
    : consumer_{consumer},
      place_{std::move(place)},
      wake_{std::move(wake)},
      topic_{consumer.handle().topic(place_.topic)},
      queue_{rd_kafka_queue_new(consumer.handle().get())},
      position_{offset} {
  rd_kafka_queue_cb_event_enable(
      queue_, [](rd_kafka_t*, void* self) { static_cast<PartitionReader*>(self)->wake_(); }, this);
  if (rd_kafka_consume_start_queue(topic_, place_.partition, offset, queue_) != 0) {
    rd_kafka_queue_destroy(queue_);
    check(rd_kafka_last_error(), "read " + place_.name());
  }
}

PartitionReader::~PartitionReader() {
  rd_kafka_queue_cb_event_enable(queue_, nullptr, nullptr);
  rd_kafka_consume_stop(topic_, place_.partition);
  rd_kafka_queue_destroy(queue_);
}

InputBatch PartitionReader::poll(std::size_t limit) {
  const std::size_t waiting = rd_kafka_queue_length(queue_);
  limit = std::min(limit, waiting);
  is_drained_ = limit == 0;
  if (is_drained_) {
    if (needs_nudges()) nudge_if_room(0, 0, 0);
    return {};
  }
  const auto messages = std::make_shared<Messages>();
  messages->list.resize(limit);
  const ssize_t count = rd_kafka_consume_batch_queue(queue_, 0, messages->list.data(), limit);
  messages->list.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));

  InputBatch batch{{}, messages};
  batch.records.reserve(messages->list.size());
  std::size_t bytes = 0;
  for (const rd_kafka_message_t* message : messages->list) {
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      if (message->offset < position_) continue;
      read_record(*message, batch.records.emplace_back());
      position_ = message->offset + 1;
      has_read_ = true;
      is_at_end_ = false;
      bytes += message->len;
    } else if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      position_ = std::max(position_, message->offset);
      is_at_end_ = true;
    } else if (message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
               message->err == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE) {
      is_out_of_range_ = true;
    } else if (!is_retriable(message->err)) {
      check(message->err, "read " + place_.name(), rd_kafka_message_errstr(message));
    } else if (warning_.allows(system_now())) {
      consumer_.handle().log().warning("reading {}: {}", place_.name(),
                                       rd_kafka_message_errstr(message));
    }
  }
  if (needs_nudges()) nudge_if_room(waiting, limit, bytes);
  return batch;
}

std::optional<std::int64_t> PartitionReader::lag() const {
  if (is_at_end_ && rd_kafka_queue_length(queue_) == 0) return 0;
  std::int64_t low = 0;
  std::int64_t high = -1;
  rd_kafka_get_watermark_offsets(consumer_.handle().get(), place_.topic.c_str(), place_.partition,
                                 &low, &high);
  // A mark below the position is left over from an earlier reader.
  if (high < position_ || (high == position_ && !has_read_)) return std::nullopt;
  return high - position_;
}

void PartitionReader::nudge_if_room(std::size_t waiting, std::size_t taken, std::size_t bytes) {
  const auto [most_waiting, most_bytes] = consumer_.queue_limit();
  // The queue may have filled while the last batch was being taken.
  was_full_ = was_full_ || waiting + std::exchange(last_taken_, taken) >= most_waiting;
  // Its bytes cannot be seen. But if they filled it, they are all taken before it is empty.
  bytes_since_nudge_ = waiting == 0 ? 0 : bytes_since_nudge_ + bytes;
  const bool has_room = was_full_ && waiting - taken <= most_waiting * 3 / 4;
  if (!has_room && bytes_since_nudge_ < most_bytes / 4) return;
  was_full_ = false;
  bytes_since_nudge_ = 0;
  // Any request wakes the broker's thread. This one is cheap, and its answer is not waited for.
  const PartitionList list = make_list({{place_, RD_KAFKA_OFFSET_END}});
  rd_kafka_offsets_for_times(consumer_.handle().get(), list.get(), 0);
}

}  // namespace weir::detail::kafka
