#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weir/avro_value.hpp"
#include "weir/detail/avro_members.hpp"

// Needs the library weir-avro.

namespace weir {
namespace detail::avro {
struct Types;
}

namespace avro {

/// A schema whose named types another one uses. With a registry, it is published under its subject.
struct Reference {
  std::string subject;  ///< The subject, which by convention is the full name of the type.
  std::string schema;   ///< The schema's JSON.
};

/// Avro's binary encoding, with no container and no frame. A datum may nest 128 deep and hold a
/// million values. Copies share the schema, and may be used from several threads.
class Schema {
 public:
  /// Parses a schema. Throws UsageError if it is wrong.
  explicit Schema(std::string_view json) : Schema{json, {}} {}
  /// Parses a schema that may use the types of all `references`, each of which may use those before
  /// it. Throws UsageError if any is wrong.
  Schema(std::string_view json, const std::vector<Reference>& references);

  /// Appends the datum to `out`. Throws SerdeError if it does not fit the schema.
  void encode(const Value& value, std::string& out) const;
  /// Reads a datum that was written with this very schema. Throws SerdeError for wrong bytes.
  [[nodiscard]] Value decode(std::string_view bytes) const { return decode(bytes, *this); }
  /// Reads a datum that was written with `writer`, and resolves it to this schema by defaults,
  /// aliases and promotions. Throws SerdeError if it cannot.
  [[nodiscard]] Value decode(std::string_view bytes, const Schema& writer) const;

 private:
  friend struct detail::Access;
  explicit Schema(std::shared_ptr<const detail::avro::Types> types) : inner_{std::move(types)} {}

  std::shared_ptr<const detail::avro::Types> inner_;
};

}  // namespace avro

namespace serde {

/// Returns a serde in Avro's binary encoding, with all the types of Avro 1.12. It needs the library
/// weir-avro. `references` are the schemas of types that `schema` names. Throws UsageError for a
/// wrong schema.
///
/// `T` is `avro::Value`, or a struct with `fields()` as `serde::json` takes. Members may also be of
/// any type that an `avro::Value` holds. A union is a `std::optional`, a `std::variant` with one
/// type for each branch in the schema's order, or a variant within an optional. A member that the
/// schema lacks is not written, and a store or a repartition refuses a value that would lose
/// something by that.
///
/// A time or a duration is converted to the unit of its logical type, or of the type that Kafka
/// Connect names in `connect.name`. A local timestamp counts as UTC. Avro's `duration` has months,
/// and can be read only as bytes.
template <class T = weir::avro::Value>
auto avro(std::string_view schema, const std::vector<weir::avro::Reference>& references = {});

}  // namespace serde
}  // namespace weir

#include "weir/detail/avro_impl.hpp"
