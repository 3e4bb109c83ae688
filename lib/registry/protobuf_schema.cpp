#include "registry/protobuf_schema.hpp"

#include <absl/strings/escaping.h>
#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

namespace weir::detail::registry {

OwnSchema schema_of(const google::protobuf::FileDescriptor& file) {
  google::protobuf::FileDescriptorProto description;
  file.CopyTo(&description);
  OwnSchema schema{"PROTOBUF", absl::Base64Escape(description.SerializeAsString()), file.name(),
                   file.name()};
  for (int i = 0; i < file.dependency_count(); ++i) {
    const std::string& name = file.dependency(i)->name();
    const bool is_well_known = name.starts_with("google/protobuf/") ||
                               name.starts_with("google/type/") || name.starts_with("confluent/");
    if (!is_well_known) schema.imports.push_back(schema_of(*file.dependency(i)));
  }
  return schema;
}

/// A count and the indexes, as zigzag varints.
std::string indexes_of(const google::protobuf::FileDescriptorProto& file, const std::string& name) {
  std::vector<int> path;
  const auto* messages = &file.message_type();
  for (std::string reached = file.package(); reached != name;) {
    if (!reached.empty()) reached += '.';
    const auto next = std::find_if(messages->begin(), messages->end(), [&](const auto& message) {
      return (name + '.').starts_with(reached + message.name() + '.');
    });
    if (next == messages->end()) throw SerdeError{"it has no message " + name};
    path.push_back(static_cast<int>(next - messages->begin()));
    reached += next->name();
    messages = &next->nested_type();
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

}  // namespace weir::detail::registry
