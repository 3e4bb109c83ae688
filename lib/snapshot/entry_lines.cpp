#include "snapshot/entry_lines.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "base/clock.hpp"
#include "base/stored_data_error.hpp"
#include "base/text.hpp"
#include "base/trial_encoding.hpp"
#include "serde/dates.hpp"
#include "state/timers.hpp"
#include "state/value_box.hpp"
#include "weir/serde.hpp"

namespace weir::detail {
namespace {

constexpr std::string_view empty_mark = "\\E";
constexpr std::string_view bytes_mark = "\\B";
/// As PostgreSQL and MySQL write it.
constexpr std::string_view null_mark = "\\N";
constexpr std::string_view partition_label = "partition=";
constexpr std::string_view header_label = "header=";

/// Whether a spreadsheet, or the reader of these lines, would take its first byte for something.
bool has_telling_start(std::string_view text) {
  if (text.starts_with('+') || text.starts_with('-'))
    return text.find_first_not_of("0123456789.e+-") != std::string_view::npos;
  return text.find_first_of("\"=@ ") == 0 || text.starts_with("\xef\xbb\xbf");
}

/// `separator` is escaped too.
std::string escaped(std::string_view text, char separator = '\t') {
  if (text.empty()) return std::string{empty_mark};
  const bool keeps_high_bytes = is_utf8(text) && !text.starts_with("\xef\xbb\xbf");
  constexpr std::string_view with_letters = "\\\t\n\r";
  std::string cell;
  cell.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const bool is_plain = byte > 0x7f ? keeps_high_bytes : absl::ascii_isprint(byte);
    if (is_plain && byte != '\\' && text[at] != separator && (at > 0 || !has_telling_start(text)) &&
        (byte != ' ' || at + 1 < text.size())) {
      cell += text[at];
    } else if (const std::size_t letter = with_letters.find(text[at]); letter < 4) {
      (cell += '\\') += std::string_view{"\\tnr"}[letter];
    } else {
      cell += fmt::format("\\x{:02x}", byte);
    }
  }
  return cell;
}

/// Any other backslash stays, as in JSON that was typed by hand.
std::string unescaped(std::string_view cell) {
  if (cell == empty_mark) return {};
  std::string text;
  for (std::size_t at = cell.find('\\'); at < cell.size() - 1 && !cell.empty();
       at = cell.find('\\')) {
    text += cell.substr(0, at);
    cell.remove_prefix(at + 1);
    const std::string_view digits = cell.substr(1, 2);
    unsigned char byte = 0;
    if (const std::size_t letter = std::string_view{"\\tnr"}.find(cell.front()); letter < 4) {
      text += std::string_view{"\\\t\n\r"}[letter];
      cell.remove_prefix(1);
    } else if (cell.front() == 'x' &&
               std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.begin() + 2) {
      text += static_cast<char>(byte);
      cell.remove_prefix(3);
    } else {
      text += '\\';
    }
  }
  return text += cell;
}

/// Empty if the bytes have no readable form that would give them back.
std::optional<std::string> readable_form(const Codec& codec, std::string_view bytes,
                                         const SerdeContext& context) {
  if (codec.traits().is_verbatim) return std::string{bytes};
  std::optional<std::string> text;
  try {
    text = codec.to_text(bytes, context);
    const TrialEncoding trial;
    const std::string again = codec.from_text(*text, context);
    // A value may come back in a newer form, unless it is a mere number. A key is found by its
    // bytes.
    const bool may_differ =
        !context.is_key && std::max(bytes.size(), again.size()) > sizeof(double);
    if (again == bytes || (may_differ && codec.to_text(again, context) == text)) return text;
  } catch (const TrialEncoding::NewSchema&) {
    if (!context.is_key) return text;
  } catch (...) {
    if (is_no_records_fault(std::current_exception())) throw;
  }
  return std::nullopt;
}

std::string cell_of(const Codec& codec, std::string_view bytes, const SerdeContext& context,
                    char separator = '\t') {
  const auto text = readable_form(codec, bytes, context);
  return text ? escaped(*text, separator) : std::string{bytes_mark} + escaped(bytes, separator);
}

std::string bytes_in_cell(const Codec& codec, std::string_view cell, const SerdeContext& context) {
  const bool is_raw = cell.starts_with(bytes_mark);
  std::string bytes = unescaped(cell.substr(is_raw ? bytes_mark.size() : 0));
  if (codec.traits().is_verbatim) return bytes;
  if (!is_raw) bytes = codec.from_text(bytes, context);
  const ValueBox decoded{codec};
  codec.decode(bytes, decoded.get(), context);
  if (is_raw || !context.is_key) return bytes;
  // However a key was typed, it must have the bytes that a processor would look for.
  std::string scratch;
  return std::string{codec.encode(decoded.get(), scratch, context).value_or("")};
}

/// Those could be a date, seconds or microseconds.
bool is_surely_millis(std::int64_t number) {
  return number < 10'000'000 || (number >= 100'000'000'000 && number < 10'000'000'000'000);
}

Timestamp time_in_cell(std::string_view cell) {
  const bool has_unit = cell.ends_with("ms");
  const auto number = parse_number<std::int64_t>(cell.substr(0, cell.size() - (has_unit ? 2 : 0)));
  if (number && !has_unit && !is_surely_millis(*number)) {
    throw SerdeError{fmt::format(
        "the time {0} may not be in milliseconds. If it is, write {0}ms, and otherwise ISO 8601",
        *number)};
  }
  const Timestamp time = number ? timestamp(*number) : parse_date(cell, Duration{0});
  if (time < Timestamp{}) throw SerdeError{"a store cannot hold a time before 1970"};
  return time;
}

std::string cell_of(Timestamp time) {
  return fmt::format("{}{}", millis(time), is_surely_millis(millis(time)) ? "" : "ms");
}

Header header_in_cell(std::string_view cell) {
  const std::size_t equals = cell.find('=');
  if (equals == std::string_view::npos) return {unescaped(cell), std::nullopt};
  return {unescaped(cell.substr(0, equals)), unescaped(cell.substr(equals + 1))};
}

std::int32_t partition_in_cell(std::string_view cell) {
  if (cell == "all") return Entry::all_partitions;
  const auto number = parse_number<std::int32_t>(cell).value_or(-1);
  if (number < 0) throw SerdeError{"a partition is a number or 'all', and not " + concealed(cell)};
  return number;
}

}  // namespace

std::string cell_for_literal(const std::string& text) {
  if (text == null_mark || text == empty_mark) return text;
  return absl::StrReplaceAll(text, {{"\\", "\\\\"}});
}

const Codec* EntryLines::value_codec() const {
  return (store_.kind == StoreKind::timer ? store_.timer_value : store_.codecs.value).get();
}

std::string EntryLines::print(const Entry& entry) const {
  std::string line = cell_of(*store_.codecs.key, entry.key, {topic_, true});
  if (store_.subkey) (line += '@') += cell_of(*store_.subkey, entry.subkey, {topic_, true}, '@');
  if (store_.kind == StoreKind::timer) (line += '@') += cell_of(entry.window.start);
  if (store_.has_windows()) line += WindowSuffix::print(entry.window);
  line += '\t';
  Headers headers;
  if (entry.value) {
    const bool has_headers = store_.keeps_headers();
    const std::string_view bytes =
        has_headers ? split_headers(*entry.value, headers) : *entry.value;
    // A serde may take out the header that names its schema.
    Headers shown = headers;
    line += value_codec() != nullptr
                ? cell_of(*value_codec(), bytes, {topic_, false, has_headers ? &shown : nullptr})
                : escaped("");
  }
  (line += '\t') += cell_of(entry.time.value_or(Timestamp{}));
  if (entry.partition) {
    ((line += '\t') += partition_label) +=
        entry.partition == Entry::all_partitions ? "all" : std::to_string(*entry.partition);
  }
  for (const auto& [name, value] : headers) {
    ((line += '\t') += header_label) += escaped(name, '=');
    if (value) (line += '=') += escaped(*value);
  }
  return line += '\n';
}

void EntryLines::parse_key(std::string_view text, Entry& entry) const {
  if (store_.has_windows()) {
    entry.window = WindowSuffix::parse(text);
    if (entry.window.start < Timestamp{}) throw SerdeError{"the window starts before 1970"};
    if (store_.kind == StoreKind::window &&
        entry.window.end != saturating_add(entry.window.start, store_.windows.size))
      throw SerdeError{"the store's windows last " + format_duration(store_.windows.size)};
  } else if (store_.subkey || store_.kind == StoreKind::timer) {
    const std::size_t at = text.rfind('@');
    if (at == std::string_view::npos) {
      throw SerdeError{
          fmt::format("the key does not end in @{}", store_.kind == StoreKind::timer ? "TIME"
                                                     : store_.kind == StoreKind::map ? "SUBKEY"
                                                                                     : "POSITION")};
    }
    const std::string_view suffix = text.substr(at + 1);
    text = text.substr(0, at);
    if (store_.subkey) entry.subkey = bytes_in_cell(*store_.subkey, suffix, {topic_, true});
    if (!store_.subkey) entry.window.start = entry.window.end = time_in_cell(suffix);
    if (entry.window.start >= Timers::never) throw SerdeError{"no timer can be so late"};
    if (store_.kind == StoreKind::list) {
      const auto position = Serde{serde::ordered<std::int64_t>()}.from_bytes(entry.subkey);
      if (position < 0 || position > INT64_MAX / 2) throw SerdeError{"no list has that position"};
    }
  }
  entry.key = bytes_in_cell(*store_.codecs.key, text, {topic_, true});
}

Entry EntryLines::parse(const Cells& cells) const {
  const auto cell = [&](std::size_t index) -> NullableBytes {
    if (index >= cells.size() || cells[index] == null_mark) return std::nullopt;
    return cells[index];
  };
  Entry entry;
  const auto key = cell(0);
  if (!key) throw SerdeError{"it has no key"};
  parse_key(*key, entry);
  Headers headers;
  for (std::size_t index = 2; index < cells.size(); ++index) {
    const std::string_view text = cell(index).value_or("");
    if (text.starts_with(partition_label)) {
      entry.partition = partition_in_cell(text.substr(partition_label.size()));
    } else if (text.starts_with(header_label) && store_.keeps_headers()) {
      headers.push_back(header_in_cell(text.substr(header_label.size())));
    } else if (index == 2 && cell(index)) {
      entry.time = time_in_cell(text);
    } else if (!text.empty()) {
      throw SerdeError{
          fmt::format("column {} comes after the key, the value and the time", index + 1)};
    }
  }
  const auto value = cell(1);
  if (!value) return entry;
  if (value_codec() == nullptr) {
    entry.value = "";
  } else if (store_.keeps_headers()) {
    Headers own = headers;
    const std::string bytes = bytes_in_cell(*value_codec(), *value, {topic_, false, &own});
    entry.value = join_headers(headers.empty() ? own : headers, bytes);
  } else {
    entry.value = bytes_in_cell(*value_codec(), *value, {topic_});
  }
  return entry;
}

}  // namespace weir::detail
