#include "topics/topic_creation.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace weir::detail {
namespace {

/// Segments only free space sooner. The service that refuses the others has fixed them itself, and
/// a limit on size that it has is found afterwards.
constexpr std::array dispensable{"segment.bytes", "min.insync.replicas", "retention.bytes"};

/// False if nothing is left to give up. A refusal need not name its cause.
bool give_up_a_setting(std::vector<broker::NewTopic>& topics, const Config& config,
                       const broker::RefusedSettings& refusal) {
  const auto give_up = [&](const std::string& key) {
    std::size_t count = 0;
    if (config.topic_settings.contains(key)) return false;
    for (broker::NewTopic& topic : topics) count += topic.settings.erase(key);
    if (count > 0) config.log.info("creating topics without {}, since {}", key, refusal.what());
    return count > 0;
  };
  const std::string_view message = refusal.what();
  return give_up(dispensable.front()) || std::ranges::any_of(dispensable, [&](const char* key) {
           return message.find(key) != std::string_view::npos && give_up(key);
         });
}

}  // namespace

void create_topics(broker::Admin& admin, const Config& config, std::vector<broker::NewTopic> topics,
                   Duration timeout, Creation creation) {
  for (;;) {
    try {
      return (admin.*creation)(topics, timeout);
    } catch (const broker::RefusedSettings& refusal) {
      if (give_up_a_setting(topics, config, refusal)) continue;
      const auto topic = std::ranges::find(topics, refusal.topic, &broker::NewTopic::name);
      if (topic == topics.end()) throw;
      std::string settings;
      for (const auto& [key, value] : topic->settings)
        settings += fmt::format(", {}={}", key, value);
      throw broker::PermanentError{fmt::format("{}. Create it by hand, with {} partition{}{}",
                                               refusal.what(), topic->partitions,
                                               topic->partitions == 1 ? "" : "s", settings)};
    }
  }
}

}  // namespace weir::detail
