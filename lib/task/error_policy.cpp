#include "task/error_policy.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <typeinfo>

#include "base/clock.hpp"
#include "base/row_number.hpp"
#include "base/text.hpp"

namespace weir::detail {
namespace {

std::string type_name(const std::exception_ptr& error) {
  if (!error) return "weir::Error";
  try {
    std::rethrow_exception(error);
  } catch (...) {
    const char* mangled = abi::__cxa_current_exception_type()->name();
    int status = 0;
    const std::unique_ptr<char, decltype(&std::free)> name{
        abi::__cxa_demangle(mangled, nullptr, nullptr, &status), std::free};
    return name ? name.get() : mangled;
  }
}

/// Kafka Streams' headers. A message may quote the whole record, so it is cut to `longest_text`.
Headers error_headers(const Failure& failure, std::size_t longest_text) {
  Headers headers;
  const auto add = [&](std::string_view name, std::optional<std::string> value) {
    headers.push_back({fmt::format("__streams.errors.{}", name), std::move(value)});
  };
  add("exception", type_name(failure.cause));
  add("message", failure.message.substr(0, longest_text));
  add("stacktrace", std::string{RecordError{failure}.what()}.substr(0, longest_text));
  add("topic", failure.topic.empty() ? std::nullopt : std::optional{failure.topic});
  add("partition", std::to_string(failure.partition));
  const RowPlace place{failure.offset};
  add("offset", std::to_string(place.offset));
  if (place.index) headers.push_back({"__weir.errors.index", std::to_string(*place.index)});
  return headers;
}

void cut_to_fit(NullableBytes& bytes, std::size_t& room) {
  if (bytes) bytes = bytes->substr(0, room);
  room -= size_of(bytes);
}

void add_letter(const std::string& topic, std::size_t largest, RecordBuffer::View letter,
                Headers all, Headers added, OutputBatch& output) {
  const auto room = [&] {
    return largest - std::min(largest, batch_overhead + record_overhead + size_of(added));
  };
  if (size_of(letter.key) + size_of(all) + size_of(letter.value) > room()) {
    added.push_back({"__weir.errors.cut", std::to_string(size_of(letter.value))});
    std::size_t left = room();
    cut_to_fit(letter.key, left);
    std::erase_if(all, [&](const Header& header) {
      const std::size_t size = size_of(Headers{header});
      if (size > left) return true;
      left -= size;
      return false;
    });
    cut_to_fit(letter.value, left);
  }
  all.insert(all.end(), added.begin(), added.end());
  output.add(topic, any_partition, letter, all);
}

[[noreturn]] void fail(Failure failure, std::string_view besides) {
  failure.message += fmt::format(" (and {})", besides);
  throw FinalRecordError{std::move(failure)};
}

}  // namespace

std::string_view drop_reason(Stage stage) {
  constexpr std::array reasons{"decoding error", "processing error", "producing error"};
  return reasons.at(static_cast<std::size_t>(stage));
}

bool ErrorPolicy::needs_undo() const {
  return config_.may_leave_out(Stage::processing) || config_.may_leave_out(Stage::producing);
}

ErrorAction ErrorPolicy::choose(const Failure& failure) const {
  if (!config_.handlers.on_record_error) {
    return config_.error_actions.at(static_cast<std::size_t>(failure.stage));
  }
  try {
    return config_.handlers.on_record_error(failure);
  } catch (...) {
    fail(failure, "on_record_error threw: " + message_of(std::current_exception()));
  }
}

void ErrorPolicy::handle(const Failure& failure, const Headers& headers, Timestamp now,
                         OutputBatch& output) {
  const ErrorAction action = choose(failure);
  if (action == ErrorAction::fail) throw FinalRecordError{failure};
  if (action == ErrorAction::dead_letter && config_.dead_letter_topic.empty()) {
    fail(failure, "errors.dead.letter.queue.topic.name is not set");
  }
  if (action == ErrorAction::dead_letter) dead_letter(failure, headers, now, output);
  if (warning_.allows(now)) {
    const LogScope scope{failure};
    config_.log.warning("{}: {}", action == ErrorAction::skip ? "skipped" : "dead-lettered",
                        RecordError{failure}.what());
  }
}

void ErrorPolicy::dead_letter(const Failure& failure, const Headers& headers, Timestamp now,
                              OutputBatch& output) const {
  if (config_.dead_letter_topic.empty()) return;
  const TopicLimits limits = limits_of(config_.dead_letter_topic);
  Headers added = error_headers(failure, limits.bytes / 8);
  RecordBuffer::View letter{failure.key, failure.value, failure.time};

  // The record's time may be its very fault, and a broker would refuse the letter for it, or soon
  // delete it.
  constexpr std::chrono::minutes leeway{1};
  const Duration ahead = std::min<Duration>(limits.ahead, std::chrono::hours{1});
  if (letter.time < Timestamp{} || letter.time - now > ahead - leeway ||
      now - letter.time > std::min(limits.behind - leeway, limits.retention / 2)) {
    added.push_back({"__weir.errors.time", std::to_string(millis(letter.time))});
    letter.time = now;
  }

  add_letter(config_.dead_letter_topic, limits.bytes, letter, headers, std::move(added), output);
}

void ErrorPolicy::keep_late(const Failure& failure, const Headers& headers,
                            std::optional<Duration> lateness, Timestamp now,
                            OutputBatch& output) const {
  Headers added{{"__weir.late.step", failure.node},
                {"__weir.late.time", std::to_string(millis(failure.time))}};
  if (lateness) added.push_back({"__weir.late.by", std::to_string(lateness->count())});
  if (!failure.topic.empty()) {
    added.push_back({"__weir.late.topic", failure.topic});
    added.push_back({"__weir.late.partition", std::to_string(failure.partition)});
    const RowPlace place{failure.offset};
    added.push_back({"__weir.late.offset", std::to_string(place.offset)});
    if (place.index) added.push_back({"__weir.late.index", std::to_string(*place.index)});
  }
  const std::string topic = config_.late_topic();
  // Under its own time, retention might delete it at once.
  add_letter(topic, limits_of(topic).bytes, {failure.key, failure.value, now}, headers,
             std::move(added), output);
}

TopicLimits ErrorPolicy::limits_of(const std::string& topic) const {
  TopicLimits limits = limits_of_ ? limits_of_(topic) : TopicLimits{};
  limits.bytes = std::min(limits.bytes, config_.max_record_bytes);
  return limits;
}

}  // namespace weir::detail
