#include "kafka/handle.hpp"

#include <syslog.h>

#include <array>
#include <future>
#include <thread>

#include "base/clock.hpp"
#include "config/client_properties.hpp"
#include "kafka/native.hpp"

namespace weir::detail::kafka {

void Diagnostics::report(int level, std::string_view facility, std::string_view text) {
  if (level > LOG_ERR) return log_.debug("librdkafka {}: {}", facility, text);
  // The thread's name, which librdkafka puts first, repeats what follows.
  if (const std::size_t end = text.find("]: "); text.starts_with("[thrd:") && end != text.npos) {
    text.remove_prefix(end + 3);
  }
  if (facility == "FAIL" || text.find("token") != text.npos) last_problem_.set(std::string{text});
  if (warning_->allows(system_now())) log_.warning("Kafka: {}", text);
}

Handle::Handle(Kind kind, const Properties& properties, HandleServices& services, void* owner,
               const std::function<void(rd_kafka_conf_s*)>& configure)
    : diagnostics_{services.diagnostics} {
  listeners_->diagnostics.set(&diagnostics_);
  listeners_->tokens = services.tokens;
  listeners_->owner = owner;
  std::array<char, 512> problem{};
  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf{rd_kafka_conf_new()};
  for (const auto& [name, value] : properties) {
    if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), problem.data(),
                          problem.size()) != RD_KAFKA_CONF_OK) {
      throw UsageError{fmt::format("{} is wrong: {}", name,
                                   librdkafka::check_property(name, value).value_or(""))};
    }
  }
  rd_kafka_conf_set_opaque(conf.get(), listeners_.get());
  rd_kafka_conf_set_log_cb(
      conf.get(), [](const rd_kafka_t* client, int level, const char* facility, const char* text) {
        const auto [lock, listener] =
            static_cast<Listeners*>(rd_kafka_opaque(client))->diagnostics.lock();
        if (listener != nullptr) listener->report(level, facility, text);
      });
  if (services.tokens) {
    rd_kafka_conf_enable_sasl_queue(conf.get(), 1);
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(
        conf.get(), [](rd_kafka_t* client, const char* /*settings*/, void* opaque) {
          static_cast<Listeners*>(opaque)->tokens->supply(client);
        });
  }
  if (kind == Kind::consumer) watch_responses(conf.get());
  if (configure) configure(conf.get());
  client_ = rd_kafka_new(kind == Kind::producer ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER, conf.get(),
                         problem.data(), problem.size());
  if (client_ == nullptr) {
    throw UsageError{fmt::format("the client settings are wrong: {}", problem.data())};
  }
  // The client owns it now.
  [[maybe_unused]] const auto* taken = conf.release();
  // Most handles are never polled. This fails, harmlessly, under any other mechanism.
  if (services.tokens) rd_kafka_error_destroy(rd_kafka_sasl_background_callbacks_enable(client_));
}

void Handle::watch_responses(rd_kafka_conf_t* conf) {
  static constexpr auto count = [](rd_kafka_t*, int, const char*, std::int32_t, std::int16_t api,
                                   std::int16_t version, std::int32_t, std::size_t, std::int64_t,
                                   rd_kafka_resp_err_t error, void* listeners) {
    constexpr std::int16_t fetch = 1;
    constexpr std::int16_t metadata = 3;
    constexpr std::int16_t first_fetch_by_id = 13;
    const bool is_by_name =
        api == fetch && version < first_fetch_by_id && error == RD_KAFKA_RESP_ERR_NO_ERROR;
    if (api != metadata && !is_by_name) return RD_KAFKA_RESP_ERR_NO_ERROR;
    if (const auto responses = static_cast<Listeners*>(listeners)->responses.load()) {
      if (is_by_name) responses->has_fetched_by_name = true;
      ++responses->metadata;
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  rd_kafka_conf_interceptor_add_on_new(
      conf, "weir",
      [](rd_kafka_t* client, const rd_kafka_conf_t*, void* listeners, char*, std::size_t) {
        return rd_kafka_interceptor_add_on_response_received(client, "weir", count, listeners);
      },
      listeners_.get());
}

/// librdkafka can keep hold of a deleted topic's partition, and then waits for it for ever.
Handle::~Handle() {
  const std::chrono::seconds patience{stuck_call_.valid() ? 0 : 2};
  std::packaged_task<void()> destroy{
      [client = client_, topics = topics_, kept = listeners_, stuck = stuck_call_] {
        if (stuck.valid()) stuck.wait();
        for (const auto& [name, topic] : topics) rd_kafka_topic_destroy(topic);
        rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
      }};
  const std::future<void> destroyed = destroy.get_future();
  std::thread destroyer{std::move(destroy)};
  destroyed.wait_for(patience) == std::future_status::ready ? destroyer.join() : destroyer.detach();
  listeners_->diagnostics.set(nullptr);
}

bool Handle::try_call(std::packaged_task<void()> call, Duration timeout) {
  std::future<void> result = call.get_future();
  std::thread caller{std::move(call)};
  if (result.wait_for(timeout) != std::future_status::ready) {
    caller.detach();
    stuck_call_ = result.share();
    return false;
  }
  caller.join();
  result.get();
  return true;
}

rd_kafka_topic_s* Handle::topic(const std::string& name) {
  const std::scoped_lock lock{mutex_};
  if (const auto known = topics_.find(name); known != topics_.end()) return known->second;
  rd_kafka_topic_t* topic = rd_kafka_topic_new(client_, name.c_str(), nullptr);
  if (topic == nullptr) check(rd_kafka_last_error(), "use topic " + name);
  return topics_[name] = topic;
}

/// librdkafka drops the bootstrap connection after its first answer. A look-up waits only until
/// there is another connection, whereas a request for offsets or for a producer id that finds none
/// pauses for half a second. So a new handle looks up twice, and is then connected.
std::optional<std::int32_t> Handle::partition_count(const std::string& name, Duration timeout) {
  if (!is_past_bootstrap_) look_up(name, timeout);
  const auto count = look_up(name, timeout);
  is_past_bootstrap_ = true;
  return count;
}

std::optional<std::int32_t> Handle::look_up(const std::string& name, Duration timeout) {
  const std::string action = "look up topic " + name;
  const rd_kafka_metadata_t* answer = nullptr;
  check(rd_kafka_metadata(client_, 0, topic(name), &answer, to_int(timeout)), action);
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata{answer};
  if (metadata->topic_cnt == 0) return std::nullopt;
  const rd_kafka_metadata_topic_t& found = *metadata->topics;
  if (found.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return std::nullopt;
  check(found.err, action);
  return found.partition_cnt;
}

Offsets Handle::list_offsets(const std::vector<TopicPartition>& places, Edge edge,
                             Duration timeout) {
  // librdkafka takes time by the square of a request's partitions.
  constexpr std::size_t most_partitions = 256;
  if (!places.empty() && !is_past_bootstrap_) partition_count(places.front().topic, timeout);
  Offsets offsets;
  for (std::size_t next = 0; next < places.size();) {
    const std::string action = "list the offsets of " + places[next].name();
    Offsets wanted;
    for (; next < places.size() && wanted.size() < most_partitions; ++next)
      wanted[places[next]] = edge == Edge::start ? RD_KAFKA_OFFSET_BEGINNING : RD_KAFKA_OFFSET_END;
    const PartitionList list = make_list(wanted);
    check(rd_kafka_offsets_for_times(client_, list.get(), to_int(timeout)), action);
    for (const auto& answer : elements(list)) {
      TopicPartition place{answer.topic, answer.partition};
      if (answer.err != RD_KAFKA_RESP_ERR_NO_ERROR)
        check(answer.err, "list the offsets of " + place.name());
      if (answer.offset < 0)
        throw KafkaError{"the broker gave no offset for " + place.name(), true};
      offsets[std::move(place)] = answer.offset;
    }
  }
  return offsets;
}

}  // namespace weir::detail::kafka
