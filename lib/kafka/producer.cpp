#include "kafka/producer.hpp"

#include <algorithm>
#include <array>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "kafka/native.hpp"

namespace weir::detail::kafka {
namespace {

Properties for_writing(Properties properties, const std::optional<std::string>& transactional_id) {
  properties["enable.idempotence"] = "true";
  properties["partitioner"] = "murmur2_random";
  if (transactional_id) {
    properties["transactional.id"] = *transactional_id;
    const std::string& limit =
        properties.try_emplace("transaction.timeout.ms", "10000").first->second;
    // Java allows more, which could not be used: the transaction would be aborted first.
    for (const char* name : {"delivery.timeout.ms", "message.timeout.ms"}) {
      const auto given = properties.find(name);
      if (given != properties.end() &&
          parse_number<std::int64_t>(given->second) > parse_number<std::int64_t>(limit))
        given->second = limit;
    }
  }
  // One transaction has to wait for the last one's markers, which it does by retrying.
  properties.try_emplace("retry.backoff.ms", "10");
  return properties;
}

Refusal::Cause cause_of(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE: return Refusal::Cause::size;
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP: return Refusal::Cause::time;
    // The first is what the rest of a bad record's batch gets.
    case RD_KAFKA_RESP_ERR__INVALID_DIFFERENT_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD: return Refusal::Cause::record;
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED: return Refusal::Cause::right;
    default: return Refusal::Cause::other;
  }
}

/// Null means null to librdkafka, so empty bytes need an address.
char* address_of(NullableBytes bytes) {
  if (!bytes) return nullptr;
  return const_cast<char*>(bytes->empty() ? "" : bytes->data());
}

rd_kafka_headers_t* to_native(const Headers& headers) {
  if (headers.empty()) return nullptr;
  rd_kafka_headers_t* native = rd_kafka_headers_new(headers.size());
  for (const auto& [name, value] : headers) {
    rd_kafka_header_add(native, name.data(), std::ssize(name), address_of(value),
                        value ? std::ssize(*value) : 0);
  }
  return native;
}

void check_transaction(rd_kafka_error_t* result, std::string_view action) {
  const Owned<rd_kafka_error_t, rd_kafka_error_destroy> error{result};
  if (!error) return;
  const std::string message =
      explain(rd_kafka_error_code(result), action, rd_kafka_error_string(result));
  if (!is_retriable(rd_kafka_error_code(result))) throw PermanentError{message};
  throw KafkaError{message, rd_kafka_error_is_retriable(result) != 0};
}

}  // namespace

ProducerClient::ProducerClient(Properties properties, HandleServices& services,
                               const std::optional<std::string>& transactional_id)
    : handle_{Handle::Kind::producer, for_writing(std::move(properties), transactional_id),
              services, this, [](rd_kafka_conf_t* conf) {
                rd_kafka_conf_set_dr_msg_cb(
                    conf, [](rd_kafka_t*, const rd_kafka_message_t* message, void* opaque) {
                      Handle::owner_of<ProducerClient>(opaque).on_delivery(*message);
                    });
              }} {}

ProducerClient::~ProducerClient() {
  is_closing_ = true;
  rd_kafka_purge(handle_.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
  rd_kafka_poll(handle_.get(), 0);
}

Producer::Sent ProducerClient::send(Topic topic, std::int32_t partition,
                                    const RecordBuffer::View& record, const Headers& headers,
                                    std::int64_t* end) {
  rd_kafka_headers_t* native_headers = to_native(headers);
  // librdkafka takes time 0 for "now", so the nearest that it can write stands in.
  const std::int64_t time = std::max<std::int64_t>(millis(record.time), 1);
  const rd_kafka_resp_err_t code = rd_kafka_producev(
      handle_.get(), RD_KAFKA_VTYPE_RKT, topic, RD_KAFKA_VTYPE_PARTITION, partition,
      RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY, address_of(record.key),
      size_of(record.key), RD_KAFKA_VTYPE_VALUE, address_of(record.value), size_of(record.value),
      RD_KAFKA_VTYPE_TIMESTAMP, time, RD_KAFKA_VTYPE_OPAQUE, static_cast<void*>(end),
      RD_KAFKA_VTYPE_HEADERS, native_headers, RD_KAFKA_VTYPE_END);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return Sent::taken;
  if (native_headers != nullptr) rd_kafka_headers_destroy(native_headers);
  if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL) return Sent::queue_is_full;
  if (code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION) return Sent::partition_is_unknown;
  refuse(code, static_cast<rd_kafka_topic_t*>(topic), partition, record, headers);
  return Sent::taken;
}

void ProducerClient::refuse(int code, rd_kafka_topic_t* topic, std::int32_t partition,
                            const RecordBuffer::View& record, Headers headers) {
  const auto error = static_cast<rd_kafka_resp_err_t>(code);
  Refusal refusal{cause_of(error), rd_kafka_err2str(error), rd_kafka_topic_name(topic), partition};
  if (refusal.may_be_records_fault()) {
    refusal.key = record.key;
    refusal.value = record.value;
    refusal.time = record.time;
    refusal.headers = std::move(headers);
  } else {
    // Millions may fail for one reason, and none of them is sent again.
    if (!refusals_.empty() && refusals_.back().cause == refusal.cause &&
        refusals_.back().topic == refusal.topic)
      return;
    std::array<char, 512> fatal{};
    const bool is_fatal = rd_kafka_fatal_error(handle_.get(), fatal.data(), fatal.size()) !=
                          RD_KAFKA_RESP_ERR_NO_ERROR;
    refusal.reason = explain(error, "write to " + refusal.topic, is_fatal ? fatal.data() : nullptr);
  }
  refusals_.push_back(std::move(refusal));
}

void ProducerClient::on_delivery(const rd_kafka_message_t& message) {
  if (is_closing_) return;
  if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR) {
    // librdkafka hides the time of a message that has an error.
    auto& code = const_cast<rd_kafka_message_t&>(message).err;
    const rd_kafka_resp_err_t error = std::exchange(code, RD_KAFKA_RESP_ERR_NO_ERROR);
    std::vector<InputRecord> read;
    append_record(message, read);
    code = error;
    InputRecord& record = read.front();
    refuse(message.err, message.rkt, message.partition, {record.key, record.value, record.time},
           std::move(record.headers));
    return;
  }
  ++acknowledged_;
  if (auto* end = static_cast<std::int64_t*>(message._private))
    *end = std::max(*end, message.offset + 1);
}

void ProducerClient::poll(Duration timeout) { rd_kafka_poll(handle_.get(), to_int(timeout)); }

bool ProducerClient::flush(Duration timeout) {
  return rd_kafka_flush(handle_.get(), to_int(timeout)) == RD_KAFKA_RESP_ERR_NO_ERROR;
}

/// After each setback librdkafka waits half a second, which no setting shortens. A new client's
/// connection that is not yet up is one, and so is a broker that must first abort the id's open
/// transaction. Both pass in milliseconds, and a call that resumes makes librdkafka ask at once.
void ProducerClient::init_transactions(Duration timeout) {
  constexpr Duration shortest_wait{10};
  for (Duration waited{0};;) {
    const Duration wait = std::min(std::max(shortest_wait, waited / 4), timeout - waited);
    rd_kafka_error_t* error = rd_kafka_init_transactions(handle_.get(), to_int(wait));
    waited += wait;
    if (error == nullptr || rd_kafka_error_is_retriable(error) == 0 || waited >= timeout)
      return check_transaction(error, "initialize transactions");
    rd_kafka_error_destroy(error);
  }
}

void ProducerClient::begin_transaction() {
  check_transaction(rd_kafka_begin_transaction(handle_.get()), "begin a transaction");
}

void ProducerClient::check_transaction_failure(std::string_view action) {
  // Refused in any case, but by a failed transaction with its own error.
  const Owned<rd_kafka_error_t, rd_kafka_error_destroy> error{
      rd_kafka_begin_transaction(handle_.get())};
  if (!error || is_retriable(rd_kafka_error_code(error.get()))) return;
  throw PermanentError{explain(rd_kafka_error_code(error.get()), action, nullptr)};
}

/// librdkafka ignores the timeout while it waits for the group's coordinator, and waits for ever
/// for one that has left the cluster (its issues 5456 and 5511). Only a new producer gets past
/// that.
void ProducerClient::send_offsets(const CommittedOffsets& offsets, const std::string& group,
                                  Duration timeout) {
  static constexpr std::string_view action = "add offsets to the transaction";
  std::packaged_task<void()> send{[client = handle_.get(), list = make_list_with_metadata(offsets),
                                   group, timeout] {
    // With no member id or generation, so that a rebalance aborts nothing.
    const Owned<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy>
        metadata{rd_kafka_consumer_group_metadata_new(group.c_str())};
    check_transaction(
        rd_kafka_send_offsets_to_transaction(client, list.get(), metadata.get(), to_int(timeout)),
        action);
  }};
  if (handle_.try_call(std::move(send), timeout + call_timeout)) return;
  throw KafkaError{fmt::format("cannot {}: the group's coordinator is out of reach", action),
                   false};
}

void ProducerClient::commit_transaction(Duration timeout) {
  check_transaction(rd_kafka_commit_transaction(handle_.get(), to_int(timeout)),
                    "commit the transaction");
}

}  // namespace weir::detail::kafka
