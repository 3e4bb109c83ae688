#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "avro/plans.hpp"
#include "base/clock.hpp"
#include "base/text.hpp"

namespace weir {
namespace detail::avro {
namespace {

using weir::avro::Bytes;

template <class T>
const T* held(const Value& value) {
  return std::get_if<T>(&value.data);
}

/// A logical type's unit counts for more than one that a member states, as it does in reading.
std::optional<std::int64_t> in_unit_of(const Type& type, std::int64_t number, const Hints& time) {
  const bool is_stored = time.meaning == Meaning::none;
  if (time.unit == TimeUnit{0} || type.unit == TimeUnit{0} ||
      (is_stored && type.logical == Logical::none))
    return number;
  if (!is_stored && time.meaning != type.meaning) return std::nullopt;
  return convert_time(time.count.value_or(number), time.unit, type.unit);
}

template <SysTime Time>
std::optional<std::int64_t> in_unit_of(const Type& type, Time time, const Hints& finer) {
  const TimeUnit own = typename Time::duration{1};
  constexpr std::chrono::days day{1};
  if (type.meaning != Meaning::instant || (own == day) != (type.unit == day)) return std::nullopt;
  return finer.count ? convert_time(*finer.count, finer.unit, type.unit)
                     : convert_time(time.time_since_epoch().count(), own, type.unit);
}

std::optional<std::int64_t> integer_for(const Value& value, const Type& type) {
  auto number = std::visit(
      [&]<class T>(const T& data) -> std::optional<std::int64_t> {
        if constexpr (SysTime<T> || std::same_as<T, std::int64_t>)
          return in_unit_of(type, data, value.hints);
        return std::nullopt;
      },
      value.data);
  if (type.kind == Kind::int32 && !std::in_range<std::int32_t>(number.value_or(0))) number.reset();
  return number;
}

bool has_fields_of(const Value& value, const Type& type) {
  return held<Value::Fields>(value) != nullptr &&
         std::ranges::all_of(type.fields, [&](const Field& each) {
           return each.fallback || value.find(each.name) != nullptr;
         });
}

/// Looks only at the value's top.
bool fits(const Value& value, const Type& type) {
  if (held<Uuid>(value) != nullptr) return type.logical == Logical::uuid;
  if (held<Decimal>(value) != nullptr)
    return type.logical == Logical::decimal || type.meaning == Meaning::big_decimal;
  const auto* text = held<std::string>(value);
  const auto* bytes = held<Bytes>(value);
  switch (type.kind) {
    case Kind::null: return held<std::nullptr_t>(value) != nullptr;
    case Kind::boolean: return held<bool>(value) != nullptr;
    case Kind::int32:
    case Kind::int64: return integer_for(value, type).has_value();
    case Kind::float32:
    case Kind::float64:
      return held<double>(value) != nullptr || held<std::int64_t>(value) != nullptr;
    case Kind::bytes: return bytes != nullptr;
    case Kind::fixed: return bytes != nullptr && bytes->size() == type.size;
    case Kind::string: return text != nullptr && is_utf8(*text);
    case Kind::enumeration: return text != nullptr && std::ranges::count(type.symbols, *text) > 0;
    case Kind::record: return has_fields_of(value, type);
    case Kind::array: return held<Value::Array>(value) != nullptr;
    case Kind::map: return held<Value::Fields>(value) != nullptr;
    default: return false;
  }
}

class Encoder {
 public:
  explicit Encoder(std::string& out) : out_{out} {}

  [[nodiscard]] bool has_written_all() const { return has_written_all_; }

  void write(const Value& value, const Type& type, int depth) {
    if (type.kind == Kind::choice) return write_branch(value, type, depth);
    if (depth > deepest_nesting || ++values_ > most_values) {
      throw SerdeError{fmt::format("an Avro datum may nest {} deep and hold {} values",
                                   deepest_nesting, most_values)};
    }
    if (type.kind == Kind::record && held<Value::Fields>(value) != nullptr) {
      return write_record(value, type, depth + 1);
    }
    const bool is_decimal_text =
        type.logical == Logical::decimal && held<std::string>(value) != nullptr;
    if (!fits(value, type) && !is_decimal_text) refuse(value, type);
    switch (type.kind) {
      case Kind::null: break;
      case Kind::boolean: out_ += *held<bool>(value) ? '\1' : '\0'; break;
      case Kind::int32:
      case Kind::int64: return varint(integer_for(value, type).value_or(0));
      case Kind::float32: return little_endian(std::bit_cast<std::uint32_t>(real<float>(value)));
      case Kind::float64: return little_endian(std::bit_cast<std::uint64_t>(real<double>(value)));
      case Kind::enumeration:
        return varint(std::ranges::find(type.symbols, *held<std::string>(value)) -
                      type.symbols.begin());
      case Kind::array:
        return write_block(*held<Value::Array>(value),
                           [&](const Value& item) { write(item, *type.parts[0], depth + 1); });
      case Kind::map:
        return write_block(*held<Value::Fields>(value), [&](const auto& entry) {
          write({entry.first}, Type{Kind::string}, depth);
          write(entry.second, *type.parts[0], depth + 1);
        });
      default: return write_bytes(value, type);
    }
  }

  void follow(const Plan& plan, const void* owner, bool is_stored) {
    for (const Step& step : plan.steps) {
      if (step.direct != Direct::none) {
        visit_member(step, static_cast<const char*>(owner),
                     [&](const auto& member) { write_direct(step, member); });
      } else {
        write(step.member != nullptr ? step.member->write(owner, is_stored) : *step.fallback,
              *step.written, 1);
      }
    }
  }

 private:
  template <class T>
  void write_direct(const Step& step, const T& member) {
    if constexpr (is_optional<T>) {
      varint(member.has_value() == (step.null_branch == 0) ? 1 : 0);
      if (member) write_direct(step, *member);
    } else if constexpr (std::same_as<T, bool>) {
      out_ += member ? '\1' : '\0';
    } else if constexpr (std::integral<T>) {
      varint(member);
    } else if constexpr (std::same_as<T, double>) {
      little_endian(std::bit_cast<std::uint64_t>(member));
    } else {
      if (!is_utf8(member)) refuse({member}, *step.written);
      varint(std::ssize(member));
      out_ += member;
    }
  }

  void write_branch(const Value& value, const Type& type, int depth) {
    const auto takes = [&](const Type* branch) { return fits(value, *branch); };
    std::size_t chosen = value.branch.value_or(type.parts.size());
    const std::size_t alternatives = value.hints.alternatives;
    if (alternatives > 0 && alternatives < type.parts.size() && has_null_before(type, chosen + 1))
      ++chosen;
    // The value may have come from another union.
    const bool is_chosen = chosen < type.parts.size() && takes(type.parts[chosen]);
    const auto branch = is_chosen ? type.parts.begin() + static_cast<std::ptrdiff_t>(chosen)
                                  : std::ranges::find_if(type.parts, takes);
    if (branch == type.parts.end()) refuse(value, type);
    varint(branch - type.parts.begin());
    write(value, **branch, depth);
  }

  void write_record(const Value& value, const Type& type, int depth) {
    std::size_t found = 0;
    for (const Field& field : type.fields) {
      const Value* given = value.find(field.name);
      if (given != nullptr) ++found;
      try {
        if (given == nullptr && !field.fallback) throw SerdeError{"it is missing"};
        write(given != nullptr ? *given : *field.fallback, *field.type, depth);
      } catch (const SerdeError& error) {
        throw_in_field(field.name, error.what());
      }
    }
    if (found < held<Value::Fields>(value)->size()) has_written_all_ = false;
  }

  void write_block(const auto& items, const auto& write_item) {
    if (!items.empty()) varint(std::ssize(items));
    for (const auto& item : items) write_item(item);
    varint(0);
  }

  void write_bytes(const Value& value, const Type& type) {
    std::string made;
    if (const auto* bytes = held<Bytes>(value)) serde::bytes.encode(*bytes, made);
    if (type.logical == Logical::decimal && held<Bytes>(value) == nullptr)
      made = decimal_bytes(text_in(value), type);
    if (const auto* decimal = held<Decimal>(value);
        decimal != nullptr && type.meaning == Meaning::big_decimal)
      made = big_decimal_bytes(decimal->text);
    if (const auto* uuid = held<Uuid>(value)) {
      type.kind == Kind::fixed ? void(made.assign(uuid->bytes.begin(), uuid->bytes.end()))
                               : serde::uuid.encode(*uuid, made);
    }
    const std::string& bytes = held<std::string>(value) != nullptr && type.kind == Kind::string
                                   ? *held<std::string>(value)
                                   : made;
    if (type.kind != Kind::fixed) varint(std::ssize(bytes));
    out_ += bytes;
  }

  template <class Real>
  static Real real(const Value& value) {
    Real number = 0;
    from_value(value, number);
    return number;
  }

  void varint(std::int64_t number) { append_zigzag(number, out_); }

  void little_endian(std::unsigned_integral auto bits) {
    append_big_endian(bits, out_);
    std::reverse(out_.end() - sizeof bits, out_.end());
  }

  [[noreturn]] static void refuse(const Value& value, const Type& type) {
    throw SerdeError{
        fmt::format("{} does not fit the Avro {}", concealed(print(value)), type.label())};
  }

  std::string& out_;
  std::int64_t values_ = 0;
  bool has_written_all_ = true;
};

}  // namespace

bool encode_whole(const weir::avro::Schema& schema, const Value& value, std::string& out) {
  Encoder encoder{out};
  encoder.write(value, *Access::inner(schema)->root, 0);
  return encoder.has_written_all();
}

bool encode_by_plan(const Plans* plans, const weir::avro::Schema& schema, const void* value,
                    bool is_stored, std::string& out) {
  if (plans == nullptr || !plans->of(schema, schema).can_write) return false;
  const std::size_t start = out.size();
  Encoder encoder{out};
  const auto take_back = [&] {
    out.resize(start);
    return false;
  };
  try {
    encoder.follow(plans->of(schema, schema), value, is_stored);
  } catch (const SerdeError&) {
    return take_back();
  }
  return encoder.has_written_all() || take_back();
}

void check_kept(const Value& written, const Value& read) {
  if (print(written) == print(read)) return;
  if (const auto* fields = held<Value::Fields>(written)) {
    for (const auto& [name, field] : *fields) {
      const Value* kept = read.find(name);
      if (kept != nullptr && print(*kept) == print(field)) continue;
      throw SerdeError{fmt::format(
          "the Avro schema cannot hold all of the member '{}', which would be lost. Add it to the "
          "schema",
          name)};
    }
  }
  throw SerdeError{"the Avro schema lacks a member, which would be lost. Add it to the schema"};
}

}  // namespace detail::avro

void avro::Schema::encode(const Value& value, std::string& out) const {
  detail::avro::encode_whole(*this, value, out);
}

}  // namespace weir
