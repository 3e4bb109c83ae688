#pragma once

#include "weir/avro.hpp"

namespace weir {

namespace detail::avro {

/// Plain JSON, as in a schema's defaults: a union is just its value.
std::string print(const weir::avro::Value& value);
std::string print(const weir::avro::Value& value, const weir::avro::Schema& schema);
weir::avro::Value parse(std::string_view json, const weir::avro::Schema& schema);
Structure structure_of_schema(const weir::avro::Schema& schema);
/// Appends the datum. False if the value has a field that the schema lacks.
bool encode_whole(const weir::avro::Schema& schema, const weir::avro::Value& value,
                  std::string& out);
/// Throws SerdeError, naming the field, unless what was written has been read back.
void check_kept(const weir::avro::Value& written, const weir::avro::Value& read);

// These take the struct that the plans were made for. They give false for whatever is unusual or
// wrong, which must then go by way of a Value.
bool encode_by_plan(const Plans* plans, const weir::avro::Schema& schema, const void* value,
                    bool is_stored, std::string& out);
bool decode_by_plan(const Plans* plans, std::string_view bytes, const weir::avro::Schema& writer,
                    const weir::avro::Schema& reader, bool is_stored, void* value);

template <class T>
struct AvroSerde {
  using Value = T;

  void encode(const T& value, std::string& out, const SerdeContext& context = {}) const {
    const std::size_t start = out.size();
    const Units units{{}, is_internal_topic(context)};
    if (encode_by_plan(plans.get(), schema, &value, units.is_stored, out)) return;
    if (encode_whole(schema, to_value(value, units), out) || !units.is_stored) return;
    // The program counts on getting this value back.
    T again{};
    decode(std::string_view{out}.substr(start), again, context);
    check_kept(to_value(value), to_value(again));
  }
  [[nodiscard]] Structure structure() const { return structure_of_schema(schema); }
  void decode(std::string_view bytes, T& value, const SerdeContext& context = {}) const {
    const bool is_stored = is_internal_topic(context);
    if (!decode_by_plan(plans.get(), bytes, schema, schema, is_stored, &value))
      from_value(schema.decode(bytes), value, {{}, is_stored});
  }
  /// With times in the schema's units, as `parse` takes them.
  [[nodiscard]] std::string print(const T& value) const {
    return avro::print(to_value(value), schema);
  }
  [[nodiscard]] T parse(std::string_view json) const {
    T value{};
    from_value(avro::parse(json, schema), value);
    return value;
  }

  weir::avro::Schema schema;
  std::shared_ptr<const Plans> plans = plans_for<T>();
};

}  // namespace detail::avro

namespace serde {

template <class T>
auto avro(std::string_view schema, const std::vector<weir::avro::Reference>& references) {
  return detail::avro::AvroSerde<T>{weir::avro::Schema{schema, references}};
}

}  // namespace serde
}  // namespace weir
