#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The keys of Kafka Streams and its clients that neither Weir nor librdkafka reads as Java does.

namespace weir::detail {

/// Why a key does no harm and has no effect, if that is so.
std::optional<std::string_view> why_ignored(std::string_view key);

/// What to write instead, if Weir can neither honour nor ignore that value.
std::optional<std::string_view> cure_for(std::string_view key, std::string_view value);

/// Whether the value asks for what Weir does anyway, under a key that it does not pass on.
bool changes_nothing(std::string_view key, std::string_view value);

/// Whether Java's clients take a wider range of numbers for it than librdkafka does.
bool has_wider_range(std::string_view key);

/// Those that brokers commonly know, for suggestions.
std::vector<std::string> topic_keys();

}  // namespace weir::detail
