#include "actors/output_channel.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;
using Cause = kafka::Refusal::Cause;

std::size_t bytes_in(const kafka::Refusal& refusal) {
  return size_of(refusal.key) + size_of(refusal.value);
}

/// A whole batch is refused for one record; this is the likeliest.
const kafka::Refusal& culprit(const std::vector<kafka::Refusal>& refusals) {
  return *std::ranges::max_element(refusals, {}, [](const kafka::Refusal& each) {
    const auto size = static_cast<std::int64_t>(bytes_in(each));
    return std::pair{each.cause != Cause::other,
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

}  // namespace

OutputChannel::OutputChannel(Runtime& runtime, kafka::Producer& producer,
                             std::function<void()> keep_waiting)
    : runtime_{runtime},
      producer_{producer},
      keep_waiting_{std::move(keep_waiting)},
      errors_{runtime.config} {}

OutputChannel::Destination& OutputChannel::destination(const std::string& topic) {
  const auto [entry, is_new] = destinations_.try_emplace(topic);
  if (!is_new) return entry->second;
  entry->second.topic = producer_.topic(topic);
  const TopicCatalog& topics = runtime_.topics;
  const std::int64_t retention = topics.number(topic, "retention.ms").value_or(-1);
  if (retention >= 0 && topics.setting(topic, "message.timestamp.type") == "CreateTime" &&
      topics.setting(topic, "cleanup.policy") != "compact") {
    entry->second.retention = Duration{retention};
  }
  return entry->second;
}

void OutputChannel::send(Destination& to, const std::string& topic, std::int32_t partition,
                         const RecordBuffer::View& record, const Headers& headers,
                         std::int64_t* end) {
  if (to.retention && now_ - record.time > *to.retention) {
    runtime_.config.log.warning(
        "a record for {} is dated {}, before that topic's retention of {} (retention.ms={}): the "
        "broker may delete such records within minutes. Raise it, or set it to -1",
        topic, format_time(record.time), format_duration(*to.retention), to.retention->count());
    to.retention.reset();
  }
  while (!producer_.send(to.topic, partition, record, headers, end)) {
    keep_waiting_();
    producer_.poll(10ms);
  }
}

void OutputChannel::write(const OutputBatch& batch) {
  now_ = system_now();
  std::vector<Destination*> destinations;
  destinations.reserve(batch.topics().size());
  for (const std::string& topic : batch.topics()) destinations.push_back(&destination(topic));
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const OutputBatch::Route& route = batch.route(i);
    send(*destinations[route.topic], batch.topics()[route.topic], route.partition, batch.record(i),
         batch.headers(route), nullptr);
  }
  producer_.poll(0ms);
  if (producer_.has_refusals()) await_acknowledgements();
}

void OutputChannel::write_changelog(const TopicPartition& place, const RecordBuffer& changes,
                                    std::int64_t& end) {
  now_ = system_now();
  Destination& to = destination(place.topic);
  const Headers none;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    send(to, place.topic, place.partition, changes[i], none, &end);
  }
}

void OutputChannel::flush() {
  while (!producer_.flush(100ms)) keep_waiting_();
}

void OutputChannel::await_acknowledgements() {
  for (flush(); producer_.has_refusals(); flush()) settle(producer_.take_refusals());
}

bool OutputChannel::may_leave_out(const kafka::Refusal& refusal) const {
  const Config& config = runtime_.config;
  const bool may_go_on =
      config.handlers.on_record_error ||
      config.error_actions.at(static_cast<std::size_t>(Stage::producing)) != ErrorAction::fail;
  return may_go_on && !config.exactly_once() && refusal.cause != Cause::other &&
         refusal.topic != config.dead_letter_topic &&
         store_logged_to(runtime_.blueprint, refusal.topic) == nullptr;
}

void OutputChannel::settle(std::vector<kafka::Refusal> refusals) {
  if (!std::ranges::all_of(refusals, [&](const auto& each) { return may_leave_out(each); })) {
    std::erase_if(refusals, [&](const auto& each) { return may_leave_out(each); });
    const kafka::Refusal& worst = culprit(refusals);
    if (worst.cause != Cause::other) throw RecordError{explain(worst)};
    throw kafka::KafkaError{fmt::format("cannot write to {}: {}", worst.topic, worst.reason),
                            false};
  }
  if (refusals.size() == 1) {
    OutputBatch letters;
    errors_.handle(explain(refusals[0]), refusals[0].time, refusals[0].headers, system_now(),
                   letters);
    runtime_.tally.add({0, -1, {{std::string{drop_reason(Stage::producing)}, 1}}});
    return write(letters);
  }
  // Sending halves again finds the few at fault, and writes the rest.
  const auto middle = refusals.begin() + (std::ssize(refusals) / 2);
  for (const auto& half :
       {std::span{refusals.begin(), middle}, std::span{middle, refusals.end()}}) {
    for (const kafka::Refusal& each : half) {
      send(destination(each.topic), each.topic, each.partition, {each.key, each.value, each.time},
           each.headers, nullptr);
    }
    await_acknowledgements();
  }
}

Failure OutputChannel::explain(const kafka::Refusal& refusal) const {
  const StoreSpec* store = store_logged_to(runtime_.blueprint, refusal.topic);
  std::string message = fmt::format(
      "the broker refused a record{} with key {} and a value of {} bytes, dated {} ({}): {}",
      store != nullptr ? fmt::format(" of store '{}'", store->name) : "",
      refusal.key ? in_quotes(*refusal.key) : "null", size_of(refusal.value),
      format_time(refusal.time), millis(refusal.time), refusal.reason);
  if (refusal.cause == Cause::size || refusal.cause == Cause::time) {
    const std::string limit =
        refusal.cause == Cause::size ? "max.message.bytes" : "message.timestamp.after.max.ms";
    message += fmt::format(". The topic's limit is {}={}", limit,
                           runtime_.topics.setting(refusal.topic, limit).value_or("(unknown)"));
  }
  return {Stage::producing,
          store != nullptr ? store->name : refusal.topic,
          refusal.topic,
          refusal.partition,
          -1,
          refusal.key,
          refusal.value,
          message,
          std::make_exception_ptr(Error{message})};
}

}  // namespace weir::detail
