#include "state/key_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/clock.hpp"
#include "state/packed_elements.hpp"
#include "weir/detail/big_endian.hpp"
#include "weir/detail/ordered_serde.hpp"
#include "weir/detail/packing.hpp"

namespace weir::detail {
namespace {

constexpr std::array kinds{"key-value", "window", "session", "timer", "versioned", "map", "list"};
constexpr std::size_t number_size = 8;
constexpr std::size_t terminator_size = 2;

/// 00 becomes 00 FF and the key ends with 00 00, so that no key's entries lie among another's.
void append_escaped(std::string_view key, std::string& out, std::size_t room_after = 0) {
  const std::size_t start = out.size();
  const auto zeros = static_cast<std::size_t>(std::ranges::count(key, '\0'));
  // One step of growth, since every access to a window comes through here.
  out.resize(start + key.size() + zeros + terminator_size + room_after);
  char* next = &out[start];
  for (const char byte : key) {
    *next++ = byte;
    if (byte == '\0') *next++ = '\xff';
  }
}

std::string_view unescape(std::string_view escaped, std::string& scratch) {
  if (escaped.find('\0') == std::string_view::npos) return escaped;
  scratch.clear();
  for (std::size_t i = 0; i < escaped.size(); i += escaped[i] == '\0' ? 2 : 1)
    scratch += escaped[i];
  return scratch;
}

std::int64_t number_at(std::string_view bytes, std::size_t at) {
  return load_big_endian<std::int64_t>(bytes.data() + at);
}

constexpr char element_tag = 'e';
constexpr char head_tag = 'h';
constexpr char cleared_tag = 'c';

void append_of_collection(const KeyLayout::Parts& parts, std::string& out) {
  if (parts.extra == KeyLayout::packed) {
    pack(parts.key, out);
    return void(out += parts.subkey);
  }
  if (parts.extra < 0)
    return void((out += parts.extra == KeyLayout::head ? head_tag : cleared_tag) += parts.key);
  append_big_endian(static_cast<std::uint32_t>(parts.key.size()), out += element_tag);
  append_big_endian(static_cast<std::uint32_t>(parts.extra), out += parts.key);
  out += parts.subkey;
}

}  // namespace

KeyLayout::KeyLayout(const StoreSpec& store)
    : kind_{store.kind},
      takes_packed_{packed_elements::may_be_in(store)},
      window_size_{store.windows.size},
      retention_{std::max<std::int64_t>(1, store.windows.retention.count())},
      signature_suffix_{store.feed ? "+fed" : ""} {
  if (store.keeps_headers()) signature_suffix_ += "+headers";
  // For a tool that has no serdes.
  if (store.subkey && store.subkey->structure().type.starts_with(OrderedForm::name))
    signature_suffix_ += "+" + store.subkey->structure().type;
  // Narrow segments suit scans by time. A session's end is not known to those who look for it, so
  // they visit every later segment, and these are few.
  if (kind_ == StoreKind::window) {
    segment_width_ = std::max({window_size_.count(), retention_ / 4096, std::int64_t{1}});
  } else if (kind_ == StoreKind::session) {
    segment_width_ = std::max(retention_ / 16, std::int64_t{1});
  }
}

KeyLayout KeyLayout::from_signature(std::string_view signature) {
  const auto* kind = std::ranges::find(kinds, signature.substr(0, signature.find('/')));
  if (kind == kinds.end()) throw Error{fmt::format("the layout '{}' is unknown", signature)};
  KeyLayout layout{{.kind = static_cast<StoreKind>(kind - kinds.begin())}};
  layout.takes_packed_ = true;
  return layout;
}

std::string KeyLayout::signature() const {
  return fmt::format("{}/{}{}", kinds.at(static_cast<std::size_t>(kind_)), segment_width_,
                     signature_suffix_);
}

bool KeyLayout::takes_over(std::string_view signature) const {
  return signature == this->signature() || (takes_packed_ && signature == packed_elements::layout);
}

KeyLayout::Parts KeyLayout::parts_of(const StoreKey& key) const {
  if (kind_ != StoreKind::session) return {key.bytes, millis(key.window.start), 0};
  return {key.bytes, millis(key.window.end), millis(key.window.start)};
}

StoreKey KeyLayout::store_key(const Parts& parts) const {
  const Timestamp time = timestamp(parts.time);
  if (kind_ == StoreKind::session) return {parts.key, {timestamp(parts.extra), time}};
  return {parts.key, {time, saturating_add(time, window_size_)}, parts.subkey};
}

void KeyLayout::append_local(const Parts& parts, std::string& out) const {
  if (!is_segmented()) {
    if (is_of_collections()) return append_of_collection(parts, out);
    if (kind_ == StoreKind::timer) append_big_endian(parts.time, out);
    if (!is_versioned()) return void(out.append(parts.key));
    append_escaped(parts.key, out);
    return append_big_endian(parts.time, out);
  }
  const std::size_t start = out.size();
  append_escaped(parts.key, out.append(number_size, '\0'), 2 * number_size);
  store_big_endian(segment_of(parts.time), &out[start]);
  store_big_endian(parts.time, &out[out.size() - (2 * number_size)]);
  store_big_endian(parts.extra, &out[out.size() - number_size]);
}

std::optional<KeyLayout::Parts> KeyLayout::parse_of_collection(std::string_view key) const {
  if (const auto old = takes_packed_ ? packed_elements::parse(key) : std::nullopt)
    return {{old->key, 0, packed, old->suffix}};
  if (key.starts_with(head_tag) || key.starts_with(cleared_tag))
    return {{key.substr(1), 0, key.front() == head_tag ? head : cleared}};
  constexpr std::size_t framing = 9;
  if (!key.starts_with(element_tag) || key.size() < framing) return std::nullopt;
  const std::size_t size = load_big_endian<std::uint32_t>(&key[1]);
  if (key.size() - framing < size) return std::nullopt;
  return {{key.substr(5, size), 0, load_big_endian<std::uint32_t>(&key[5 + size]),
           key.substr(framing + size)}};
}

KeyLayout::Parts KeyLayout::parse_local(std::string_view local, std::string& scratch) const {
  if (is_plain()) return {local};
  if (is_of_collections()) return parse_of_collection(local).value();
  if (kind_ == StoreKind::timer) return {local.substr(number_size), number_at(local, 0)};
  if (is_versioned()) {
    const std::string_view versions = without_time(local);
    return {unescape(versions.substr(0, versions.size() - terminator_size), scratch),
            number_at(local, versions.size())};
  }
  const std::size_t suffix = local.size() - (2 * number_size);
  return {unescape(local.substr(number_size, suffix - terminator_size - number_size), scratch),
          number_at(local, suffix), number_at(local, suffix + number_size)};
}

void KeyLayout::append_changelog(const Parts& parts, std::string& out) const {
  if (is_of_collections()) return append_of_collection(parts, out);
  out.append(parts.key);
  if (!is_plain() && !is_versioned()) append_big_endian(parts.time, out);
  if (kind_ == StoreKind::window) append_big_endian(static_cast<std::int32_t>(parts.extra), out);
  if (kind_ == StoreKind::session) append_big_endian(parts.extra, out);
}

std::optional<KeyLayout::Parts> KeyLayout::parse_changelog(std::string_view key,
                                                           Timestamp time) const {
  if (is_versioned()) return Parts{key, millis(time)};
  if (is_of_collections()) return parse_of_collection(key);
  constexpr std::array<std::size_t, 4> suffix_sizes{0, 12, 16, 8};
  const std::size_t suffix_size = suffix_sizes.at(static_cast<std::size_t>(kind_));
  if (key.size() < suffix_size) return std::nullopt;
  Parts parts{key.substr(0, key.size() - suffix_size)};
  const std::size_t extra_at = parts.key.size() + number_size;
  if (!is_plain()) parts.time = number_at(key, parts.key.size());
  if (kind_ == StoreKind::window) parts.extra = load_big_endian<std::int32_t>(&key[extra_at]);
  if (kind_ == StoreKind::session) parts.extra = number_at(key, extra_at);
  if (parts.time < 0) return std::nullopt;
  return parts;
}

KeyRange KeyLayout::all_elements() { return {{element_tag}, prefix_end({&element_tag, 1})}; }

std::string KeyLayout::versions_of(std::string_view key) {
  std::string prefix;
  append_escaped(key, prefix);
  return prefix;
}

std::string_view KeyLayout::without_time(std::string_view local) {
  return local.substr(0, local.size() - number_size);
}

std::int64_t KeyLayout::segment_of_local(std::string_view local) { return number_at(local, 0); }

std::string_view KeyLayout::key_of_local(std::string_view local) {
  return local.substr(number_size, local.size() - (3 * number_size));
}

std::int64_t KeyLayout::time_of_local(std::string_view local) {
  return number_at(local, local.size() - (2 * number_size));
}

std::int64_t KeyLayout::extra_of_local(std::string_view local) {
  return number_at(local, local.size() - number_size);
}

std::string KeyLayout::segment_start(std::int64_t segment) {
  std::string start;
  append_big_endian(segment, start);
  return start;
}

std::string KeyLayout::position(std::int64_t segment, std::string_view key, std::uint64_t time) {
  std::string local = segment_start(segment);
  append_escaped(key, local);
  append_big_endian(time, local);
  return local;
}

void KeyLayout::move_to_segment(std::int64_t segment, std::string& local) {
  store_big_endian(segment, local.data());
}

void KeyLayout::move_to(std::int64_t time, std::int64_t extra, std::string& local) const {
  move_to_segment(segment_of(time), local);
  store_big_endian(time, &local[local.size() - (2 * number_size)]);
  store_big_endian(extra, &local[local.size() - number_size]);
}

std::string KeyLayout::expired_below(std::int64_t clock) const {
  return is_segmented() ? segment_start(segment_of(earliest_live(clock))) : "";
}

}  // namespace weir::detail
