#include "weir/errors.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "base/row_number.hpp"
#include "base/text.hpp"

namespace weir {
namespace {

std::string describe(const Failure& failure) {
  constexpr std::array stages{"decoding", "processing", "producing"};
  std::string place;
  if (!failure.topic.empty()) {
    place = fmt::format(" (topic {}, partition {}, offset {})", failure.topic, failure.partition,
                        detail::RowPlace{failure.offset}.text());
  } else if (failure.key) {
    place = fmt::format(" (key {}, time {})", detail::in_quotes(*failure.key),
                        detail::format_time(failure.time));
  }
  return fmt::format("{} failed in node '{}'{}: {}",
                     stages.at(static_cast<std::size_t>(failure.stage)), failure.node, place,
                     failure.message);
}

}  // namespace

RecordError::RecordError(Failure failure)
    : Error{describe(failure)}, failure_{std::make_shared<Failure>(std::move(failure))} {}

}  // namespace weir
