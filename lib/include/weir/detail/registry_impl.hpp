#pragma once

#include "weir/registry.hpp"

namespace weir {

namespace detail::registry {

/// All that is not about the value's own type. Safe to use from several threads.
class Framer;
using SharedFramer = std::shared_ptr<const Framer>;

SharedFramer make_framer(const Registry& registry, Framing framing,
                         const google::protobuf::Descriptor& message);
SharedFramer make_framer(const Registry& registry, Framing framing,
                         const weir::avro::Schema& schema);
SharedFramer make_framer(const Registry& registry, Framing framing, std::string_view json_schema);

/// Appends the frame, and then `payload` in the form that the frame names.
void write_framed(const Framer& framer, std::string_view payload, std::string& out,
                  const SerdeContext& context);
/// For Protobuf and JSON: what follows the frame.
std::string_view read_payload(const Framer& framer, std::string_view bytes,
                              const SerdeContext& context);
/// With `keeps_logical_types`, a plain type of the reader's takes the meaning that the writer
/// gives.
weir::avro::Value read_avro(const Framer& framer, std::string_view bytes,
                            const SerdeContext& context, bool keeps_logical_types);
/// As avro::decode_by_plan.
bool read_avro_by_plan(const Framer& framer, const avro::Plans* plans, std::string_view bytes,
                       const SerdeContext& context, void* value);
/// Whether the record is of the type that this framer writes.
bool is_own(const Framer& framer, std::string_view bytes, const SerdeContext& context);
/// So that it cannot travel on with another value.
void remove_header(const SerdeContext& context);
[[noreturn]] void throw_foreign(const Framer& framer, std::string_view bytes,
                                const SerdeContext& context);

template <class Inner>
struct FramedSerde {
  using Value = typename Inner::Value;

  void encode(const Value& value, std::string& out, const SerdeContext& context) const {
    std::string payload;
    encode_with(inner, value, payload, context);
    write_framed(*framer, payload, out, context);
  }

  void decode(std::string_view bytes, Value& value, const SerdeContext& context) const {
    if constexpr (requires { inner.schema; }) {
      if (read_avro_by_plan(*framer, inner.plans.get(), bytes, context, &value))
        return remove_header(context);
      const avro::Units units{{}, is_internal_topic(context)};
      const auto plain = read_avro(*framer, bytes, context, false);
      try {
        avro::from_value(plain, value, units);
      } catch (const SerdeError&) {
        // A member may be a Timestamp, say, where only the writer's schema has that logical type.
        avro::from_value(read_avro(*framer, bytes, context, true), value, units);
      }
    } else {
      inner.decode(read_payload(*framer, bytes, context), value);
    }
    remove_header(context);
  }

  [[nodiscard]] std::string print(const Value& value) const { return Serde{inner}.to_text(value); }
  [[nodiscard]] Value parse(std::string_view text) const {
    return Serde{inner}.from_bytes(from_text_with(inner, text, {}));
  }

  /// The id is not known without the registry, and Avro resolves one schema to another.
  [[nodiscard]] Structure structure() const {
    Structure framed{"registered"};
    framed.add("id", Structure{});
    if constexpr (!requires { inner.schema; }) framed.add("payload", structure_of(inner));
    return framed;
  }

  Inner inner;
  SharedFramer framer;
};

template <class... Inner>
struct OneOfSerde {
  using Value = std::variant<typename Inner::Value...>;

  void encode(const Value& value, std::string& out, const SerdeContext& context) const {
    visit(value, [&](const auto& serde, const auto& held) { serde.encode(held, out, context); });
  }

  template <std::size_t Index = 0>
  void decode(std::string_view bytes, Value& value, const SerdeContext& context) const {
    const auto& serde = std::get<Index>(serdes);
    if (is_own(*serde.framer, bytes, context)) {
      serde.decode(bytes, value.template emplace<Index>(), context);
    } else if constexpr (Index + 1 < sizeof...(Inner)) {
      decode<Index + 1>(bytes, value, context);
    } else {
      throw_foreign(*serde.framer, bytes, context);
    }
  }

  [[nodiscard]] std::string print(const Value& value) const {
    std::string text;
    visit(value, [&](const auto& serde, const auto& held) { text = serde.print(held); });
    return text;
  }

  void visit(const Value& value, const auto& with) const {
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      ((value.index() == Index ? with(std::get<Index>(serdes), std::get<Index>(value)) : void()),
       ...);
    }(std::index_sequence_for<Inner...>{});
  }

  std::tuple<FramedSerde<Inner>...> serdes;
};

}  // namespace detail::registry

namespace serde {

template <class Message>
auto registered(const Registry& registry, detail::ProtobufSerde<Message> inner, Framing framing) {
  return detail::registry::FramedSerde<decltype(inner)>{
      inner, detail::registry::make_framer(registry, framing, *Message::descriptor())};
}

template <class T>
auto registered(const Registry& registry, const detail::avro::AvroSerde<T>& inner,
                Framing framing) {
  return detail::registry::FramedSerde<detail::avro::AvroSerde<T>>{
      inner, detail::registry::make_framer(registry, framing, inner.schema)};
}

template <class T>
auto registered(const Registry& registry, detail::json::JsonSerde<T> inner, std::string_view schema,
                Framing framing) {
  return detail::registry::FramedSerde<decltype(inner)>{
      inner, detail::registry::make_framer(registry, framing, schema)};
}

template <class... Inner>
auto one_of(detail::registry::FramedSerde<Inner>... serdes) {
  return detail::registry::OneOfSerde<Inner...>{{std::move(serdes)...}};
}

}  // namespace serde
}  // namespace weir
