#include "kafka/consumer.hpp"

#include <algorithm>

#include "base/text.hpp"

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
      // The broker sends what its disk holds, unchecked.
      {"check.crcs", "true"},
      {"queued.min.messages", std::to_string(std::clamp<std::size_t>(
                                  queue_bytes / fetched_record_bytes, 1, most_messages))},
      {"queued.max.messages.kbytes",
       std::to_string(std::clamp<std::size_t>(queue_bytes / 1024, 1, most_kilobytes))},
      // Of all the batches that are larger than this, a fetch brings only one.
      {"max.partition.fetch.bytes",
       std::to_string(std::clamp<std::size_t>(queue_bytes / 8, 128U << 10U, 1U << 20U))},
      {"fetch.max.bytes", std::to_string(std::max<std::size_t>(largest_message, 2U << 20U))},
      // A reader that starts must wait for the fetch that is in flight.
      {"fetch.wait.max.ms", "50"},
      {"fetch.queue.backoff.ms", "10"},
      {"fetch.error.backoff.ms", "100"}});
  return properties;
}

}  // namespace

ConsumerClient::ConsumerClient(Properties properties, std::size_t queue_bytes,
                               HandleServices& services)
    : properties_{for_reading(std::move(properties), queue_bytes)},
      services_{services},
      queue_limit_{number_in(properties_, "queued.min.messages"),
                   number_in(properties_, "queued.max.messages.kbytes") * 1024},
      usual_{Handle::Kind::consumer, properties_, services} {
  usual_.count_responses_in(responses_);
}

/// A fetch names a topic by its id, and a client learns of another id only from metadata.
std::optional<std::uint64_t> ConsumerClient::topic_epoch() const {
  if (responses_->has_fetched_by_name) return std::nullopt;
  return responses_->metadata.load();
}

Handle& ConsumerClient::handle(Lane lane) {
  if (lane == Lane::usual) return usual_;
  const std::scoped_lock lock{backlog_mutex_};
  if (backlog_) return *backlog_;
  properties_["fetch.wait.max.ms"] = "5";
  backlog_.emplace(Handle::Kind::consumer, properties_, services_).count_responses_in(responses_);
  return *backlog_;
}

}  // namespace weir::detail::kafka
