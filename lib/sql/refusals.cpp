#include "sql/refusals.hpp"

#include "base/text.hpp"
#include "sql/statements.hpp"
#include "task/processor_site.hpp"
#include "weir/json.hpp"

namespace weir::detail::sql {
namespace {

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

bool keeps_refused_rows(const Context& context) {
  return Access::site(context).core.environment.config.may_leave_out(Stage::producing);
}

void report_refusal(Context& context, const Origin& origin, const std::vector<std::string>& columns,
                    const Values& values, const std::string& message) {
  Access::site(context).core.leave_out(
      {Stage::producing, std::string{context.name()}, std::string{origin.topic}, origin.partition,
       origin.offset, std::nullopt, json_of(columns, values), message,
       std::make_exception_ptr(Error{message}), context.wall_time()},
      {});
}

}  // namespace weir::detail::sql
