#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "avro/plans.hpp"
#include "base/text.hpp"

namespace weir {
namespace detail::avro {
namespace {

bool is_same(const Type& writer, const Type& reader) {
  if (writer.kind != reader.kind || writer.size != reader.size) return false;
  return !writer.is_named() || reader.answers_to(writer.name);
}

bool is_promotion(Kind from, Kind to) {
  const auto is_text = [](Kind kind) { return kind == Kind::bytes || kind == Kind::string; };
  return (from >= Kind::int32 && from < to && to <= Kind::float64) ||
         (is_text(from) && is_text(to));
}

class Decoder {
 public:
  Decoder(std::string_view bytes, Resolution how) : rest_{bytes}, how_{how} {}

  Value read_all(const Type& writer, const Type& reader) {
    Value value = read(writer, reader, 0);
    if (!rest_.empty())
      throw SerdeError{fmt::format("{} bytes follow the Avro datum", rest_.size())};
    return value;
  }

  bool follow(const Plan& plan, void* owner) {
    for (const Step& step : plan.steps) {
      if (step.direct != Direct::none) {
        visit_member(step, static_cast<char*>(owner),
                     [&](auto& member) { read_direct(step, member); });
      } else if (step.wanted == nullptr) {
        skip(*step.written, 1);
      } else if (const Value field = read(*step.written, *step.wanted, 1); step.member != nullptr) {
        step.member->read(&field, owner, how_.is_stored);
      }
    }
    for (const auto& [member, fallback] : plan.unwritten)
      member->read(fallback, owner, how_.is_stored);
    return rest_.empty();
  }

 private:
  template <class T>
  void read_direct(const Step& step, T& member) {
    if constexpr (is_optional<T>) {
      index_below(2) == step.null_branch ? member.reset()
                                         : read_direct(step, member ? *member : member.emplace());
    } else if constexpr (std::same_as<T, bool>) {
      member = index_below(2, static_cast<unsigned char>(take(1)[0])) == 1;
    } else if constexpr (std::integral<T>) {
      member = json::narrow<T>(varint());
    } else if constexpr (std::same_as<T, double>) {
      member = std::bit_cast<double>(little_endian<std::uint64_t>());
    } else {
      member.clear();
      member.append(text());
    }
  }

  Value read(const Type& writer, const Type& reader, int depth) {
    if (writer.kind == Kind::choice) {
      return read(*writer.parts[index_below(writer.parts.size())], reader, depth);
    }
    if (reader.kind == Kind::choice) return read_branch(writer, reader, depth);
    check_depth(depth);
    count_value();
    if (!is_same(writer, reader) && !is_promotion(writer.kind, reader.kind)) refuse(writer, reader);
    if (writer.unit != TimeUnit{0} && reader.kind <= Kind::int64) return read_time(writer, reader);
    const bool keeps_meaning = writer.logical != Logical::none && writer.kind == reader.kind &&
                               (reader.logical != Logical::none || how_.keeps_logical_types);
    return with_meaning(read_plain(writer, reader, depth), keeps_meaning ? writer : reader);
  }

  Value read_time(const Type& writer, const Type& reader) {
    Value number = read_integer(writer.kind, reader.kind);
    const bool is_typed = writer.logical != Logical::none;
    if (reader.unit == TimeUnit{0})
      return is_typed && !how_.keeps_logical_types ? number
                                                   : with_meaning(std::move(number), writer);
    if (writer.meaning != reader.meaning)
      throw SerdeError{"an Avro timestamp and a time of day cannot be read as one another"};
    const bool is_wanted_typed = reader.logical != Logical::none;
    // A stored number may count its member's unit, which only the member knows.
    if (is_typed ? is_wanted_typed && writer.kind == reader.kind
                 : how_.is_stored && !is_wanted_typed)
      return with_meaning(std::move(number), writer);
    number.data = convert_time(expect<std::int64_t>(number), writer.unit, reader.unit);
    return with_meaning(std::move(number), reader);
  }

  Value read_branch(const Type& writer, const Type& reader, int depth) {
    const auto rank = [&](const Type* branch) {
      if (is_same(writer, *branch)) return writer.name == branch->name ? 0 : 1;
      return is_promotion(writer.kind, branch->kind) ? 2 : 3;
    };
    const auto best = std::ranges::min_element(reader.parts, {}, rank);
    if (best == reader.parts.end() || rank(*best) == 3) refuse(writer, reader);
    return in_branch(read(writer, **best, depth), reader,
                     static_cast<std::size_t>(best - reader.parts.begin()));
  }

  Value read_plain(const Type& writer, const Type& reader, int depth) {
    switch (writer.kind) {
      case Kind::boolean: return {index_below(2, static_cast<unsigned char>(take(1)[0])) == 1};
      case Kind::int32:
      case Kind::int64: return read_integer(writer.kind, reader.kind);
      case Kind::float32: return {double{std::bit_cast<float>(little_endian<std::uint32_t>())}};
      case Kind::float64: return {std::bit_cast<double>(little_endian<std::uint64_t>())};
      case Kind::bytes:
      case Kind::string:
        return reader.kind == Kind::string ? Value{std::string{text()}} : bytes(length());
      case Kind::fixed: return bytes(writer.size);
      case Kind::enumeration: return {read_symbol(writer, reader)};
      case Kind::record: return {read_record(writer, reader, depth + 1)};
      case Kind::array: {
        Value::Array items;
        read_blocks([&] { items.push_back(read(*writer.parts[0], *reader.parts[0], depth + 1)); });
        return {std::move(items)};
      }
      case Kind::map: {
        Value::Fields entries;
        read_blocks([&] {
          std::string key{text()};
          entries.emplace_back(std::move(key), read(*writer.parts[0], *reader.parts[0], depth + 1));
        });
        return {std::move(entries)};
      }
      default: return {};
    }
  }

  Value read_integer(Kind written, Kind wanted) {
    const std::int64_t number = varint();
    if (written == Kind::int32 && !std::in_range<std::int32_t>(number)) {
      throw SerdeError{
          fmt::format("{} is out of range for an Avro int", concealed(std::to_string(number)))};
    }
    return wanted >= Kind::float32 ? Value{static_cast<double>(number)} : Value{number};
  }

  std::string read_symbol(const Type& writer, const Type& reader) {
    const std::string& symbol = writer.symbols[index_below(writer.symbols.size())];
    if (&writer == &reader || std::ranges::count(reader.symbols, symbol) > 0) return symbol;
    if (reader.fallback_symbol) return *reader.fallback_symbol;
    throw SerdeError{
        fmt::format("{} has no symbol {} and no default", reader.name, concealed(symbol))};
  }

  Value::Fields read_record(const Type& writer, const Type& reader, int depth) {
    // A field has no name until it has been read.
    Value::Fields fields(reader.fields.size());
    for (std::size_t index = 0; const Field& written : writer.fields) {
      const std::size_t place = place_of(written.name, reader, index++);
      if (place == fields.size()) {
        if (how_.refuses_unknown_fields) throw_in_field(written.name, "it has no place there");
        skip(*written.type, depth);
      } else {
        const Field& wanted = reader.fields[place];
        fields[place] = {wanted.name, read(*written.type, *wanted.type, depth)};
      }
    }
    for (std::size_t place = 0; const Field& wanted : reader.fields) {
      auto& field = fields[place++];
      if (!field.first.empty()) continue;
      if (!wanted.fallback) throw_in_field(wanted.name, "it was not written, and has no default");
      count_value();
      field = {wanted.name, *wanted.fallback};
    }
    return fields;
  }

  /// Gives no meaning to the bytes, so nothing in a field that is not read can be wrong.
  void skip(const Type& type, int depth) {
    check_depth(depth);
    const std::size_t before = rest_.size();
    switch (type.kind) {
      case Kind::null: break;
      case Kind::boolean: take(1); break;
      case Kind::float32: take(4); break;
      case Kind::float64: take(8); break;
      case Kind::fixed: take(type.size); break;
      case Kind::bytes:
      case Kind::string: take(length()); break;
      case Kind::choice: skip(*type.parts[index_below(type.parts.size())], depth); break;
      case Kind::record:
        for (const Field& field : type.fields) skip(*field.type, depth + 1);
        break;
      case Kind::array:
      case Kind::map:
        read_blocks([&] {
          if (type.kind == Kind::map) take(length());
          skip(*type.parts[0], depth + 1);
        });
        break;
      default: varint();
    }
    // The datum's own size bounds all others.
    if (rest_.size() == before) count_value();
  }

  static void check_depth(int depth) {
    if (depth <= deepest_nesting) return;
    throw SerdeError{fmt::format("the Avro datum nests deeper than {} levels", deepest_nesting)};
  }

  void read_blocks(const auto& read_item) {
    while (const std::int64_t count = varint()) {
      const std::int64_t most = std::max(most_values, std::ssize(rest_));
      if (count > most || count < -most) refuse_size();
      // A negative count is followed by the block's size in bytes.
      if (count < 0) length();
      for (std::int64_t left = std::abs(count); left > 0; --left) read_item();
    }
  }

  void count_value() {
    if (++values_ > most_values) refuse_size();
  }
  [[noreturn]] static void refuse_size() {
    throw SerdeError{fmt::format("the Avro datum holds more than {} values", most_values)};
  }
  [[noreturn]] static void refuse(const Type& writer, const Type& reader) {
    throw SerdeError{
        fmt::format("an Avro {} cannot be read as {}", writer.label(), reader.label())};
  }

  [[noreturn]] void refuse_cut(std::size_t size) const {
    throw SerdeError{fmt::format(
        "the Avro datum is cut short: {} bytes are needed, and {} are left", size, rest_.size())};
  }

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) refuse_cut(size);
    rest_.remove_prefix(size);
    return {rest_.data() - size, size};
  }

  std::int64_t varint() {
    std::uint64_t zigzag = 0;
    for (unsigned shift = 0;; shift += 7) {
      const auto byte = static_cast<unsigned char>(take(1)[0]);
      if (shift == 63 && byte > 1) throw SerdeError{"an Avro number has more than 64 bits"};
      zigzag |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return static_cast<std::int64_t>((zigzag >> 1U) ^ -(zigzag & 1U));
    }
  }

  std::size_t length() {
    const std::int64_t size = varint();
    if (size < 0) throw SerdeError{fmt::format("an Avro length is {}", size)};
    return static_cast<std::size_t>(size);
  }

  std::size_t index_below(std::size_t limit) { return index_below(limit, length()); }
  static std::size_t index_below(std::size_t limit, std::size_t index) {
    if (index < limit) return index;
    throw SerdeError{fmt::format("the Avro datum makes choice {} of only {}", index, limit)};
  }

  template <class Bits>
  Bits little_endian() {
    std::array<char, sizeof(Bits)> bytes{};
    std::ranges::reverse_copy(take(bytes.size()), bytes.begin());
    return load_big_endian<Bits>(bytes.data());
  }

  std::string_view text() {
    const std::string_view found = take(length());
    if (!is_utf8(found)) throw SerdeError{concealed(found) + " is not UTF-8"};
    return found;
  }

  Value bytes(std::size_t size) {
    weir::avro::Bytes found;
    serde::bytes.decode(take(size), found);
    return {std::move(found)};
  }

  std::string_view rest_;
  Resolution how_;
  std::int64_t values_ = 0;
};

}  // namespace

std::size_t place_of(const std::string& name, const Type& reader, std::size_t likeliest) {
  const auto& fields = reader.fields;
  if (likeliest < fields.size() && fields[likeliest].name == name) return likeliest;
  auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end()) {
    found = std::ranges::find_if(
        fields, [&](const Field& each) { return std::ranges::count(each.aliases, name) > 0; });
  }
  return static_cast<std::size_t>(found - fields.begin());
}

bool decode_by_plan(const Plans* plans, std::string_view bytes, const weir::avro::Schema& writer,
                    const weir::avro::Schema& reader, bool is_stored, void* value) try {
  if (plans == nullptr) return false;
  const Plan& plan = plans->of(writer, reader);
  return plan.can_read &&
         Decoder{bytes, {.keeps_logical_types = plan.keeps_logical_types, .is_stored = is_stored}}
             .follow(plan, value);
} catch (const SerdeError&) {
  return false;
}

Value decode(std::string_view bytes, const Type& writer, const Type& reader, Resolution how) {
  return Decoder{bytes, how}.read_all(writer, reader);
}

}  // namespace detail::avro

avro::Value avro::Schema::decode(std::string_view bytes, const Schema& writer) const {
  return detail::avro::decode(bytes, *writer.inner_->root, *inner_->root);
}

}  // namespace weir
