#include "manifest/definitions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "topology/describe.hpp"
#include "topology/reach.hpp"

namespace weir::detail {
namespace {

using Why = std::optional<std::string>;

void write_structure(const Structure& from, format::Structure& to) {
  to.set_type(from.type);
  to.set_name(from.name);
  to.set_is_required(from.is_required);
  for (const Structure& part : from.parts) write_structure(part, *to.add_parts());
}

format::Definition definition_of(const std::string& layout, const Codecs& codecs) {
  format::Definition definition;
  definition.set_layout(layout);
  write_structure(codecs.key->structure(), *definition.mutable_key());
  write_structure(codecs.value->structure(), *definition.mutable_value());
  return definition;
}

const format::Structure* part_named(const format::Structure& whole, const std::string& name) {
  const auto found =
      std::ranges::find_if(whole.parts(), [&](const auto& part) { return part.name() == name; });
  return found == whole.parts().end() ? nullptr : &*found;
}

format::Structure with_versions(const format::Structure& serde) {
  if (serde.type() == Structure::versions) return serde;
  format::Structure all;
  all.set_type(std::string{Structure::versions});
  *all.add_parts() = serde;
  all.mutable_parts(0)->set_name("1");
  all.mutable_parts(0)->set_is_required(false);
  return all;
}

bool is_unknown(const format::Structure& serde) { return serde.type() == Structure::unknown; }

std::string label(const format::Structure& whole, const format::Structure& part) {
  return fmt::format(whole.type() == Structure::versions ? fmt::runtime("version {}")
                                                         : fmt::runtime("the field '{}'"),
                     part.name());
}

Why within(const format::Structure& whole, const format::Structure& part, Why why) {
  return why && !part.name().empty() ? fmt::format("in {}, {}", label(whole, part), *why)
                                     : std::move(why);
}

std::string change_of_type(const format::Structure& before, const format::Structure& now) {
  return fmt::format("{} has become {}", before.type(), now.type());
}

/// JSON reads these as it has written them, whatever the member's type is now.
bool is_widened(const std::string& before, const std::string& now) {
  return (before == "integer" && now == "number") || (before == "time" && now.starts_with("time"));
}

Why why_parts_misread(const format::Structure& before, const format::Structure& now) {
  const format::Structure* gone = nullptr;
  for (const format::Structure& old : before.parts()) {
    const format::Structure* part = part_named(now, old.name());
    if (part == nullptr && now.type() == Structure::versions)
      return label(before, old) + " is gone";
    if (part == nullptr) {
      gone = &old;
    } else if (part->is_required() && !old.is_required()) {
      return label(now, *part) + " was optional, and is now required";
    } else if (const Why why = within(now, *part, why_misread(old, *part))) {
      return why;
    }
  }
  for (const format::Structure& part : now.parts()) {
    if (part_named(before, part.name()) != nullptr) continue;
    if (part.is_required()) return label(now, part) + " is new, and has no default";
    // In Protobuf a field keeps its number when it is renamed.
    if (gone != nullptr && now.type() != "Protobuf") {
      return fmt::format("{} is gone and {} is new, so if it was renamed its values would be lost",
                         label(before, *gone), label(now, part));
    }
  }
  return std::nullopt;
}

}  // namespace

format::Definition define_store(const Blueprint& blueprint, std::size_t store) {
  const StoreSpec& spec = blueprint.stores()[store];
  std::string layout = fmt::format("a {} store", name_of(spec.kind));
  if (spec.kind == StoreKind::window)
    layout += fmt::format(" with windows of {} ms", spec.windows.size.count());
  if (spec.windows.duplicates) layout += ", with duplicates";
  if (spec.kind == StoreKind::timer && spec.timer_clock == Clock::wall)
    layout += " on the wall clock";
  if (spec.timer_value) layout += ", with values";
  if (!spec.options.definition.empty()) layout += ", " + spec.options.definition;
  format::Definition definition = definition_of(
      layout, {spec.codecs.key, spec.timer_value ? spec.timer_value : spec.codecs.value});
  if (spec.subkey) {
    Structure both{"collection"};
    both.add("key", spec.codecs.key->structure());
    both.add("subkey", spec.subkey->structure());
    definition.clear_key();
    write_structure(both, *definition.mutable_key());
  }
  definition.set_is_logged(spec.options.logged && !spec.global_topic);
  if (spec.global_topic) return definition;
  std::set<std::string> inputs;
  for (const std::size_t node :
       spec.kept_from.empty() ? std::vector{writer_of(blueprint, store)} : spec.kept_from) {
    for (const std::size_t source : blueprint.sources_of(node))
      inputs.insert(blueprint.watermark_name(source));
  }
  for (const std::string& input : inputs) definition.add_inputs(input);
  return definition;
}

format::Definition define_repartition(const Blueprint& blueprint, std::size_t source) {
  const NodeSpec& spec = blueprint.nodes()[source];
  format::Definition definition = definition_of(
      spec.is_hashed ? "a repartition" : "a repartition with a partitioner of its own",
      spec.codecs);
  std::set<std::string> destinations;
  for (std::size_t node = 0; node < blueprint.nodes().size(); ++node) {
    const NodeSpec& later = blueprint.nodes()[node];
    if (!sources_behind(blueprint, node).contains(source)) continue;
    if (later.kind == NodeKind::sink && !later.is_repartition) destinations.insert(later.name);
    for (const std::size_t store : later.stores) {
      if (writer_of(blueprint, store) == node && !blueprint.stores()[store].global_topic)
        destinations.insert(blueprint.changelog(store));
    }
  }
  for (const std::string& topic : destinations) definition.add_destinations(topic);
  return definition;
}

bool is_same(const format::Definition& one, const format::Definition& other) {
  // It has no maps, so equal messages have equal bytes.
  return one.SerializeAsString() == other.SerializeAsString();
}

bool has_unknown_part(const format::Structure& serde) {
  return is_unknown(serde) || std::ranges::any_of(serde.parts(), has_unknown_part);
}

Why why_misread(const format::Structure& before, const format::Structure& now) {
  if (before.type() == Structure::versions || now.type() == Structure::versions)
    return why_parts_misread(with_versions(before), with_versions(now));
  if (is_unknown(before) || is_unknown(now)) return std::nullopt;
  if (before.type() != now.type() && !is_widened(before.type(), now.type()))
    return change_of_type(before, now);
  return why_parts_misread(before, now);
}

Why why_other_bytes(const format::Structure& before, const format::Structure& now) {
  if (is_unknown(before) || is_unknown(now)) return std::nullopt;
  if (before.type() != now.type()) return change_of_type(before, now);
  const auto name = [](const format::Structure& part) { return part.name(); };
  if (!std::ranges::equal(before.parts(), now.parts(), {}, name, name))
    return "the fields have changed";
  for (int index = 0; index < now.parts_size(); ++index) {
    if (const Why why = why_other_bytes(before.parts(index), now.parts(index)))
      return within(now, now.parts(index), why);
  }
  return std::nullopt;
}

}  // namespace weir::detail
