#include "kafka/partition_reader.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "kafka/native.hpp"

namespace weir::detail::kafka {
namespace {

using Lane = ConsumerClient::Lane;

/// Changing lanes wastes what was fetched, so input that comes in bursts should not do it each
/// time.
constexpr std::chrono::seconds calm_before_usual_lane{1};

/// librdkafka tells of a truncation only in its text.
std::optional<std::int64_t> truncation_in(std::string_view text) {
  constexpr std::string_view lead = "broker end offset is ";
  const std::size_t start = text.find(lead);
  if (start == std::string_view::npos) return std::nullopt;
  text.remove_prefix(start + lead.size());
  return parse_number<std::int64_t>(text.substr(0, text.find_first_not_of("0123456789")));
}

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

/// The per-partition API, because a reader then starts and stops by itself, on any thread. With
/// assign() that would race with the other readers' batches.
struct PartitionReader::Fetcher {
  Fetcher(PartitionReader& reader, Lane chosen)
      : lane{chosen},
        client{reader.consumer_.handle(lane).get()},
        topic{reader.consumer_.handle(lane).topic(reader.place_.topic)},
        partition{reader.place_.partition},
        queue{rd_kafka_queue_new(client)} {
    rd_kafka_queue_cb_event_enable(
        queue.get(), [](rd_kafka_t*, void* self) { static_cast<PartitionReader*>(self)->wake_(); },
        &reader);
    const std::int64_t offset = reader.corrupt_ ? reader.corrupt_->middle() : reader.position_;
    if (rd_kafka_consume_start_queue(topic, partition, offset, queue.get()) != 0) {
      check(rd_kafka_last_error(), "read " + reader.place_.name());
    }
  }
  Fetcher(const Fetcher&) = delete;
  Fetcher& operator=(const Fetcher&) = delete;
  ~Fetcher() {
    rd_kafka_queue_cb_event_enable(queue.get(), nullptr, nullptr);
    rd_kafka_consume_stop(topic, partition);
  }

  [[nodiscard]] std::size_t waiting() const { return rd_kafka_queue_length(queue.get()); }

  Lane lane;
  rd_kafka_t* client;
  rd_kafka_topic_t* topic;
  std::int32_t partition;
  Queue queue;
};

PartitionReader::PartitionReader(ConsumerClient& consumer, TopicPartition place,
                                 std::int64_t offset, std::function<void()> wake,
                                 OnDamage on_damage)
    : Reader{offset},
      consumer_{consumer},
      place_{std::move(place)},
      wake_{std::move(wake)},
      on_damage_{on_damage} {
  fetch_in(Lane::usual);
}

PartitionReader::~PartitionReader() = default;

std::unique_ptr<Reader> ConsumerClient::read(const TopicPartition& place, std::int64_t offset,
                                             std::function<void()> wake, OnDamage on_damage) {
  return std::make_unique<PartitionReader>(*this, place, offset, std::move(wake), on_damage);
}

void PartitionReader::fetch_in(Lane lane) {
  fetcher_ = std::make_unique<Fetcher>(*this, lane);
  has_read_ = is_at_end_ = false;
}

void PartitionReader::change_lane(Lane lane, std::string_view why) {
  consumer_.handle().log().debug("{} {}", place_.name(), why);
  may_inherit_report_ = true;
  fetch_in(lane);
}

void PartitionReader::narrow_corrupt_batch(const rd_kafka_message_t& message) {
  CorruptBatch& batch = corrupt_.value();
  if (message.err == RD_KAFKA_RESP_ERR__BAD_MSG) {
    (message.offset == batch.start ? batch.inside : batch.beyond) = batch.middle();
  } else if (message.err == RD_KAFKA_RESP_ERR_NO_ERROR ||
             message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    batch.beyond = batch.middle();
  } else {
    on_error(message);
  }
}

void PartitionReader::fetch_past_corrupt_batch() {
  if (corrupt_ && corrupt_->middle() == corrupt_->inside) {
    position_ = corrupt_->beyond;
    corrupt_.reset();
  }
  const Lane lane = std::exchange(fetcher_, nullptr)->lane;
  fetch_in(lane);
}

void PartitionReader::note_progress(std::size_t records, std::size_t bytes) {
  const auto [most_records, most_bytes] = consumer_.queue_limit();
  const std::size_t queueful = std::min(most_records, most_bytes / ((bytes / records) + 1) + 1);
  if (std::cmp_less_equal(lag().value_or(0), 2 * queueful)) return;
  far_behind_at_ = steady_now();
  if (fetcher_->lane == Lane::usual) change_lane(Lane::backlog, "is far behind");
}

void PartitionReader::note_calm() {
  if (fetcher_->lane == Lane::usual || steady_now() - far_behind_at_ < calm_before_usual_lane)
    return;
  change_lane(Lane::usual, "has caught up");
}

bool PartitionReader::doubts(const rd_kafka_message_t& report) {
  const bool may_be_old = report.offset < position_ || (!has_read_ && !is_at_end_);
  if (may_be_old && !truncation_in(rd_kafka_message_errstr(&report)) &&
      std::exchange(may_inherit_report_, false))
    return true;
  return std::exchange(doubtful_reports_, std::max(doubtful_reports_ - 1, 0)) > 0;
}

void PartitionReader::on_error(const rd_kafka_message_t& message) {
  const char* text = rd_kafka_message_errstr(&message);
  const Log& log = consumer_.handle().log();
  if (message.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
      message.err == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE ||
      message.err == RD_KAFKA_RESP_ERR__LOG_TRUNCATION) {
    is_out_of_range_ = true;
    truncated_at_ = truncation_in(text);
  } else if (message.err == RD_KAFKA_RESP_ERR__BAD_MSG ||
             message.err == RD_KAFKA_RESP_ERR_INVALID_MSG) {
    const std::string damage =
        fmt::format("{} is corrupt on the broker at offset {}: {}", place_.name(),
                    std::max(message.offset, position_), text);
    // What the broker itself cannot read, no client can get past.
    const bool can_skip = message.err == RD_KAFKA_RESP_ERR__BAD_MSG && !on_damage_.setting.empty();
    if (can_skip && on_damage_.is_skipped) {
      const std::int64_t inside = std::max(message.offset, position_);
      corrupt_ = {message.offset, inside, std::max(high_watermark(), inside + 1)};
      return log.warning("{}. Going on without that batch", damage);
    }
    throw KafkaError{
        fmt::format("{}. Have a sound replica lead that partition{}", damage,
                    can_skip ? fmt::format(", or set {}=skip to go on without that batch",
                                           on_damage_.setting)
                             : ""),
        false};
  } else if (!is_retriable(message.err)) {
    check(message.err, "read " + place_.name(), text);
  } else if (warning_.allows(system_now())) {
    log.warning("reading {}: {}", place_.name(), text);
  }
}

InputBatch PartitionReader::poll(std::size_t limit) {
  limit = std::min(limit, fetcher_->waiting());
  is_drained_ = limit == 0;
  if (is_drained_) {
    if (is_at_end_) note_calm();
    return {};
  }
  const auto messages = std::make_shared<Messages>();
  messages->list.resize(limit);
  const ssize_t count =
      rd_kafka_consume_batch_queue(fetcher_->queue.get(), 0, messages->list.data(), limit);
  messages->list.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));

  InputBatch batch{{}, messages};
  batch.records.reserve(messages->list.size());
  std::size_t bytes = 0;
  for (const rd_kafka_message_t* message : messages->list) {
    if (message->err == RD_KAFKA_RESP_ERR__BAD_MSG) ++doubtful_reports_;
    if (message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET && doubts(*message)) {
      fetch_past_corrupt_batch();
      return batch;
    }
    if (corrupt_) {
      narrow_corrupt_batch(*message);
    } else if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      if (message->offset < position_ || is_out_of_range_) continue;
      append_record(*message, batch.records);
      position_ = message->offset + 1;
      has_read_ = true;
      is_at_end_ = false;
      bytes += message->len;
    } else if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      position_ = std::max(position_, message->offset);
      is_at_end_ = true;
    } else {
      on_error(*message);
    }
    if (!corrupt_) continue;
    if (!is_out_of_range_) fetch_past_corrupt_batch();
    return batch;
  }
  if (!batch.records.empty() && !is_out_of_range_) note_progress(batch.records.size(), bytes);
  return batch;
}

std::int64_t PartitionReader::high_watermark() const {
  std::int64_t low = 0;
  std::int64_t high = -1;
  rd_kafka_get_watermark_offsets(fetcher_->client, place_.topic.c_str(), place_.partition, &low,
                                 &high);
  return high;
}

std::optional<std::int64_t> PartitionReader::lag() const {
  if (is_at_end_ && fetcher_->waiting() == 0) return 0;
  const std::int64_t high = high_watermark();
  // A mark below the position is left over from an earlier reader.
  if (high < position_ || (high == position_ && !has_read_)) return std::nullopt;
  return high - position_;
}

}  // namespace weir::detail::kafka
