#include <fmt/format.h>

#include <algorithm>

#include "avro/types.hpp"
#include "base/text.hpp"
#include "registry/client.hpp"
#include "registry/json_schema.hpp"
#include "registry/protobuf_schema.hpp"

namespace weir::detail::registry {
namespace {

std::string_view header_name(const SerdeContext& context) {
  return context.is_key ? "__key_schema_id" : "__value_schema_id";
}

OwnSchema schema_of(const avro::Types& types, std::size_t index) {
  const avro::Types::Part& part = types.parts[index];
  OwnSchema schema{"AVRO", part.text, part.name, part.subject};
  for (const std::size_t used : part.uses) schema.imports.push_back(schema_of(types, used));
  return schema;
}

const avro::Type& root_of(const weir::avro::Schema& schema) { return *Access::inner(schema)->root; }

// Under the schema "bytes", Java writes no length, and Weir 1.0 wrote one. So in Weir's own topics
// a length counts wherever it fits the rest, and stays on what would otherwise seem to have one. It
// stays on their keys too, which must be found again.

std::optional<std::string_view> without_length(std::string_view datum) {
  std::uint64_t zigzag = 0;
  for (std::size_t at = 0; at < std::min<std::size_t>(datum.size(), 5); ++at) {
    zigzag |= std::uint64_t{static_cast<unsigned char>(datum[at]) & 0x7fU} << (7 * at);
    if (static_cast<unsigned char>(datum[at]) >= 0x80) continue;
    const bool is_shortest = at == 0 || datum[at] != '\0';
    if (!is_shortest || zigzag != 2 * (datum.size() - at - 1)) break;
    return datum.substr(at + 1);
  }
  return std::nullopt;
}

std::string_view payload_of_bytes(std::string_view datum, const SerdeContext& context) {
  const std::string_view bare = without_length(datum).value();
  return is_internal_topic(context) && (context.is_key || without_length(bare)) ? datum : bare;
}

std::string datum_of_bytes(std::string_view payload, const SerdeContext& context) {
  if (is_internal_topic(context) && without_length(payload)) return std::string{payload};
  static const weir::avro::Schema bytes{R"("bytes")"};
  std::string datum;
  bytes.encode({Serde{serde::bytes}.from_bytes(payload)}, datum);
  return datum;
}

/// A record's frame, taken apart.
struct Parts {
  Parts(std::string_view bytes, const SerdeContext& context)
      : context{context}, rest{bytes}, payload{bytes} {
    for (const Header& header : context.headers != nullptr ? *context.headers : none) {
      if (header.name != header_name(context) || !header.value) continue;
      rest = *header.value;
      is_in_header = true;
    }
    const std::size_t size = rest.starts_with('\0') ? 4 : rest.starts_with('\1') ? 16 : SIZE_MAX;
    if (rest.size() <= size)
      throw SerdeError{concealed(rest) + " does not start with a schema registry's frame"};
    id = rest.substr(1, size);
    rest.remove_prefix(1 + size);
    if (!is_in_header) payload = rest;
  }

  std::vector<int> take_path() {
    std::vector<int> path = take_indexes(rest);
    if (!is_in_header) payload = rest;
    return path;
  }

  static inline const Headers none;
  SerdeContext context;
  std::string_view id;
  std::string_view rest;
  std::string_view payload;
  bool is_in_header = false;
};

}  // namespace

class Framer {
 public:
  /// What the records of one topic are written under.
  struct Target {
    Entry entry;
    std::string indexes;
    /// If that is not this serde's own.
    std::optional<weir::avro::Schema> avro = {};
  };

  Framer(const Registry& registry, Framing framing, OwnSchema schema, std::string name)
      : client{Access::inner(registry)},
        framing{framing},
        schema{std::move(schema)},
        name{std::move(name)} {
    if (this->name.empty() && framing.subject != Subject::topic) {
      throw UsageError{"a JSON Schema needs a title to have a subject by its name"};
    }
    if (framing.validates && this->schema.type != "JSON")
      throw UsageError{
          "Framing::validates is for JSON; the other formats always fit their schemas"};
  }

  [[nodiscard]] const Target& target(const SerdeContext& context) const {
    return targets_.at(context.is_key ? 1 : 0).get(context.topic, [&] {
      const std::string part = framing.subject != Subject::topic ? name
                               : context.is_key                  ? "key"
                                                                 : "value";
      const std::string subject =
          framing.subject == Subject::record ? name : fmt::format("{}-{}", context.topic, part);
      Target target = framing.use_latest_version && !is_internal_topic(context)
                          ? latest_of(subject)
                          : Target{client->publish(subject, schema, framing.may_register), indexes};
      client->refuse_rules(subject, target.entry);
      return target;
    });
  }

  const WriterSchema& writer_of(const Parts& parts) const {
    const bool has_subject = framing.subject == Subject::topic && !is_internal_topic(parts.context);
    return client->fetch(parts.id, has_subject ? parts.context.topic : "", parts.context.is_key);
  }

  /// The writer's schema, and the name of the record's type in it.
  [[nodiscard]] std::pair<const WriterSchema*, std::string> identify(Parts parts) const {
    const WriterSchema& writer = writer_of(parts);
    return {&writer,
            writer.type == "PROTOBUF" ? name_at(writer.protobuf, parts.take_path()) : writer.name};
  }

  /// Protobuf would read any message as this one. Its package may differ, and so may its index.
  void check_message(const Parts& parts) const {
    Parts past_path = parts;
    past_path.take_path();
    const std::string frame =
        std::string{parts.id.begin(), past_path.rest.begin()}.append(parts.context.topic);
    const std::string& problem = message_problems_.get(frame, [&]() -> std::string {
      try {
        writer_of(parts);
      } catch (const SerdeError&) {
        // The payload needs no schema, so one that the registry has lost must not lose the record.
        return {};
      }
      const auto [writer, written] = identify(parts);
      const auto last_part = [](const std::string& full) {
        return full.substr(full.rfind('.') + 1);
      };
      if (writer->type == schema.type && last_part(written) == last_part(name)) return {};
      return fmt::format("the record is the {} type {}, and not {}", printable(writer->type),
                         in_quotes(written), name);
    });
    if (!problem.empty()) throw SerdeError{problem};
  }

  std::shared_ptr<Client> client;
  Framing framing;
  OwnSchema schema;
  std::string name;
  std::string indexes;
  std::optional<weir::avro::Schema> avro;
  JsonValidator validate;

 private:
  [[nodiscard]] Target latest_of(const std::string& subject) const try {
    Target target{client->latest(subject)};
    const WriterSchema latest = client->understand(target.entry);
    if (latest.type != schema.type) throw SerdeError{"it is " + printable(latest.type)};
    if (!indexes.empty()) target.indexes = indexes_of(latest.protobuf, name);
    target.avro = latest.avro;
    return target;
  } catch (const SerdeError& error) {
    throw EnvironmentError{fmt::format("cannot write {} under the latest schema of {}: {}", name,
                                       in_quotes(subject), error.what())};
  }

  mutable std::array<Memo<std::string, Target>, 2> targets_;
  mutable Memo<std::string, std::string> message_problems_;
};

SharedFramer make_framer(const Registry& registry, Framing framing,
                         const google::protobuf::Descriptor& message) {
  auto framer =
      std::make_shared<Framer>(registry, framing, schema_of(*message.file()), message.full_name());
  google::protobuf::FileDescriptorProto file;
  message.file()->CopyTo(&file);
  framer->indexes = indexes_of(file, message.full_name());
  return framer;
}

SharedFramer make_framer(const Registry& registry, Framing framing,
                         const weir::avro::Schema& schema) {
  const avro::Types& types = *Access::inner(schema);
  auto framer = std::make_shared<Framer>(
      registry, framing, schema_of(types, types.parts.size() - 1), types.root->label());
  framer->avro = schema;
  return framer;
}

SharedFramer make_framer(const Registry& registry, Framing framing,
                         std::string_view json_schema) try {
  auto framer = std::make_shared<Framer>(
      registry, framing, OwnSchema{"JSON", std::string{json_schema}}, title_of(json_schema));
  if (framing.validates) framer->validate = make_validator(json_schema);
  return framer;
} catch (const SerdeError& error) {
  throw UsageError{fmt::format("the JSON Schema is wrong: {}", error.what())};
}

namespace {

void write_frame(const Framer::Target& target, bool in_header, std::string& out,
                 const SerdeContext& context) {
  const Entry& entry = target.entry;
  remove_header(context);
  if (in_header ? !entry.guid : !entry.id) {
    throw EnvironmentError{
        in_header ? "this schema registry has no GUIDs, which a frame in a header needs"
                  : "the schema registry gave no id"};
  }
  if (!in_header) {
    out += '\0';
    append_big_endian(*entry.id, out);
    out += target.indexes;
    return;
  }
  Uuid guid;
  serde::uuid.decode(*entry.guid, guid);
  context.headers->push_back(
      {std::string{header_name(context)},
       '\1' + std::string{guid.bytes.begin(), guid.bytes.end()} + target.indexes});
}

std::string translated(std::string_view datum, const weir::avro::Schema& own,
                       const weir::avro::Schema& latest) try {
  std::string bytes;
  latest.encode(
      avro::decode(datum, root_of(own), root_of(latest), {.refuses_unknown_fields = true}), bytes);
  return bytes;
} catch (const SerdeError& error) {
  throw SerdeError{fmt::format("it does not fit its subject's latest schema: {}", error.what())};
}

}  // namespace

void write_framed(const Framer& framer, std::string_view payload, std::string& out,
                  const SerdeContext& context) {
  if (framer.validate) framer.validate(payload);
  const Framer::Target& target = framer.target(context);
  std::string datum;
  if (target.avro) payload = datum = translated(payload, framer.avro.value(), *target.avro);
  const auto& written = target.avro ? target.avro : framer.avro;
  if (written && root_of(*written).kind == avro::Kind::bytes)
    payload = payload_of_bytes(payload, context);
  write_frame(target, framer.framing.in_header && context.headers != nullptr, out, context);
  out += payload;
}

std::string_view read_payload(const Framer& framer, std::string_view bytes,
                              const SerdeContext& context) {
  Parts parts{bytes, context};
  if (!framer.indexes.empty()) {
    if (!is_internal_topic(context)) framer.check_message(parts);
    parts.take_path();
  }
  // What was stored has been checked, perhaps under a looser schema.
  if (framer.validate && !is_internal_topic(context)) framer.validate(parts.payload);
  return parts.payload;
}

weir::avro::Value read_avro(const Framer& framer, std::string_view bytes,
                            const SerdeContext& context, bool keeps_logical_types) {
  Parts parts{bytes, context};
  const WriterSchema& writer = framer.writer_of(parts);
  if (!writer.avro) throw SerdeError{"the record is not Avro but " + in_quotes(writer.type)};
  std::string datum;
  if (root_of(*writer.avro).kind == avro::Kind::bytes)
    parts.payload = datum = datum_of_bytes(parts.payload, context);
  return avro::decode(
      parts.payload, root_of(*writer.avro), root_of(framer.avro.value()),
      {.keeps_logical_types = keeps_logical_types, .is_stored = is_internal_topic(context)});
}

bool read_avro_by_plan(const Framer& framer, const avro::Plans* plans, std::string_view bytes,
                       const SerdeContext& context, void* value) {
  const Parts parts{bytes, context};
  const WriterSchema& writer = framer.writer_of(parts);
  return writer.avro &&
         avro::decode_by_plan(plans, parts.payload, *writer.avro, framer.avro.value(),
                              is_internal_topic(context), value);
}

bool is_own(const Framer& framer, std::string_view bytes, const SerdeContext& context) {
  const auto [writer, name] = framer.identify({bytes, context});
  if (writer->type != framer.schema.type) return false;
  if (name == framer.name || !framer.avro) return name == framer.name;
  const std::string space = framer.name.substr(0, framer.name.rfind('.') + 1);
  return std::ranges::any_of(root_of(*framer.avro).aliases,
                             [&, &name = name](const std::string& alias) {
                               return alias == name || space + alias == name;
                             });
}

void remove_header(const SerdeContext& context) {
  if (context.headers == nullptr) return;
  std::erase_if(*context.headers,
                [&](const Header& each) { return each.name == header_name(context); });
}

void throw_foreign(const Framer& framer, std::string_view bytes, const SerdeContext& context) {
  const auto [writer, name] = framer.identify({bytes, context});
  throw SerdeError{fmt::format("the {} type {} is none of those expected", printable(writer->type),
                               in_quotes(name))};
}

}  // namespace weir::detail::registry
