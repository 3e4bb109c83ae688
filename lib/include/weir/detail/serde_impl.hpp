#pragma once

#include "weir/serde.hpp"

namespace weir {

namespace detail {

template <SerdeLike S>
std::shared_ptr<const Codec> codec_of(const S& serde) {
  return Access::codec(Serde<typename S::Value>{serde});
}

}  // namespace detail

template <class T>
inline std::optional<std::string> Serde<T>::to_bytes(const T& value,
                                                     const SerdeContext& context) const {
  std::string buffer;
  return std::optional<std::string>{view_bytes(value, buffer, context)};
}

template <class T>
inline std::optional<std::string_view> Serde<T>::view_bytes(const T& value, std::string& buffer,
                                                            const SerdeContext& context) const {
  return codec_->encode(&value, buffer, context);
}

template <class T>
inline T Serde<T>::from_bytes(std::optional<std::string_view> bytes,
                              const SerdeContext& context) const {
  T value{};
  codec_->decode(bytes, &value, context);
  return value;
}

template <class T>
inline std::string Serde<T>::to_text(const T& value, const SerdeContext& context) const {
  const auto bytes = to_bytes(value, context);
  return bytes ? codec_->to_text(*bytes, context) : "null";
}

namespace serde {

template <SerdeLike S>
constexpr auto nullable(S inner) {
  return detail::NullableSerde<S>{std::move(inner)};
}

template <class T, class... More>
constexpr auto ordered() {
  return detail::OrderedSerde<detail::OrderedValue<T, More...>>{};
}

template <SerdeLike S>
constexpr auto windowed(S key, Duration size) {
  return detail::WindowedSerde<S>{std::move(key), {size}};
}

template <SerdeLike S>
constexpr auto session_windowed(S key) {
  return detail::WindowedSerde<S>{std::move(key), {std::nullopt}};
}

template <SerdeLike S>
constexpr auto with_headers(S value) {
  return detail::HeadersSerde<S>{std::move(value)};
}

template <SerdeLike Current, SerdeLike Earlier, class Convert>
  requires std::is_invocable_r_v<typename Current::Value, const Convert&, typename Earlier::Value>
auto upgraded(std::int32_t version, Current current, Earlier earlier, Convert convert) {
  return detail::UpgradedSerde<Current, Earlier, Convert>{
      {version, detail::form_of(earlier).version},
      std::move(current),
      std::move(earlier),
      std::move(convert)};
}

}  // namespace serde
}  // namespace weir
