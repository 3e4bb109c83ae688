#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/err.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "weir/serde.hpp"

namespace weir {

std::int32_t partition_of(std::string_view key, std::int32_t partitions) {
  if (partitions < 1) throw Error{fmt::format("a topic cannot have {} partitions", partitions)};
  // MurmurHash2, with Kafka's seed.
  constexpr std::uint32_t multiplier = 0x5bd1e995;
  const auto byte = [&](unsigned at) {
    return at < key.size() ? std::uint32_t{static_cast<unsigned char>(key[at])} << (8 * at) : 0;
  };
  const auto little_endian = [&] { return byte(0) | byte(1) | byte(2) | byte(3); };
  std::uint32_t hash = 0x9747b28cU ^ static_cast<std::uint32_t>(key.size());
  for (; key.size() >= 4; key.remove_prefix(4)) {
    const std::uint32_t word = little_endian() * multiplier;
    hash = (hash * multiplier) ^ ((word ^ (word >> 24U)) * multiplier);
  }
  if (!key.empty()) hash = (hash ^ little_endian()) * multiplier;
  hash = (hash ^ (hash >> 13U)) * multiplier;
  hash ^= hash >> 15U;
  return static_cast<std::int32_t>(hash & 0x7fffffffU) % partitions;
}

namespace detail {
namespace {

std::optional<std::string> from_hex(std::string_view text) {
  std::string bytes(text.size() / 2, '\0');
  std::size_t size = 0;
  const int is_read = OPENSSL_hexstr2buf_ex(reinterpret_cast<unsigned char*>(bytes.data()),
                                            bytes.size(), &size, std::string{text}.c_str(), '\0');
  if (is_read == 0) ERR_clear_error();
  if (is_read == 0 || 2 * size != text.size()) return std::nullopt;
  return bytes;
}

constexpr std::array<std::size_t, 4> uuid_dashes{8, 13, 18, 23};

}  // namespace

std::shared_ptr<const Codec> share(const Codec* codec) {
  return std::shared_ptr<const Codec>{codec};
}

void throw_unexpected_null(const SerdeContext& context) {
  throw SerdeError{fmt::format("the {} is null; use serde::nullable or serde::unit to allow that",
                               context.is_key ? "key" : "value")};
}

void throw_wrong_size(std::size_t expected, std::size_t found) {
  throw SerdeError{fmt::format("expected {} bytes but found {}", expected, found)};
}

void BytesSerde::encode(const Value& value, std::string& out) {
  out.append(reinterpret_cast<const char*>(value.data()), value.size());
}

void BytesSerde::decode(std::string_view bytes, Value& value) {
  const auto* first = reinterpret_cast<const std::byte*>(bytes.data());
  value.assign(first, first + bytes.size());
}

std::string BytesSerde::print(const Value& value) {
  return absl::BytesToHexString({reinterpret_cast<const char*>(value.data()), value.size()});
}

BytesSerde::Value BytesSerde::parse(std::string_view text) {
  const auto bytes = from_hex(text);
  if (!bytes) throw SerdeError{concealed(text) + " is not pairs of hexadecimal digits"};
  Value value;
  decode(*bytes, value);
  return value;
}

template <class T, class Bits>
std::string NumberSerde<T, Bits>::print(T value) {
  return fmt::to_string(value);
}

template <class T, class Bits>
T NumberSerde<T, Bits>::parse(std::string_view text) {
  if (const auto number = parse_number<T>(trim(text))) return *number;
  throw SerdeError{fmt::format("{} is not a {}-bit {}", concealed(text), 8 * sizeof(T),
                               std::is_integral_v<T> ? "integer" : "floating-point number")};
}

template struct NumberSerde<std::int16_t>;
template struct NumberSerde<std::int32_t>;
template struct NumberSerde<std::int64_t>;
template struct NumberSerde<float, std::uint32_t>;
template struct NumberSerde<double, std::uint64_t>;

template class CodecOf<TextSerde<std::string>>;
template class CodecOf<NumberSerde<std::int64_t>>;
template class CodecOf<NullableSerde<TextSerde<std::string>>>;
template class CodecOf<NullableSerde<NumberSerde<std::int64_t>>>;

void BooleanSerde::encode(bool value, std::string& out) { out += value ? '\1' : '\0'; }

void BooleanSerde::decode(std::string_view bytes, bool& value) {
  if (bytes.size() != 1) throw_wrong_size(1, bytes.size());
  if (bytes[0] != '\0' && bytes[0] != '\1') {
    throw SerdeError{"a boolean is the byte 0 or 1, not " + concealed(bytes)};
  }
  value = bytes[0] == '\1';
}

std::string BooleanSerde::print(bool value) { return value ? "true" : "false"; }

bool BooleanSerde::parse(std::string_view text) {
  if (text != "true" && text != "false")
    throw SerdeError{concealed(text) + " is not true or false"};
  return text == "true";
}

void UuidSerde::encode(const Uuid& value, std::string& out) {
  std::string text = fmt::format("{:02x}", fmt::join(value.bytes, ""));
  for (const std::size_t dash : uuid_dashes) text.insert(dash, 1, '-');
  out += text;
}

void UuidSerde::decode(std::string_view bytes, Uuid& value) {
  std::string digits{bytes};
  std::erase(digits, '-');
  const auto raw = from_hex(digits);
  if (bytes.size() != 36 || !raw || raw->size() != value.bytes.size() ||
      !std::ranges::all_of(uuid_dashes, [&](std::size_t at) { return bytes[at] == '-'; })) {
    throw SerdeError{concealed(bytes) + " is not a UUID"};
  }
  std::ranges::copy(*raw, value.bytes.begin());
}

void WindowSuffix::append(Window window, std::string& out) const {
  // The first window and the last are cut short at the ends of time.
  if (size && window.end - window.start != *size && window.start != Timestamp{} &&
      window.end != Timestamp::max()) {
    throw SerdeError{fmt::format(
        "a window of {} ms would be read back as one of {} ms. Give serde::windowed the windows' "
        "size, or their Calendar",
        (window.end - window.start).count(), size->count())};
  }
  if (!size) append_big_endian(millis(window.end), out);
  append_big_endian(millis(window.start), out);
}

Window WindowSuffix::remove(std::string_view& bytes) const {
  const auto take_time = [&] {
    if (bytes.size() < 8) throw SerdeError{"the key is too short to hold a window"};
    bytes.remove_suffix(8);
    return timestamp(load_big_endian<std::int64_t>(bytes.data() + bytes.size()));
  };
  const Timestamp start = take_time();
  return {start, size ? saturating_add(start, *size) : take_time()};
}

Window WindowSuffix::parse(std::string_view& text) {
  const std::size_t at = text.rfind('@');
  const std::string_view times = at == std::string_view::npos ? "" : text.substr(at + 1);
  const std::size_t slash = times.find('/');
  const auto start = parse_number<std::int64_t>(times.substr(0, slash));
  const auto end = parse_number<std::int64_t>(times.substr(slash + 1));
  if (slash == std::string_view::npos || !start || !end || *end < *start)
    throw SerdeError{concealed(text) + " does not end in @START/END, in epoch milliseconds"};
  text = text.substr(0, at);
  return {timestamp(*start), timestamp(*end)};
}

std::string WindowSuffix::print(Window window) {
  return fmt::format("@{}/{}", millis(window.start), millis(window.end));
}

}  // namespace detail
}  // namespace weir
