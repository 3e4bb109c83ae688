#include <fmt/format.h>

#include <set>
#include "base/text.hpp"
#include "commands.hpp"
#include "formats.hpp"
#include "lmdb_snapshot.hpp"
#include "state/collection_head.hpp"
#include "state/key_layout.hpp"

namespace weir::detail::tool {
namespace {

bool is_live_element(const LmdbSnapshot& snapshot, const std::string& store,
                     const KeyLayout& layout, const KeyLayout::Parts& parts) {
  KeyRange its_head;
  layout.append_local({parts.key, 0, KeyLayout::head}, its_head.from);
  its_head.to = its_head.from + '\0';
  const auto cursor = snapshot.cursor(store, its_head);
  if (!cursor->next()) return false;
  CollectionHead head;
  CollectionHeadSerde::decode(cursor->stored().value, head);
  return head.generation == parts.extra;
}

void dump(const LmdbSnapshot& snapshot, const std::string& layout_name,
          const StateRequest& request) {
  const KeyLayout layout = KeyLayout::from_signature(layout_name);
  const auto keys = codec_named(request.formats.key);
  const ValuePrinter text_of{request.formats.value};
  const bool has_headers = layout_name.ends_with("+headers");
  Headers unshown;
  const KeyRange all;
  std::string scratch;
  for (const auto cursor = snapshot.cursor(request.store, all); cursor->next();) {
    const KeyLayout::Parts parts = layout.parse_local(cursor->key(), scratch);
    if (layout.is_of_collections() && !is_live_element(snapshot, request.store, layout, parts))
      continue;
    std::string key = printable(keys->to_text(parts.key, {}));
    if (layout_name.starts_with("session")) key += fmt::format("@{}/{}", parts.extra, parts.time);
    if (layout.is_of_collections()) key += '[' + text_of_subkey(layout_name, parts.subkey) + ']';
    if (!layout_name.starts_with("session") && !layout.has_one_form())
      key += fmt::format("@{}", parts.time);
    const auto [value, time] = cursor->stored();
    const bool is_erasure = layout.is_versioned() && time == erasure_time;
    fmt::print("{}\t{}\n", key,
               is_erasure ? "null" : text_of(has_headers ? split_headers(value, unshown) : value));
  }
}

}  // namespace

void show_state(const Config& config, const StateRequest& request) {
  const std::filesystem::path home = config.state_dir / config.application_id;
  if (!is_directory(home)) throw Error{"there is no local state in " + home.string()};
  std::set<std::filesystem::path> folders;
  for (const auto& entry : std::filesystem::directory_iterator{home}) {
    const bool is_wanted = request.task.empty() ? entry.path().extension() != ".damaged"
                                                : entry.path().filename() == request.task;
    if (is_wanted && exists(entry.path() / "data.mdb")) folders.insert(entry.path());
  }

  constexpr std::string_view columns = "{:8} {:24} {:10} {:>12} {:>12}\n";
  if (request.store.empty()) fmt::print(columns, "task", "store", "kind", "entries", "offset");
  bool is_found = request.store.empty();
  for (const std::filesystem::path& folder : folders) {
    const LmdbSnapshot snapshot{folder};
    for (const auto& [name, store] : snapshot.metadata().stores) {
      if (name == request.store) dump(snapshot, store.layout, request);
      is_found = is_found || name == request.store;
      if (!request.store.empty()) continue;
      std::int64_t offset = 0;
      for (const auto& [partition, position] : store.positions) offset += position;
      fmt::print(columns, folder.filename().string(), name,
                 store.layout.substr(0, store.layout.find('/')), snapshot.size(name), offset);
    }
  }
  if (!is_found) {
    throw Error{fmt::format("{} holds no store {}", home.string(), in_quotes(request.store))};
  }
}

}  // namespace weir::detail::tool
