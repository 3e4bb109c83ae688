// The libraries that are fast enough either convert every value, and so refuse a record over a
// field that nobody reads, or pass over malformed ones unchecked.

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "serde/json_text.hpp"
#include "weir/json.hpp"

namespace weir::detail::json {

/// Each step takes the place where it starts, and gives that after what it has read.
class Parser {
 public:
  const Token& parse(std::string_view text) {
    if (text.size() > INT32_MAX) throw SerdeError{"a JSON document can have at most 2 GB"};
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    // No step goes past a zero, so none need ask where the text ends.
    if (copy_.size() < text.size() + block_size) copy_.resize(text.size() + block_size);
    copy_[text.copy(copy_.data(), text.size())] = '\0';
    text_ = {copy_.data(), text.size()};
    count_ = 0;
    const char* end = past_blanks(value(copy_.data(), 0));
    if (end != text_.data() + text_.size()) refuse("nothing more", end);
    return tokens_.front();
  }

 private:
  static constexpr int deepest_nesting = 128;

  static const char* past_blanks(const char* at) {
    if (*at > ' ') return at;
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t') ++at;
    return at;
  }

  [[noreturn]] void refuse(std::string_view expected, const char* at) const {
    throw SerdeError{fmt::format("{} is not valid JSON: expected {} at byte {}", concealed(text_),
                                 expected, at - text_.data())};
  }

  [[gnu::always_inline]] void add(Kind kind, const char* start, const char* end,
                                  bool has_escapes = false) {
    if (count_ == room_) grow();
    tokens_[count_++] = {start, static_cast<std::uint32_t>(end - start), 1, kind, has_escapes};
  }

  [[gnu::noinline]] void grow() { tokens_.resize(room_ = (2 * room_) + 64); }

  [[gnu::always_inline]] const char* value(const char* at, int depth) {
    at = past_blanks(at);
    if (*at == '"') return string(at + 1);
    if (*at <= '9') return number(at);
    if (*at == '{' || *at == '[') return container(at, depth + 1);
    if (*at == 'n') return word(at, "null", Kind::null);
    return *at == 't' ? word(at, "true", Kind::boolean) : word(at, "false", Kind::boolean);
  }

  [[gnu::always_inline]] const char* word(const char* at, std::string_view text, Kind kind) {
    if (std::memcmp(at, text.data(), text.size()) != 0) refuse("a value", at);
    add(kind, at, at + text.size());
    return at + text.size();
  }

  [[gnu::always_inline]] const char* digits(const char* at) const {
    if (!absl::ascii_isdigit(*at)) refuse("a value's digit", at);
    while (absl::ascii_isdigit(*++at)) {
    }
    return at;
  }

  [[gnu::always_inline]] const char* number(const char* start) {
    const char* at = *start == '-' ? start + 1 : start;
    const char* whole = at = *at == '0' ? at + 1 : digits(at);
    if (*at == '.') at = digits(at + 1);
    if (*at == 'e' || *at == 'E') at = digits(at + (at[1] == '+' || at[1] == '-' ? 2 : 1));
    add(at == whole ? Kind::integer : Kind::fraction, start, at);
    return at;
  }

  [[gnu::always_inline]] const char* string(const char* start) {
    const char* at = start;
    for (std::size_t plain = block_size; plain == block_size; at += plain)
      plain = plain_bytes_in(at);
    if (*at != '"') return rest_of_string(start, at);
    add(Kind::string, start, at);
    return at + 1;
  }

  [[gnu::noinline]] const char* rest_of_string(const char* start, const char* at) {
    bool has_escapes = false;
    while (*at != '"') {
      if (static_cast<unsigned char>(*at) < ' ') refuse("the string's end", at);
      has_escapes = has_escapes || *at == '\\';
      at = *at == '\\' ? escape(at + 1) : at + 1;
    }
    if (!is_utf8({start, at})) refuse("UTF-8", start);
    add(Kind::string, start, at, has_escapes);
    return at + 1;
  }

  const char* escape(const char* at) const {
    if (std::string_view{"\"\\/bfnrt"}.find(*at) != std::string_view::npos) return at + 1;
    if (*at != 'u' || !std::all_of(at + 1, at + 5, absl::ascii_isxdigit)) refuse("an escape", at);
    return at + 5;
  }

  const char* container(const char* start, int depth) {
    if (depth > deepest_nesting)
      throw SerdeError{fmt::format("the JSON nests deeper than {} levels", deepest_nesting)};
    const bool is_object = *start == '{';
    const char bracket = is_object ? '}' : ']';
    const std::uint32_t own = count_;
    add(is_object ? Kind::object : Kind::array, start, start);
    const char* at = past_blanks(start + 1);
    for (bool has_more = *at != bracket; has_more; at += has_more ? 1 : 0) {
      at = past_blanks(value(is_object ? name(at) : at, depth));
      has_more = *at == ',';
    }
    if (*at != bracket) refuse("a comma or a bracket", at);
    tokens_[own].size = static_cast<std::uint32_t>(at + 1 - start);
    tokens_[own].tokens = count_ - own;
    return at + 1;
  }

  [[gnu::always_inline]] const char* name(const char* at) {
    at = past_blanks(at);
    if (*at != '"') refuse("a name", at);
    at = past_blanks(string(at + 1));
    if (*at != ':') refuse("a colon", at);
    return at + 1;
  }

  std::string copy_;
  std::string_view text_;
  std::vector<Token> tokens_;
  std::uint32_t count_ = 0;
  std::uint32_t room_ = 0;
};

namespace {

/// Keeps its buffers for the thread's next document.
thread_local std::unique_ptr<Parser> spare_parser;

}  // namespace

Document::Document(std::string_view text)
    : parser_{(spare_parser ? std::move(spare_parser) : std::make_unique<Parser>()).release()},
      root_{&parser_->parse(text)} {}

void Document::PutBack::operator()(Parser* parser) const { spare_parser.reset(parser); }

}  // namespace weir::detail::json

weir::JsonView weir::JsonView::parse(std::string_view text) {
  thread_local detail::json::Parser parser;
  return JsonView{parser.parse(text)};
}
