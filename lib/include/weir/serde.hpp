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
/// `--input` shows and reads that form instead of the bytes.
template <class S>
concept SerdeLike = std::copy_constructible<S> && std::default_initializable<typename S::Value> &&
                    std::copyable<typename S::Value>;

/// Any serde of `T`, for where its own type is in the way. Copies share the serde.
template <class T>
class Serde {
 public:
  /// What it reads and writes.
  using Value = T;

  /// Keeps a copy of `serde`.
  template <class S>
    requires(!std::same_as<S, Serde> && std::same_as<typename S::Value, T>)
  Serde(S serde) : codec_{detail::share(new detail::CodecOf<S>{std::move(serde)})} {}

  /// An optional, which is empty where the serde writes null. Throws what the serde does.
  [[nodiscard]] std::optional<std::string> to_bytes(const T& value,
                                                    const SerdeContext& context = {}) const;

  /// The same with no allocation: a view of `buffer`, which it overwrites, or of the value itself.
  [[nodiscard]] std::optional<std::string_view> view_bytes(const T& value, std::string& buffer,
                                                           const SerdeContext& context = {}) const;

  /// Throws SerdeError, or whatever the serde does.
  [[nodiscard]] T from_bytes(std::optional<std::string_view> bytes,
                             const SerdeContext& context = {}) const;

  /// The readable form that `--input` prints.
  [[nodiscard]] std::string to_text(const T& value, const SerdeContext& context = {}) const;

 private:
  friend struct detail::Access;

  explicit Serde(std::nullptr_t) {}

  std::shared_ptr<const detail::Codec> codec_;
};

/// So that `Serde{serde::int64}` needs no type.
template <SerdeLike S>
Serde(S) -> Serde<typename S::Value>;

/// As `serde::uuid` reads it from its usual text.
struct Uuid {
  std::array<std::uint8_t, 16> bytes{};  ///< In the order of its text.

  friend auto operator<=>(const Uuid&, const Uuid&) = default;
};

/// The partition that Kafka's Java producer picks for these key bytes.
[[nodiscard]] std::int32_t partition_of(std::string_view key, std::int32_t partitions);

/// The built-in serdes write the same bytes as Kafka's Java serializers.
namespace serde {

/// Of `std::string`: the bytes as they are.
inline constexpr detail::TextSerde<std::string> string{};
/// Copies nothing; the view lasts as long as the record. Stores refuse it.
inline constexpr detail::TextSerde<std::string_view> string_view{};
/// Of `std::vector<std::byte>`.
inline constexpr detail::BytesSerde bytes{};
/// Two bytes, big-endian.
inline constexpr detail::NumberSerde<std::int16_t> int16{};
/// Four bytes, big-endian.
inline constexpr detail::NumberSerde<std::int32_t> int32{};
/// Eight bytes, big-endian.
inline constexpr detail::NumberSerde<std::int64_t> int64{};
/// IEEE 754, big-endian.
inline constexpr detail::NumberSerde<float, std::uint32_t> float32{};
/// IEEE 754, big-endian.
inline constexpr detail::NumberSerde<double, std::uint64_t> float64{};
/// One byte.
inline constexpr detail::BooleanSerde boolean{};
/// Of Uuid, as its 36 characters.
inline constexpr detail::UuidSerde uuid{};
/// Ignores the bytes that it reads, and writes null.
inline constexpr detail::UnitSerde unit{};

/// Of `std::optional`, empty for null. Every other serde but `unit` refuses null.
template <SerdeLike S>
constexpr auto nullable(S inner);

/// Its bytes sort as its values do, so use it for keys that are scanned. It is of `T`, or of a
/// `std::tuple` if several types are given. Each may be a number, an enum, a `std::string`, a
/// Timestamp, a Duration or a tuple of these. Java has no such serializer.
template <class T, class... More>
constexpr auto ordered();

/// Of `Windowed` keys whose windows all have this size: the key, then the start.
template <SerdeLike S>
constexpr auto windowed(S key, Duration size);

/// Of `Windowed` keys of sessions: the key, the end, then the start.
template <SerdeLike S>
constexpr auto session_windowed(S key);

/// Of `WithHeaders` values. In a topic the headers are the record's own, and so they are in a
/// store's changelog, as with Kafka Streams' header stores.
template <SerdeLike S>
constexpr auto with_headers(S value);

/// For a stored value whose type has changed. It reads what `earlier` has written, converts that,
/// and writes with `current`. The first form is version 1; for a third, `earlier` is an upgraded
/// serde itself. In topics other than changelogs and repartitions it is just `current`.
template <SerdeLike Current, SerdeLike Earlier, class Convert>
  requires std::is_invocable_r_v<typename Current::Value, const Convert&, typename Earlier::Value>
auto upgraded(std::int32_t version, Current current, Earlier earlier, Convert convert);

}  // namespace serde

}  // namespace weir

#include "weir/detail/serde_impl.hpp"
