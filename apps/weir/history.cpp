#include <fmt/format.h>

#include "commands.hpp"
#include "formats.hpp"
#include "manifest/manifest.hpp"
#include "session.hpp"
#include "state/key_layout.hpp"

namespace weir::detail::tool {
namespace {

/// What follows the key in a changelog, as text: nothing, or a timer's, window's or session's
/// times. Empty if the bytes are more likely the rest of a longer key.
std::optional<std::string> times_in(std::string_view suffix) {
  if (suffix.empty()) return "";
  if (suffix.size() != 8 && suffix.size() != 12 && suffix.size() != 16) return std::nullopt;
  const auto last = load_big_endian<std::uint64_t>(suffix);
  const auto first = suffix.size() == 16 ? load_big_endian<std::uint64_t>(suffix.substr(8)) : last;
  // About the year 10,000.
  constexpr std::uint64_t latest_time = std::uint64_t{1} << 48U;
  if (last > latest_time || first > last) return std::nullopt;
  return suffix.size() == 16 ? fmt::format("@{}/{}", first, last) : fmt::format("@{}", last);
}

/// What to print after `key` for a record of its changelog. Empty if it is another key's.
std::optional<std::string> suffix_for(std::string_view key, std::string_view logged,
                                      const std::string& subkey_type) {
  static const KeyLayout collections{{.kind = StoreKind::map}};
  const auto element = collections.parse_changelog(logged, {});
  if (element && element->key == key && element->extra >= 0)
    return '[' + text_of_subkey(subkey_type, element->subkey) + ']';
  return logged.starts_with(key) ? times_in(logged.substr(key.size())) : std::nullopt;
}

std::string changelog_named(const Session& session, const std::string& store) {
  const std::string prefix = session.id() + "-";
  constexpr std::string_view suffix = "-changelog";
  const std::string wanted = fmt::format("{}{}{}", prefix, store, suffix);
  if (session.topics().contains(wanted)) return wanted;
  std::vector<std::string> stores;
  for (const auto& [topic, partitions] : session.topics()) {
    if (topic.starts_with(prefix) && topic.substr(prefix.size()).ends_with(suffix))
      stores.push_back(topic.substr(prefix.size(), topic.size() - prefix.size() - suffix.size()));
  }
  throw Error{fmt::format("there is no changelog {}; the stores that have one are [{}]",
                          in_quotes(wanted), fmt::join(stores, ", "))};
}

void for_each_record(Session& session, const std::string& topic,
                     const std::function<void(std::int32_t, const InputRecord&)>& take) {
  const auto places = maintenance::places_of({{topic, session.topics().at(topic)}});
  broker::Clients& clients = session.clients();
  const auto starts = maintenance::edges_of(clients, places, broker::Edge::start);
  const auto ends = retrying([&] { return clients.logs().readable_ends(places, timeout); });
  for (const TopicPartition& place : places) {
    broker::PartitionScan scan{clients.logs(), place, starts.at(place), ends.at(place)};
    scan.for_each([&](const InputRecord& record) { take(place.partition, record); });
  }
}

/// Empty unless the manifest knows the store as a map or a list.
std::string subkey_type_of(Session& session, const std::string& changelog) {
  if (!session.topics().contains(session.manifest_topic())) return "";
  Manifest manifest{session.manifest_topic()};
  for_each_record(session, session.manifest_topic(), [&](std::int32_t, const InputRecord& record) {
    manifest.take(record.value.value_or(""));
  });
  const auto definitions = manifest.contents().histories[changelog].definitions();
  if (definitions.empty()) return "";
  const format::Structure& key = definitions.rbegin()->key();
  return key.type() == "collection" ? key.parts(1).type() : "";
}

}  // namespace

void show_history(const Config& config, const HistoryRequest& request) {
  const ValuePrinter text_of{request.formats.value};
  const std::string key = codec_named(request.formats.key)->from_text(request.key, {});
  Session session{config};
  const std::string topic = changelog_named(session, request.store);
  session.clients().open_consumers(1, 1);
  const std::string subkey_type = subkey_type_of(session, topic);
  bool is_found = false;
  // All partitions, since a partitioner or a reshard may have put the key in any.
  for_each_record(session, topic, [&](std::int32_t partition, const InputRecord& record) {
    const auto suffix = record.key ? suffix_for(key, *record.key, subkey_type) : std::nullopt;
    if (!suffix) return;
    is_found = true;
    fmt::print("{}\t{}\t{}\t{}{}\t{}\n", partition, record.offset, format_time(record.time),
               printable(request.key), *suffix, record.value ? text_of(*record.value) : "null");
  });
  if (is_found) return;
  throw Error{fmt::format("{} has no record of {}; if its keys are not text, give --key-format",
                          topic, in_quotes(request.key))};
}

}  // namespace weir::detail::tool
