#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "http/routes.hpp"
#include "runtime/application.hpp"
#include "weir/detail/json_tokens.hpp"

namespace weir::detail::http {
namespace {

constexpr std::size_t keys_a_task = 10;

void write_keys(const Blueprint& blueprint, const HotKeys& found, std::string& out) {
  std::vector<std::pair<std::int64_t, std::pair<std::size_t, std::string>>> hottest;
  for (const auto& [key, count] : found.counts) hottest.emplace_back(-count, key);
  std::ranges::sort(hottest);
  hottest.resize(std::min(hottest.size(), keys_a_task));
  for (const auto& [count, place] : hottest) {
    const auto& [source, key] = place;
    const std::string& topic = blueprint.topic(source);
    out += '{';
    write_text_field("topic", topic, out);
    write_text_field("key", blueprint.nodes()[source].codecs.key->to_text(key, {topic, true}), out);
    out += fmt::format(R"("records":{}}},)", -count);
  }
}

}  // namespace

std::string hot_keys_json(const Application& application) {
  Services& services = ApplicationCore::of(application).services;
  const auto gauges = services.gauges.get();
  const Instant end = steady_now() + std::chrono::seconds{1};
  for (const auto& [task, gauge] : gauges) {
    gauge->hot_keys.set({});
    gauge->counts_keys_until = end;
  }
  std::this_thread::sleep_for(end - steady_now());
  std::string out = R"({"tasks":[)";
  for (const auto& [task, gauge] : gauges) {
    const HotKeys found = std::exchange(gauge->hot_keys.lock().value, {});
    if (found.records == 0) continue;
    out += fmt::format(R"({{"task":"{}","records":{},"keys":[)", task.name(), found.records);
    write_keys(services.blueprint, found, out);
    json::close(']', out);
    out += "},";
  }
  json::close(']', out);
  return out + '}';
}

}  // namespace weir::detail::http
