#include "task/row_bytes.hpp"

#include "base/stored_data_error.hpp"
#include "weir/serde.hpp"

namespace weir::detail {

std::vector<RowSerde> serdes_near(const Blueprint& blueprint, std::size_t node, bool is_key) {
  std::vector<RowSerde> found;
  const auto add_topic = [&](std::size_t index, bool as_key) {
    const NodeSpec& spec = blueprint.nodes()[index];
    if (spec.kind == NodeKind::processor || spec.pick_topic) return;
    found.push_back(
        {(as_key ? spec.codecs.key : spec.codecs.value).get(), blueprint.topic(index), as_key});
  };
  const auto add_store = [&](std::size_t index, bool as_key) {
    const StoreSpec& spec = blueprint.stores()[index];
    if (spec.global_topic) return;
    found.push_back({(as_key ? spec.codecs.key : spec.codecs.value).get(),
                     blueprint.changelog(index), as_key, spec.kind == StoreKind::session});
  };
  for (const EdgeSpec& edge : blueprint.edges()) {
    if (edge.from.node == node) add_topic(edge.to, is_key);
  }
  for (const std::size_t store : blueprint.nodes()[node].stores) add_store(store, is_key);
  for (const bool as_key : {is_key, !is_key}) {
    for (std::size_t store = 0; store < blueprint.stores().size(); ++store)
      add_store(store, as_key);
    for (std::size_t other = 0; other < blueprint.nodes().size(); ++other) {
      // Encoding for a topic that is only read could register a schema under another's subject.
      if (blueprint.nodes()[other].kind == NodeKind::sink) add_topic(other, as_key);
    }
  }
  static const std::vector built_in{codec_of(serde::string),  codec_of(serde::string_view),
                                    codec_of(serde::bytes),   codec_of(serde::int16),
                                    codec_of(serde::int32),   codec_of(serde::int64),
                                    codec_of(serde::float32), codec_of(serde::float64),
                                    codec_of(serde::boolean), codec_of(serde::uuid)};
  for (const auto& codec : built_in) found.push_back({codec.get(), {}, is_key});
  return found;
}

namespace {

std::optional<std::string> encode(const RowSerde& candidate, const void* object) {
  try {
    std::string scratch;
    return std::optional<std::string>{
        candidate.codec->encode(object, scratch, {candidate.topic, candidate.is_key})};
  } catch (...) {
    // That may be the very reason for which the row has failed.
    if (is_no_records_fault(std::current_exception())) throw;
    return std::nullopt;
  }
}

}  // namespace

std::optional<std::string> row_bytes(const Blueprint& blueprint, std::size_t node,
                                     const RowPart& part, bool is_key) {
  for (const RowSerde& candidate : serdes_near(blueprint, node, is_key)) {
    const void* type = candidate.codec->traits().type;
    if (type == part.whole.type) return encode(candidate, part.whole.object);
    if (type != part.inner.type) continue;
    auto bytes = encode(candidate, part.inner.object);
    if (bytes && part.window != nullptr) {
      const auto size = part.window->end - part.window->start;
      WindowSuffix{candidate.is_of_sessions ? std::nullopt : std::optional{size}}.append(
          *part.window, *bytes);
    }
    return bytes;
  }
  return std::nullopt;
}

}  // namespace weir::detail
