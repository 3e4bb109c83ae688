#include "maintenance/start_choice.hpp"

#include <absl/strings/str_split.h>

#include "base/text.hpp"
#include "serde/dates.hpp"

namespace weir::detail::maintenance {

StartChoice::StartChoice(std::string_view text) {
  if (text == "snapshot" || text == "start" || text == "end") {
    kind_ = text == "snapshot" ? Kind::snapshot : text == "start" ? Kind::start : Kind::end;
    return;
  }
  const auto refuse = [&](std::string_view why) {
    throw UsageError{
        fmt::format("--start-inputs-at takes start, end, snapshot, a time, or PARTITION:OFFSET,... "
                    "and not {}: {}",
                    in_quotes(text), why)};
  };
  if (text.find(':') == std::string_view::npos ||
      text.find_first_not_of("0123456789:, ") != std::string_view::npos) {
    try {
      time_ = std::max(parse_date(text, Duration{0}), Timestamp{});
    } catch (const SerdeError& error) {
      refuse(error.what());
    }
    return;
  }
  kind_ = Kind::offsets;
  for (const auto each : absl::StrSplit(std::string{text}, ',')) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(each, absl::MaxSplits(':', 1));
    const auto partition = parse_number<std::int32_t>(trim(parts.first));
    const auto offset = parse_number<std::int64_t>(trim(parts.second));
    if (!partition || !offset || !offsets_.emplace(*partition, *offset).second)
      refuse("each partition needs one offset");
  }
}

broker::Offsets StartChoice::offsets_in(const std::vector<InputFacts>& partitions,
                                        broker::Clients& clients) const {
  std::vector<TopicPartition> places;
  places.reserve(partitions.size());
  for (const InputFacts& input : partitions) places.push_back(input.place);
  // Never within an open transaction.
  broker::Offsets offsets =
      retrying([&] { return clients.inputs().readable_ends(places, timeout); });
  if (kind_ == Kind::time) {
    for (const auto& [place, offset] :
         retrying([&] { return clients.admin().offsets_at(places, time_, timeout); }))
      offsets.at(place) = std::min(offsets.at(place), offset);
  }
  for (const InputFacts& input : partitions) {
    if (kind_ == Kind::start) offsets.at(input.place) = input.log.start;
    if (kind_ != Kind::offsets) continue;
    const auto given = offsets_.find(input.place.partition);
    if (given == offsets_.end() || offsets_.size() != partitions.size()) {
      throw Error{
          fmt::format("--start-inputs-at needs an offset for each of the {} partitions of {}",
                      partitions.size(), input.place.topic)};
    }
    if (given->second < input.log.start || given->second > input.log.end) {
      throw Error{fmt::format("{} has no offset {}: it runs from {} to {}", input.place.name(),
                              given->second, input.log.start, input.log.end)};
    }
    offsets.at(input.place) = given->second;
  }
  return offsets;
}

std::map<std::string, StartChoice> parse_start_choices(const std::vector<std::string>& texts) {
  std::map<std::string, StartChoice> choices;
  for (const std::string& text : texts) {
    const std::size_t equals = text.find('=');
    const std::string topic = equals == std::string::npos ? "" : text.substr(0, equals);
    if (!choices.try_emplace(topic, text.substr(equals + 1)).second)
      throw UsageError{"--start-inputs-at is given twice for the same input"};
  }
  return choices;
}

}  // namespace weir::detail::maintenance
