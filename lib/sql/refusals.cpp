#include "sql/refusals.hpp"

#include "base/text.hpp"
#include "sql/statements.hpp"
#include "task/processor_site.hpp"
#include "weir/json.hpp"

namespace weir::detail::sql {
namespace {

/// A context keeps its task to itself, but a schedule knows where it runs.
TaskCore& task_of(Context& context) {
  Schedule never = context.schedule(Timestamp::max(), Duration{1}, Clock::wall);
  never.cancel();
  return Access::inner(never).lock()->site->core;
}

std::string json_of(const std::vector<std::string>& columns, const Values& values) {
  std::map<std::string, std::optional<std::string>> row;
  for (std::size_t place = 0; place < columns.size(); ++place) {
    auto& text = row[columns[place]] = text_of(values[place]);
    if (text && !is_utf8(*text)) text = printable(*text);
  }
  std::string text;
  json::write(row, text);
  return text;
}

}  // namespace

Refusals::Refusals(Context& context)
    : context_{context}, task_{task_of(context)}, policy_{task_.environment.config} {}

void Refusals::report(const Origin& origin, const std::vector<std::string>& columns,
                      const Values& values, const std::string& message) {
  const Timestamp now = context_.wall_time();
  policy_.handle({Stage::producing, std::string{context_.name()}, std::string{origin.topic},
                  origin.partition, origin.offset, std::nullopt, json_of(columns, values), message,
                  std::make_exception_ptr(Error{message})},
                 now, {}, now, task_.output);
  context_.drop(drop_reason(Stage::producing));
}

}  // namespace weir::detail::sql
