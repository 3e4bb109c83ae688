#include "weir/detail/own_stores.hpp"

namespace weir::detail {
namespace {

/// `head` and `tail` are the bytes around the input's key in a TimeQueue's entries, after their
/// time.
StoreOptions queue_options(std::size_t head, std::size_t tail) {
  return {.partition_key = [=](std::string_view key) -> std::optional<std::string> {
    const std::size_t start = 1 + sizeof(Timestamp) + head;
    // Marks and records with no key stay where they are.
    if (key.size() <= start + tail) return std::nullopt;
    return std::string{key.substr(start, key.size() - start - tail)};
  }};
}

/// For keys that begin with the input's, as `pack` writes it.
std::optional<std::string> packed_key(std::string_view key) {
  return std::optional<std::string>{Unpacker{key}.bytes()};
}

}  // namespace

std::string words_for(const Structure& structure) {
  std::string words =
      structure.name.empty() ? structure.type : structure.name + ": " + structure.type;
  for (const Structure& part : structure.parts) words += " (" + words_for(part) + ")";
  return words;
}

std::string words_for(std::string_view kind, std::initializer_list<Duration> spans) {
  std::string words{kind};
  for (const Duration span : spans)
    words.replace(words.find("{}"), 2, std::to_string(span.count()) + " ms");
  return words;
}

StoreOptions defined_as(std::string_view definition, StoreOptions options) {
  if (!options.definition.empty()) options.definition += ", ";
  options.definition += definition;
  return options;
}

StoreOptions record_queue_options() { return queue_options(0, sizeof(std::int64_t)); }

StoreOptions unmatched_options() { return queue_options(1, 0); }

std::optional<std::string> throttled_key(std::string_view key) {
  if (key == "e") return std::nullopt;
  return std::string{key.substr(key.starts_with('t') ? 1 + sizeof(Timestamp) : 1)};
}

std::optional<std::string> subscribed_key(std::string_view key) {
  return packed_key(key.substr(key.starts_with(copied_row_mark) ? copied_row_mark.size() : 0));
}

std::optional<std::string> deduplicated_key(std::string_view key) {
  return packed_key(key.substr(key.starts_with('\x80') ? 1 + sizeof(std::int64_t) : 0));
}

}  // namespace weir::detail
