// The libraries either convert every value, and so refuse a record over a field that nobody reads,
// or pass over malformed ones unchecked. simdjson's DOM also takes two thirds longer than this.

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "serde/json_text.hpp"
#include "weir/json.hpp"

namespace weir::detail::json {
namespace {

constexpr int deepest_nesting = 128;
constexpr std::size_t stretch = 64;

/// One walk over a text that ends in a zero, which no step goes past, so none need ask where the
/// text ends. All is inlined into `run`, so that the members live in registers.
class Walk {
 public:
  Walk(std::string_view text, std::vector<Token>& tokens)
      : text_{text},
        at_{text.data()},
        tokens_{tokens},
        next_{tokens.data()},
        room_{next_ + tokens.size()} {}

  [[gnu::always_inline]] void run() {
    for (;;) {
      if (room_ - next_ < 2) [[unlikely]]
        grow();
      if (open_ != nullptr && open_->kind == Kind::object) name();
      if (!value()) continue;
      for (skip_blanks(); open_ != nullptr && *at_ != ','; skip_blanks()) end_container();
      if (open_ == nullptr) break;
      ++at_;
    }
    if (at_ != text_.data() + text_.size()) refuse(text_, "nothing more", at_);
  }

 private:
  [[noreturn]] static void refuse(std::string_view text, std::string_view expected,
                                  const char* at) {
    throw SerdeError{fmt::format("{} is not valid JSON: expected {} at byte {}", concealed(text),
                                 expected, at - text.data())};
  }
  [[noreturn]] static void refuse_nesting() {
    throw SerdeError{fmt::format("the JSON nests deeper than {} levels", deepest_nesting)};
  }

  [[gnu::always_inline]] void grow() {
    const std::ptrdiff_t used = next_ - tokens_.data();
    const std::ptrdiff_t place = open_ != nullptr ? open_ - tokens_.data() : -1;
    tokens_.resize((2 * tokens_.size()) + 64);
    next_ = tokens_.data() + used;
    room_ = tokens_.data() + tokens_.size();
    open_ = place < 0 ? nullptr : tokens_.data() + place;
  }

  /// False if it has begun a container, whose first item comes next.
  [[gnu::always_inline]] bool value() {
    skip_blanks();
    if (*at_ == '"') {
      string();
    } else if (*at_ <= '9') {
      number();
    } else if (*at_ == '{' || *at_ == '[') {
      begin_container();
      return *at_ == bracket();
    } else if (*at_ == 'n') {
      word("null", Kind::null);
    } else {
      *at_ == 't' ? word("true", Kind::boolean) : word("false", Kind::boolean);
    }
    return true;
  }

  [[nodiscard, gnu::always_inline]] char bracket() const {
    return open_->kind == Kind::object ? '}' : ']';
  }

  /// Until it ends, its `tokens` is the distance to the container around it.
  [[gnu::always_inline]] void begin_container() {
    if (++depth_ > deepest_nesting) refuse_nesting();
    const auto outer = static_cast<std::uint32_t>(open_ != nullptr ? next_ - open_ : 0);
    *next_ = {at_, 0, outer, *at_ == '{' ? Kind::object : Kind::array, false};
    open_ = next_++;
    ++at_;
    skip_blanks();
  }

  [[gnu::always_inline]] void end_container() {
    if (*at_ != bracket()) refuse(text_, "a comma or a bracket", at_);
    open_->size = static_cast<std::uint32_t>(++at_ - open_->start);
    const std::uint32_t outer =
        std::exchange(open_->tokens, static_cast<std::uint32_t>(next_ - open_));
    open_ = outer == 0 ? nullptr : open_ - outer;
    --depth_;
  }

  [[gnu::always_inline]] void skip_blanks() {
    if (*at_ > ' ') [[likely]]
      return;
    while (*at_ == ' ' || *at_ == '\n' || *at_ == '\r' || *at_ == '\t') ++at_;
  }

  [[gnu::always_inline]] void add(Kind kind, const char* start, bool has_escapes = false) {
    *next_++ = {start, static_cast<std::uint32_t>(at_ - start), 1, kind, has_escapes};
  }

  [[gnu::always_inline]] void word(std::string_view text, Kind kind) {
    if (std::memcmp(at_, text.data(), text.size()) != 0) refuse(text_, "a value", at_);
    add(kind, std::exchange(at_, at_ + text.size()));
  }

  [[gnu::always_inline]] void digits(int lead) {
    at_ += lead;
    if (!absl::ascii_isdigit(*at_)) refuse(text_, "a value's digit", at_);
    for (std::size_t count = block_size; count == block_size; at_ += count) count = digits_in(at_);
  }

  [[gnu::always_inline]] void number() {
    const char* start = at_;
    if (*at_ == '-') ++at_;
    *at_ == '0' ? void(++at_) : digits(0);
    const char* whole = at_;
    if (*at_ == '.') digits(1);
    if (*at_ == 'e' || *at_ == 'E') digits(at_[1] == '+' || at_[1] == '-' ? 2 : 1);
    add(at_ == whole ? Kind::integer : Kind::fraction, start);
  }

  /// The next byte that is not plain. Where that lies does not depend on the step before, so the
  /// processor can work on several strings at once.
  [[gnu::always_inline]] const char* next_mark() {
    for (; marks_ == 0; marked_ += stretch) {
#pragma GCC unroll 4
      for (std::size_t place = 0; place < stretch; place += block_size)
        marks_ |= std::uint64_t{marks_in(marked_ + place)} << place;
    }
    return marked_ - stretch + std::countr_zero(std::exchange(marks_, marks_ & (marks_ - 1)));
  }

  [[gnu::always_inline]] void string() {
    const char* start = ++at_;
    do {
      at_ = next_mark();
    } while (at_ < start);
    bool has_escapes = false;
    if (*at_ != '"') [[unlikely]]
      std::tie(at_, has_escapes) = rest_of_string(text_, start, at_);
    add(Kind::string, start, has_escapes);
    ++at_;
  }

  [[gnu::noinline]] static std::pair<const char*, bool> rest_of_string(std::string_view text,
                                                                       const char* start,
                                                                       const char* at) {
    bool has_escapes = false;
    while (*at != '"') {
      if (static_cast<unsigned char>(*at) < ' ') refuse(text, "the string's end", at);
      has_escapes = has_escapes || *at == '\\';
      at = *at == '\\' ? escape(text, at + 1) : at + 1;
    }
    if (!is_utf8({start, at})) refuse(text, "UTF-8", start);
    return {at, has_escapes};
  }

  static const char* escape(std::string_view text, const char* at) {
    if (std::string_view{"\"\\/bfnrt"}.find(*at) != std::string_view::npos) return at + 1;
    if (*at != 'u' || !std::all_of(at + 1, at + 5, absl::ascii_isxdigit))
      refuse(text, "an escape", at);
    return at + 5;
  }

  [[gnu::always_inline]] void name() {
    skip_blanks();
    if (*at_ != '"') refuse(text_, "a name", at_);
    string();
    skip_blanks();
    if (*at_ != ':') refuse(text_, "a colon", at_);
    ++at_;
  }

  std::string_view text_;
  const char* at_;
  std::vector<Token>& tokens_;
  Token* next_;
  Token* room_;
  /// The innermost container that has not ended.
  Token* open_ = nullptr;
  int depth_ = 0;
  /// The end of the stretch whose marks these are.
  const char* marked_ = text_.data();
  std::uint64_t marks_ = 0;
};

}  // namespace

class Parser {
 public:
  const Token& parse(std::string_view text) {
    if (text.size() > INT32_MAX) throw SerdeError{"a JSON document can have at most 2 GB"};
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    if (copy_.size() < text.size() + stretch) copy_.resize(text.size() + stretch);
    copy_[text.copy(copy_.data(), text.size())] = '\0';
    Walk{{copy_.data(), text.size()}, tokens_}.run();
    return tokens_.front();
  }

 private:
  std::string copy_;
  std::vector<Token> tokens_;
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
