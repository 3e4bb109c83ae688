#include "weir/protobuf.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/json_util.h>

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

void parse_message(std::string_view json, google::protobuf::Message& message) {
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  const auto status =
      google::protobuf::util::JsonStringToMessage(std::string{json}, &message, options);
  if (!status.ok()) {
    throw SerdeError{"not the JSON form of " + message.GetTypeName() + ": " + status.ToString()};
  }
}

}  // namespace weir::detail
