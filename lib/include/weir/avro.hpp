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
  std::string subject;  ///< By convention, the full name of its type.
  std::string schema;   ///< Its JSON.
};

/// Avro's binary encoding, with no container and no frame. A datum may nest 128 deep and hold a
/// million values. Copies share the schema, and may be used from several threads.
class Schema {
 public:
  /// Throws UsageError. Each of the `references` may use those before it.
  explicit Schema(std::string_view json) : Schema{json, {}} {}
  /// As above. `json` may use the types of all `references`.
  Schema(std::string_view json, const std::vector<Reference>& references);

  // These throw SerdeError.
  /// Appends the datum.
  void encode(const Value& value, std::string& out) const;
  /// Of a datum that was written with this very schema.
  [[nodiscard]] Value decode(std::string_view bytes) const { return decode(bytes, *this); }
  /// Resolves what `writer` wrote to this schema: defaults, aliases and promotions.
  [[nodiscard]] Value decode(std::string_view bytes, const Schema& writer) const;

 private:
  friend struct detail::Access;
  explicit Schema(std::shared_ptr<const detail::avro::Types> types) : inner_{std::move(types)} {}

  std::shared_ptr<const detail::avro::Types> inner_;
};

}  // namespace avro

namespace serde {

/// For `avro::Value`, or for a struct with `fields()` as `serde::json` takes. Its members may also
/// be any type that an `avro::Value` holds, or a `std::variant` with one type for each branch of a
/// union, in its order. The null branch may be left out, as within an optional. Throws UsageError
/// for a wrong schema.
template <class T = weir::avro::Value>
auto avro(std::string_view schema, const std::vector<weir::avro::Reference>& references = {});

}  // namespace serde
}  // namespace weir

#include "weir/detail/avro_impl.hpp"
