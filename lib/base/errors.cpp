#include "weir/errors.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

namespace weir {
namespace {

std::string describe(const Failure& failure) {
  constexpr std::array stages{"decoding", "processing", "producing"};
  const std::string place = failure.topic.empty()
                                ? ""
                                : fmt::format(" (topic {}, partition {}, offset {})", failure.topic,
                                              failure.partition, failure.offset);
  return fmt::format("{} failed in node '{}'{}: {}",
                     stages.at(static_cast<std::size_t>(failure.stage)), failure.node, place,
                     failure.message);
}

}  // namespace

RecordError::RecordError(Failure failure)
    : Error{describe(failure)}, failure_{std::make_shared<Failure>(std::move(failure))} {}

}  // namespace weir
