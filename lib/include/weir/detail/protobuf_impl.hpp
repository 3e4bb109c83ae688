#pragma once

#include "weir/protobuf.hpp"

namespace weir {

namespace detail {

void encode_message(const google::protobuf::Message& message, std::string& out);
void decode_message(std::string_view bytes, google::protobuf::Message& message);
std::string print_message(const google::protobuf::Message& message);
void parse_message(std::string_view json, google::protobuf::Message& message);
Structure structure_of_message(const google::protobuf::Descriptor& message);

template <class Message>
struct ProtobufSerde {
  using Value = Message;
  static void encode(const Message& message, std::string& out) { encode_message(message, out); }
  static void decode(std::string_view bytes, Message& message) { decode_message(bytes, message); }
  static std::string print(const Message& message) { return print_message(message); }
  static Message parse(std::string_view json) {
    Message message;
    parse_message(json, message);
    return message;
  }
  static Structure structure() { return structure_of_message(*Message::descriptor()); }
};

}  // namespace detail

namespace serde {

template <std::derived_from<google::protobuf::Message> Message>
constexpr auto protobuf() {
  return detail::ProtobufSerde<Message>{};
}

}  // namespace serde
}  // namespace weir
