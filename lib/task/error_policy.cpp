#include "task/error_policy.hpp"

#include <cxxabi.h>

#include <array>
#include <cstdlib>
#include <typeinfo>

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

}  // namespace

std::string_view drop_reason(Stage stage) {
  constexpr std::array reasons{"decoding error", "processing error", "producing error"};
  return reasons.at(static_cast<std::size_t>(stage));
}

bool ErrorPolicy::needs_undo() const {
  const auto& [decoding, processing, producing] = config_.error_actions;
  return config_.handlers.on_record_error || processing != ErrorAction::fail ||
         producing != ErrorAction::fail;
}

void ErrorPolicy::handle(const Failure& failure, Timestamp time, const Headers& headers,
                         Timestamp now, OutputBatch& output) {
  const ErrorAction action =
      config_.handlers.on_record_error
          ? config_.handlers.on_record_error(failure)
          : config_.error_actions.at(static_cast<std::size_t>(failure.stage));
  if (action == ErrorAction::fail) throw RecordError{failure};
  if (action == ErrorAction::dead_letter && config_.dead_letter_topic.empty()) {
    Failure stranded = failure;
    stranded.message += " (and errors.dead.letter.queue.topic.name is not set)";
    throw RecordError{stranded};
  }
  if (action == ErrorAction::dead_letter) dead_letter(failure, time, headers, now, output);
  if (warning_.allows(now)) {
    config_.log.warning("{}: {}", action == ErrorAction::skip ? "skipped" : "dead-lettered",
                        RecordError{failure}.what());
  }
}

void ErrorPolicy::dead_letter(const Failure& failure, Timestamp time, Headers headers,
                              Timestamp now, OutputBatch& output) const {
  if (config_.dead_letter_topic.empty()) return;
  const auto add = [&](std::string_view name, std::optional<std::string> value) {
    headers.push_back({fmt::format("__streams.errors.{}", name), std::move(value)});
  };
  add("exception", type_name(failure.cause));
  add("message", failure.message);
  add("stacktrace", RecordError{failure}.what());
  add("topic", failure.topic.empty() ? std::nullopt : std::optional{failure.topic});
  add("partition", std::to_string(failure.partition));
  add("offset", std::to_string(failure.offset));
  // The record's time may be its very fault, and a broker would refuse the letter for it.
  const bool is_acceptable = time >= Timestamp{} && time - now < std::chrono::minutes{59};
  output.add(config_.dead_letter_topic, any_partition,
             {failure.key, failure.value, is_acceptable ? time : now}, headers);
}

}  // namespace weir::detail
