#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include "avro/types.hpp"
#include "base/text.hpp"
#include "registry/client.hpp"

namespace weir::detail::registry {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FileDescriptor;

std::string_view header_name(const SerdeContext& context) {
  return context.is_key ? "__key_schema_id" : "__value_schema_id";
}

OwnSchema schema_of(const FileDescriptor& file) {
  google::protobuf::FileDescriptorProto description;
  file.CopyTo(&description);
  OwnSchema schema{"PROTOBUF", absl::Base64Escape(description.SerializeAsString()), file.name()};
  for (int i = 0; i < file.dependency_count(); ++i) {
    const std::string& name = file.dependency(i)->name();
    const bool is_well_known = name.starts_with("google/protobuf/") ||
                               name.starts_with("google/type/") || name.starts_with("confluent/");
    if (!is_well_known) schema.imports.push_back(schema_of(*file.dependency(i)));
  }
  return schema;
}

/// The path to a message in its file: a count and the indexes, as zigzag varints.
std::string indexes_of(const Descriptor& message) {
  std::vector<int> path;
  for (const Descriptor* each = &message; each != nullptr; each = each->containing_type()) {
    path.insert(path.begin(), each->index());
  }
  if (path == std::vector{0}) return {'\0'};
  path.insert(path.begin(), static_cast<int>(path.size()));
  std::string bytes;
  for (const int number : path) {
    std::array<std::uint8_t, 5> varint{};
    bytes.append(varint.data(), google::protobuf::io::CodedOutputStream::WriteVarint32ToArray(
                                    2 * static_cast<std::uint32_t>(number), varint.data()));
  }
  return bytes;
}

std::vector<int> take_indexes(std::string_view& bytes) {
  google::protobuf::io::CodedInputStream in{reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                            static_cast<int>(bytes.size())};
  const auto take = [&](std::uint32_t limit) {
    std::uint32_t zigzag = 0;
    if (in.ReadVarint32(&zigzag) && zigzag % 2 == 0 && zigzag / 2 <= limit)
      return static_cast<int>(zigzag / 2);
    throw SerdeError{"the frame does not say which Protobuf message it holds"};
  };
  constexpr std::uint32_t deepest = 100;
  std::vector<int> path(static_cast<std::size_t>(take(deepest)));
  for (int& index : path) index = take(INT32_MAX);
  bytes.remove_prefix(static_cast<std::size_t>(in.CurrentPosition()));
  return path;
}

std::string name_at(const google::protobuf::FileDescriptorProto& file,
                    const std::vector<int>& path) {
  std::string name = file.package();
  const auto* messages = &file.message_type();
  for (const int index : path.empty() ? std::vector{0} : path) {
    if (index >= messages->size())
      throw SerdeError{"the frame names a message that its schema lacks"};
    name += (name.empty() ? "" : ".") + messages->Get(index).name();
    messages = &messages->Get(index).nested_type();
  }
  return name;
}

/// A record's frame, taken apart.
struct Parts {
  Parts(std::string_view bytes, const SerdeContext& context) : rest{bytes}, payload{bytes} {
    for (const Header& header : context.headers != nullptr ? *context.headers : none) {
      if (header.name != header_name(context) || !header.value) continue;
      rest = *header.value;
      is_in_header = true;
    }
    const std::size_t size = rest.starts_with('\0') ? 4 : rest.starts_with('\1') ? 16 : SIZE_MAX;
    if (rest.size() <= size)
      throw SerdeError{in_quotes(rest) + " does not start with a schema registry's frame"};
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
  std::string_view id;
  std::string_view rest;
  std::string_view payload;
  bool is_in_header = false;
};

}  // namespace

class Framer {
 public:
  Framer(const Registry& registry, Framing framing, OwnSchema schema, std::string name)
      : client{Access::inner(registry)},
        framing{framing},
        schema{std::move(schema)},
        name{std::move(name)} {
    if (this->name.empty() && framing.subject != Subject::topic) {
      throw UsageError{"a JSON Schema needs a title to have a subject by its name"};
    }
  }

  [[nodiscard]] const Entry& entry(const SerdeContext& context) const {
    return entries_.at(context.is_key ? 1 : 0).get(context.topic, [&] {
      const std::string part = framing.subject != Subject::topic ? name
                               : context.is_key                  ? "key"
                                                                 : "value";
      const std::string subject =
          framing.subject == Subject::record ? name : fmt::format("{}-{}", context.topic, part);
      return client->publish(subject, schema, framing.may_register);
    });
  }

  /// The writer's schema, and the name of the record's type in it.
  [[nodiscard]] std::pair<const WriterSchema*, std::string> identify(
      std::string_view bytes, const SerdeContext& context) const {
    Parts parts{bytes, context};
    const WriterSchema& writer = client->fetch(parts.id);
    return {&writer,
            writer.type == "PROTOBUF" ? name_at(writer.protobuf, parts.take_path()) : writer.name};
  }

  std::shared_ptr<Client> client;
  Framing framing;
  OwnSchema schema;
  std::string name;
  std::string indexes;
  std::optional<weir::avro::Schema> avro;

 private:
  mutable std::array<Memo<std::string, Entry>, 2> entries_;
};

SharedFramer make_framer(const Registry& registry, Framing framing, const Descriptor& message) {
  auto framer =
      std::make_shared<Framer>(registry, framing, schema_of(*message.file()), message.full_name());
  framer->indexes = indexes_of(message);
  return framer;
}

SharedFramer make_framer(const Registry& registry, Framing framing,
                         const weir::avro::Schema& schema) {
  const avro::Types& types = *Access::inner(schema);
  auto framer = std::make_shared<Framer>(registry, framing, OwnSchema{"AVRO", types.text},
                                         types.root->label());
  framer->avro = schema;
  return framer;
}

SharedFramer make_framer(const Registry& registry, Framing framing, std::string_view json_schema) {
  std::string title;
  try {
    if (const auto found = JsonView::parse(json_schema).find("title")) found->read_string(title);
  } catch (const SerdeError& error) {
    throw UsageError{fmt::format("the JSON Schema is wrong: {}", error.what())};
  }
  return std::make_shared<Framer>(registry, framing, OwnSchema{"JSON", std::string{json_schema}},
                                  title);
}

void write_frame(const Framer& framer, std::string& out, const SerdeContext& context) {
  const Entry& entry = framer.entry(context);
  remove_header(context);
  const bool in_header = framer.framing.in_header && context.headers != nullptr;
  if (in_header ? !entry.guid : !entry.id) {
    throw EnvironmentError{
        in_header ? "this schema registry has no GUIDs, which a frame in a header needs"
                  : "the schema registry gave no id"};
  }
  if (!in_header) {
    out += '\0';
    append_big_endian(*entry.id, out);
    out += framer.indexes;
    return;
  }
  Uuid guid;
  serde::uuid.decode(*entry.guid, guid);
  context.headers->push_back(
      {std::string{header_name(context)},
       '\1' + std::string{guid.bytes.begin(), guid.bytes.end()} + framer.indexes});
}

Frame read_frame(const Framer& framer, std::string_view bytes, const SerdeContext& context) {
  Parts parts{bytes, context};
  if (!framer.indexes.empty()) parts.take_path();
  // Only Avro cannot be read without its writer's schema.
  if (!framer.avro) return {parts.payload};
  const WriterSchema& writer = framer.client->fetch(parts.id);
  if (!writer.avro) throw SerdeError{"the record is not Avro but " + in_quotes(writer.type)};
  return {parts.payload, &*writer.avro};
}

bool is_own(const Framer& framer, std::string_view bytes, const SerdeContext& context) {
  const auto [writer, name] = framer.identify(bytes, context);
  if (writer->type != framer.schema.type) return false;
  if (name == framer.name || !framer.avro) return name == framer.name;
  const std::string space = framer.name.substr(0, framer.name.rfind('.') + 1);
  return std::ranges::any_of(Access::inner(*framer.avro)->root->aliases,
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
  const auto [writer, name] = framer.identify(bytes, context);
  throw SerdeError{fmt::format("the {} type {} is none of those expected", printable(writer->type),
                               in_quotes(name))};
}

}  // namespace weir::detail::registry
