#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "weir/detail/builtin_serdes.hpp"
#include "weir/detail/codec.hpp"
#include "weir/detail/headers_serde.hpp"
#include "weir/detail/ordered_serde.hpp"
#include "weir/detail/upgraded_serde.hpp"

namespace weir {

/// A serde is any copyable type of this shape:
///
///     struct PointSerde {
///       using Value = Point;
///       void encode(const Point& point, std::string& out) const;  // appends
///       void decode(std::string_view bytes, Point& point) const;  // overwrites all of `point`
///     };
///
/// Either function may take a `const SerdeContext&` last. Both throw to refuse, and are called from
/// several threads at once. With `std::string print(const Point&)` and `Point parse(string_view)`
/// `--input` shows and reads that form instead of the bytes. Keys are equal if their bytes are, so
/// a key's serde must always write a value in the same way.
template <class S>
concept SerdeLike = std::copy_constructible<S> && std::default_initializable<typename S::Value> &&
                    std::copyable<typename S::Value>;

/// Holds any serde of `T`, for where the serde's own type is in the way. Copies share the serde.
template <class T>
class Serde {
 public:
  /// The type that the serde reads and writes.
  using Value = T;

  /// Keeps a copy of `serde`.
  template <class S>
    requires(!std::same_as<S, Serde> && std::same_as<typename S::Value, T>)
  Serde(S serde) : codec_{detail::share(new detail::CodecOf<S>{std::move(serde)})} {}

  /// Encodes a value. The result is empty where the serde writes null. Throws what the serde does.
  [[nodiscard]] std::optional<std::string> to_bytes(const T& value,
                                                    const SerdeContext& context = {}) const;

  /// Encodes a value as `to_bytes` does, but into `buffer`, which it overwrites. The result is a
  /// view of `buffer` or of the value itself, and lasts only while both are unchanged.
  [[nodiscard]] std::optional<std::string_view> view_bytes(const T& value, std::string& buffer,
                                                           const SerdeContext& context = {}) const;

  /// Decodes bytes, or null if they are absent. Throws SerdeError, or whatever the serde does.
  [[nodiscard]] T from_bytes(std::optional<std::string_view> bytes,
                             const SerdeContext& context = {}) const;

  /// Returns the value in the readable form that `--input` prints.
  [[nodiscard]] std::string to_text(const T& value, const SerdeContext& context = {}) const;

 private:
  friend struct detail::Access;

  explicit Serde(std::nullptr_t) {}

  std::shared_ptr<const detail::Codec> codec_;
};

/// Lets `Serde{serde::int64}` deduce its type.
template <SerdeLike S>
Serde(S) -> Serde<typename S::Value>;

/// A UUID. `serde::uuid` reads and writes it as its usual text.
struct Uuid {
  std::array<std::uint8_t, 16> bytes{};  ///< The bytes, in the order in which the text has them.

  friend auto operator<=>(const Uuid&, const Uuid&) = default;
};

/// The partition that Kafka's Java producer picks for these key bytes.
[[nodiscard]] std::int32_t partition_of(std::string_view key, std::int32_t partitions);

/// The built-in serdes write the same bytes as Kafka's Java serializers.
namespace serde {

/// A `std::string`, as its bytes.
inline constexpr detail::TextSerde<std::string> string{};
/// A `std::string_view`, which copies nothing and lasts as long as the record. Stores refuse it.
inline constexpr detail::TextSerde<std::string_view> string_view{};
/// A `std::vector<std::byte>`, as it is.
inline constexpr detail::BytesSerde bytes{};
/// A `std::int16_t`, as two big-endian bytes.
inline constexpr detail::NumberSerde<std::int16_t> int16{};
/// A `std::int32_t`, as four big-endian bytes.
inline constexpr detail::NumberSerde<std::int32_t> int32{};
/// A `std::int64_t`, as eight big-endian bytes.
inline constexpr detail::NumberSerde<std::int64_t> int64{};
/// A `float`, as four big-endian bytes of IEEE 754.
inline constexpr detail::NumberSerde<float, std::uint32_t> float32{};
/// A `double`, as eight big-endian bytes of IEEE 754.
inline constexpr detail::NumberSerde<double, std::uint64_t> float64{};
/// A `bool`, as one byte.
inline constexpr detail::BooleanSerde boolean{};
/// A Uuid, as its 36 characters.
inline constexpr detail::UuidSerde uuid{};
/// A Unit. It ignores the bytes that it reads, and writes null.
inline constexpr detail::UnitSerde unit{};

/// Returns a serde of `std::optional`, which is empty for null. Every other serde but `unit`
/// refuses null.
template <SerdeLike S>
constexpr auto nullable(S inner);

/// Returns a serde whose bytes sort as its values do, for keys and subkeys that are scanned. Its
/// value is a `T`, or a `std::tuple` if several types are given. Each may be a number, an enum, a
/// `std::string`, a Timestamp, a Duration or a tuple of these. Java has no such serializer.
template <class T, class... More>
constexpr auto ordered();

/// Returns a serde of Windowed keys whose windows all have this size. It writes the key, and then
/// the start.
template <SerdeLike S>
constexpr auto windowed(S key, Duration size);

/// Returns a serde of the Windowed keys of sessions. It writes the key, the end and the start.
template <SerdeLike S>
constexpr auto session_windowed(S key);

/// Returns a serde of WithHeaders values. On a source or a sink, the headers are the record's own.
/// A store keeps them with each value and logs them as its changelog records' headers, as Kafka
/// Streams' header stores do. A store may gain or lose this serde: its files are then restored
/// afresh.
template <SerdeLike S>
constexpr auto with_headers(S value);

/// Returns a serde for a stored value whose type has changed. It reads what `earlier` has written,
/// converts that, and writes with `current` and a mark of `version`. The first form counts as
/// version 1. For a third form, `earlier` is an upgraded serde itself. In topics other than
/// changelogs and repartitions it acts as `current` alone.
template <SerdeLike Current, SerdeLike Earlier, class Convert>
  requires std::is_invocable_r_v<typename Current::Value, const Convert&, typename Earlier::Value>
auto upgraded(std::int32_t version, Current current, Earlier earlier, Convert convert);

}  // namespace serde

}  // namespace weir

#include "weir/detail/serde_impl.hpp"
