#include "topics/output_channel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "replica/changelog_records.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;
using Cause = broker::Refusal::Cause;

constexpr auto longest_round = 10ms;

/// Unlike Java's, this producer does not split a batch that is too large for its topic.
std::size_t largest_batch(const TopicCatalog& catalog) {
  return static_cast<std::size_t>(std::clamp<std::int64_t>(
      catalog.lowest("max.message.bytes").value_or(INT32_MAX) - 100, 1, 512 << 10));
}

/// With these, a batch leaves only when the round ends.
broker::Properties for_rounds(const Config& config, std::size_t batch_bytes) {
  std::int64_t linger = 60'000;
  for (const auto& [name, value] : config.clients.producer) {
    if (name != "message.timeout.ms" && name != "delivery.timeout.ms") continue;
    const auto timeout = parse_number<std::int64_t>(value).value_or(0);
    if (timeout > 0) linger = std::min(linger, timeout / 2);
  }
  return {{"linger.ms", std::to_string(linger)},
          {"queue.buffering.max.ms", std::to_string(linger)},
          {"batch.size", std::to_string(batch_bytes)},
          {"batch.num.messages", "1000000"}};
}

std::size_t bytes_in(const broker::Refusal& refusal) {
  return size_of(refusal.key) + size_of(refusal.value);
}

/// A whole batch is refused for one record; this is the likeliest.
const broker::Refusal& culprit(const std::vector<broker::Refusal>& refusals) {
  return *std::ranges::max_element(refusals, {}, [](const broker::Refusal& each) {
    const auto size = static_cast<std::int64_t>(bytes_in(each));
    return std::pair{each.may_be_records_fault(),
                     each.cause == Cause::time ? millis(each.time) : size};
  });
}

const StoreSpec* store_logged_to(const Blueprint& blueprint, const std::string& topic) {
  for (std::size_t store = 0; store < blueprint.stores().size(); ++store) {
    const StoreSpec& spec = blueprint.stores()[store];
    if (!spec.global_topic && blueprint.changelog(store) == topic) return &spec;
  }
  return nullptr;
}

broker::Properties writing_defaults(const Config& config, const TopicCatalog& catalog) {
  // librdkafka allocates this for each record, besides what its limit in bytes counts. So each
  // limit gets a half.
  constexpr std::size_t queued_record_bytes = 200;
  const std::size_t queue_bytes = std::max(config.output_bytes / 2, 2 * config.max_record_bytes);
  return {{"linger.ms", "10"},
          {"transaction.timeout.ms", std::to_string(config.transaction_timeout.count())},
          {"batch.size", std::to_string(largest_batch(catalog))},
          {"queue.buffering.max.kbytes", std::to_string(queue_bytes / 1024)},
          {"queue.buffering.max.messages", std::to_string(queue_bytes / queued_record_bytes)},
          {"topic.metadata.propagation.max.ms", std::to_string(config.startup_timeout.count())}};
}

}  // namespace

OutputChannel::OutputChannel(const Config& config, const Blueprint& blueprint,
                             broker::Clients& clients, TopicAdmin& topics, Tally& tally,
                             const std::optional<std::string>& transactional_id,
                             std::function<void(bool)> keep_waiting)
    : config_{config},
      blueprint_{blueprint},
      topics_{topics},
      tally_{tally},
      is_transactional_{transactional_id.has_value()},
      goes_in_rounds_{!transactional_id && config_.may_leave_out(Stage::producing)},
      batch_bytes_{std::min(largest_batch(catalog_), config_.max_record_bytes)},
      producer_{clients.make_producer(
          {is_transactional_ ? "writer" : "output", writing_defaults(config, catalog_),
           transactional_id,
           goes_in_rounds_ ? for_rounds(config_, batch_bytes_) : broker::Properties{}})},
      keep_waiting_{std::move(keep_waiting)},
      errors_{config_, [this](const std::string& topic) { return catalog_.limits(topic); }} {
  for (std::size_t node = 0; node < blueprint.nodes().size(); ++node) {
    const std::string& topic = blueprint.topic(node);
    if (catalog_.partitions(topic)) limits_[topic] = catalog_.limits(topic);
  }
}

OutputChannel::Destination& OutputChannel::destination(const std::string& topic) {
  const auto [entry, is_new] = destinations_.try_emplace(topic);
  if (!is_new) return entry->second;
  topics_.output_partitions(topic);
  limits_.try_emplace(topic, catalog_.limits(topic));
  entry->second.topic = producer_->topic(topic);
  entry->second.packs = packs_for(entry->first, entry->second);
  // A pack is dated with the present time.
  if (!entry->second.packs) entry->second.retention = catalog_.limits(topic).retention;
  return entry->second;
}

std::unique_ptr<RepartitionPacks> OutputChannel::packs_for(const std::string& topic,
                                                           Destination& to) {
  for (std::size_t node = 0; node < blueprint_.nodes().size(); ++node) {
    const NodeSpec& spec = blueprint_.nodes()[node];
    if (!spec.is_repartition || blueprint_.topic(node) != topic) continue;
    constexpr std::size_t framing = batch_overhead + record_overhead + broker::pack_key.size();
    // Each partition has an open pack, so with many they must be small.
    const std::size_t share = std::clamp<std::size_t>(
        config_.output_bytes / 4 / static_cast<std::size_t>(topics_.output_partitions(topic)),
        8U << 10U, 64U << 10U);
    return std::make_unique<RepartitionPacks>(
        spec.codecs.value->compact_form().layout,
        std::min(share, std::max(batch_bytes_, framing) - framing),
        [this, &to, &topic](std::int32_t partition, const auto& record, const Headers& headers) {
          send(to, topic, partition, record, headers, nullptr);
        });
  }
  return nullptr;
}

void OutputChannel::send(Destination& to, const std::string& topic, std::int32_t partition,
                         const RecordBuffer::View& record, const Headers& headers,
                         std::int64_t* end) {
  using enum broker::Producer::Sent;
  for (auto sent = queue_is_full; sent != taken;) {
    sent = producer_->send(to.topic, partition, record, headers, end);
    if (sent == partition_is_unknown) await_partition(topic, partition);
    if (sent != queue_is_full) continue;
    keep_waiting();
    goes_in_rounds_ ? await_acknowledgements() : producer_->poll(10ms);
  }
}

/// Asks through the producer's own client, which so learns the answer too.
std::int32_t OutputChannel::look_up(const std::string& topic) {
  for (;; keep_waiting()) {
    try {
      return topics_.require(*producer_, topic);
    } catch (const broker::KafkaError& error) {
      if (!error.is_retriable()) throw broker::PermanentError{error.what()};
    }
  }
}

/// A partitioner may learn of a new partition before the producer does.
void OutputChannel::await_partition(const std::string& topic, std::int32_t partition) {
  for (Retry tries{config_.startup_timeout};;) {
    keep_waiting();
    const std::int32_t count = look_up(topic);
    if (partition < count) return;
    if (tries.pause()) continue;
    throw broker::PermanentError{fmt::format(
        "the topic '{}' has been re-created with {} partitions, and lacks partition {}. Give it as "
        "many as it had, or start again",
        topic, count, partition)};
  }
}

void OutputChannel::join_round(Destination& to, const std::string& topic, std::size_t bytes) {
  // Records for a topic that the producer does not know yet would reach their batches one by one.
  if (!std::exchange(to.is_described, true)) look_up(topic);
  if (to.bytes > 0 && to.bytes + bytes + (2 * batch_overhead) > batch_bytes_)
    await_acknowledgements();
  to.bytes += bytes;
}

void OutputChannel::write(const OutputBatch& batch) {
  batch.for_each_part([this](const OutputBatch& part) { write_part(part); });
}

/// The broker deletes a segment by its newest record, so a few old ones among recent ones are safe.
void OutputChannel::check_retention(
    const std::string& topic, Destination& to, std::size_t records,
    const std::function<std::optional<Timestamp>(std::size_t)>& time_of) {
  constexpr std::int64_t most_strays = 1000;
  if (to.retention == Duration::max()) return;
  const Timestamp now = system_now();
  std::optional<Timestamp> doomed;
  for (std::size_t i = 0; i < records && to.expired_run < most_strays; ++i) {
    const std::optional<Timestamp> time = time_of(i);
    if (!time) continue;
    to.expired_run = now - *time > to.retention ? to.expired_run + 1 : -most_strays;
    doomed = to.expired_run > 1 ? time : std::nullopt;
  }
  if (!doomed) return;
  const Duration retention = std::exchange(to.retention, Duration::max());
  const std::string loss = fmt::format(
      "the records for {} are dated {}, before that topic's retention of {} (retention.ms={}), "
      "so the broker would delete them within minutes. Raise it, or set it to -1",
      topic, format_time(*doomed), format_duration(retention), retention.count());
  if (!config_.skip_lost_output)
    throw broker::PermanentError{loss +
                                 ". To write them all the same, set lost.output.action=skip"};
  config_.log.warning("{}", loss);
}

void OutputChannel::write_part(const OutputBatch& batch) {
  std::vector<Destination*> destinations;
  destinations.reserve(batch.topics().size());
  for (const std::string& topic : batch.topics()) destinations.push_back(&destination(topic));
  for (std::size_t topic = 0; topic < destinations.size(); ++topic) {
    if (const auto& packs = destinations[topic]->packs)
      packs->set_partitions(topics_.output_partitions(batch.topics()[topic]));
    check_retention(batch.topics()[topic], *destinations[topic], batch.size(), [&](std::size_t i) {
      return batch.route(i).topic == topic ? std::optional{batch.record(i).time} : std::nullopt;
    });
  }
  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (constexpr std::size_t records_a_check = 256; i % records_a_check == 0) keep_waiting();
    const OutputBatch::Route& route = batch.route(i);
    const RecordBuffer::View record = batch.record(i);
    Destination& to = *destinations[route.topic];
    const std::string& topic = batch.topics()[route.topic];
    if (goes_in_rounds_) {
      join_round(to, topic,
                 record_overhead + size_of(record.key) + size_of(record.value) +
                     size_of(batch.headers(route)));
    }
    to.packs ? to.packs->add(route, record, batch.headers(route))
             : send(to, topic, route.partition, record, batch.headers(route), nullptr);
    if (producer_->has_refusals()) await_acknowledgements();
  }
  if (goes_in_rounds_) round_ends_at_ = std::min(round_ends_at_, steady_now() + longest_round);
  producer_->poll(0ms);
  if (producer_->has_refusals()) await_acknowledgements();
}

void OutputChannel::write_changelog(std::size_t store, std::int32_t partition,
                                    const RecordBuffer& changes, std::int64_t& end) {
  const std::string& topic = blueprint_.changelog(store);
  Destination& to = destination(topic);
  // One that Kafka Streams has made for windows has a retention.
  check_retention(topic, to, changes.size(), [&](std::size_t i) { return changes[i].time; });
  Headers headers;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const RecordBuffer::View record = to_logged(blueprint_.stores()[store], changes[i], headers);
    // An acknowledgement can lack its offset, and an earlier record's must not be taken for the
    // end.
    send(to, topic, partition, record, headers, i + 1 == changes.size() ? &end : nullptr);
    if (producer_->has_refusals()) await_acknowledgements();
  }
}

void OutputChannel::flush() {
  for (auto& [topic, each] : destinations_) {
    if (each.packs) each.packs->flush();
  }
  while (!producer_->flush(100ms)) keep_waiting();
}

void OutputChannel::await_acknowledgements() {
  for (flush(); producer_->has_refusals(); flush()) settle(producer_->take_refusals());
  round_ends_at_ = Instant::max();
  if (!goes_in_rounds_) return;
  for (auto& [topic, each] : destinations_) each.bytes = 0;
}

bool OutputChannel::may_leave_out(const broker::Refusal& refusal) const {
  return goes_in_rounds_ && refusal.may_be_records_fault() &&
         refusal.topic != config_.dead_letter_topic;
}

bool OutputChannel::have_limits_changed(const std::string& topic) {
  topics_.describe(topic);
  return catalog_.limits(topic) != limits_.at(topic);
}

void OutputChannel::give_up(const std::vector<broker::Refusal>& refusals) {
  const auto denied = std::ranges::find(refusals, Cause::right, &broker::Refusal::cause);
  if (denied != refusals.end()) throw broker::PermanentError{denied->reason};
  const broker::Refusal& worst = culprit(refusals);
  if (worst.may_be_records_fault()) {
    if (!have_limits_changed(worst.topic)) throw RecordError{explain(worst)};
    // The next producer's batches fit, and its tasks give what does not to the error policy.
    throw broker::KafkaError{fmt::format("the limits of {} have changed", worst.topic), false};
  }
  // A deleted topic shows as any of several errors, time-outs among them.
  std::set<std::string> topics;
  for (const broker::Refusal& each : refusals) topics.insert(each.topic);
  if (is_transactional_) {
    producer_->check_transaction_failure(fmt::format("write to {}", fmt::join(topics, " or ")));
  }
  for (const std::string& topic : topics) {
    try {
      topics_.require(topic);
    } catch (const broker::KafkaError& error) {
      if (error.is_retriable()) break;
      throw broker::PermanentError{error.what()};
    }
  }
  throw broker::KafkaError{worst.reason, false};
}

void OutputChannel::settle(std::vector<broker::Refusal> refusals) {
  if (!std::ranges::all_of(refusals, [&](const auto& each) { return may_leave_out(each); })) {
    std::erase_if(refusals, [&](const auto& each) { return may_leave_out(each); });
    give_up(refusals);
  }
  if (refusals.size() == 1) {
    OutputBatch letters;
    errors_.handle(explain(refusals[0]), refusals[0].headers, system_now(), letters);
    tally_.add({0, -1, {{std::string{drop_reason(Stage::producing)}, 1}}});
    return write(letters);
  }
  // Sending halves again finds the few at fault, and writes the rest.
  const auto middle = refusals.begin() + (std::ssize(refusals) / 2);
  for (const auto& half :
       {std::span{refusals.begin(), middle}, std::span{middle, refusals.end()}}) {
    for (const broker::Refusal& each : half) {
      send(destination(each.topic), each.topic, each.partition, {each.key, each.value, each.time},
           each.headers, nullptr);
    }
    await_acknowledgements();
  }
}

Failure OutputChannel::explain(const broker::Refusal& refusal) const {
  const StoreSpec* store = store_logged_to(blueprint_, refusal.topic);
  std::string message = fmt::format(
      "the broker refused a record{} with key {} and a value of {} bytes, dated {} ({}): {}",
      store != nullptr ? fmt::format(" of store '{}'", store->name) : "",
      refusal.key ? in_quotes(*refusal.key) : "null", size_of(refusal.value),
      format_time(refusal.time), millis(refusal.time), refusal.reason);
  if (refusal.cause == Cause::size || refusal.cause == Cause::time) {
    const std::string limit =
        refusal.cause == Cause::size ? "max.message.bytes" : "message.timestamp.after.max.ms";
    message += fmt::format(". The topic's limit is {}={}", limit,
                           catalog_.setting(refusal.topic, limit).value_or("(unknown)"));
  }
  if (refusal.cause == Cause::time)
    message += ". max.timestamp.ahead.ms drops such input before it is processed";
  return {Stage::producing,
          store != nullptr ? store->name : refusal.topic,
          refusal.topic,
          refusal.partition,
          -1,
          refusal.key,
          refusal.value,
          message,
          std::make_exception_ptr(Error{message}),
          refusal.time};
}

}  // namespace weir::detail
