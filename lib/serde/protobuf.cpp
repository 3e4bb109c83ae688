#include "weir/protobuf.hpp"

#include "base/text.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <climits>

namespace weir::detail {

void encode_message(const google::protobuf::Message& message, std::string& out) {
  if (!message.IsInitialized()) {
    throw SerdeError{message.GetTypeName() + " lacks " + message.InitializationErrorString()};
  }
  const std::size_t size = message.ByteSizeLong();
  if (size > INT_MAX) throw SerdeError{message.GetTypeName() + " is too large"};
  out.resize(out.size() + size);
  google::protobuf::io::ArrayOutputStream room{out.data() + out.size() - size,
                                               static_cast<int>(size)};
  google::protobuf::io::CodedOutputStream stream{&room};
  // Keys are compared by their bytes, and a map's order in memory is random.
  stream.SetSerializationDeterministic(true);
  message.SerializeWithCachedSizes(&stream);
}

void decode_message(std::string_view bytes, google::protobuf::Message& message) {
  if (bytes.size() > INT_MAX ||
      !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw SerdeError{"the bytes are not a Protobuf message of type " + message.GetTypeName()};
  }
}

std::string print_message(const google::protobuf::Message& message) {
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json);
  if (!status.ok()) throw SerdeError{status.ToString()};
  return json;
}

namespace {

/// By what is on the wire, so that types which Protobuf lets replace each other are alike.
Structure structure_of_fields(const google::protobuf::Descriptor& message, int levels) {
  using Field = google::protobuf::FieldDescriptor;
  if (levels == 0) return Structure{};
  const auto of_field = [&](const Field& field) {
    switch (field.type()) {
      case Field::TYPE_MESSAGE: return structure_of_fields(*field.message_type(), levels - 1);
      case Field::TYPE_INT32:
      case Field::TYPE_INT64:
      case Field::TYPE_UINT32:
      case Field::TYPE_UINT64:
      case Field::TYPE_BOOL:
      case Field::TYPE_ENUM: return Structure{"varint"};
      case Field::TYPE_SINT32: return Structure{"sint64"};
      case Field::TYPE_STRING: return Structure{"bytes"};
      default: return Structure{field.type_name()};
    }
  };
  Structure all{"Protobuf"};
  for (int index = 0; index < message.field_count(); ++index) {
    const Field& field = *message.field(index);
    all.add(std::to_string(field.number()), of_field(field), field.is_required());
  }
  std::ranges::sort(all.parts, {}, &Structure::name);
  return all;
}

}  // namespace

Structure structure_of_message(const google::protobuf::Descriptor& message) {
  // Messages may hold each other, so that the whole tree can be huge.
  return structure_of_fields(message, 3);
}

void parse_message(std::string_view json, google::protobuf::Message& message) {
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  const auto status =
      google::protobuf::util::JsonStringToMessage(std::string{json}, &message, options);
  if (!status.ok()) {
    throw SerdeError{"not the JSON form of " + message.GetTypeName() + ": " +
                     concealed(status.ToString())};
  }
}

}  // namespace weir::detail
