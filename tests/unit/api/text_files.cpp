#include <doctest/doctest.h>

#include "base/text_decoder.hpp"

namespace weir::detail::test {
namespace {

using namespace std::string_literals;

/// The text, or the error. It must not matter how the bytes arrive.
std::string decoded(std::string_view bytes) {
  const auto in_pieces = [&](std::size_t size) -> std::string {
    TextDecoder decoder;
    std::string text;
    try {
      for (std::size_t at = 0; at < bytes.size(); at += size)
        decoder.decode(bytes.substr(at, size), false, text);
      decoder.decode("", true, text);
    } catch (const std::exception& error) {
      return error.what();
    }
    return text;
  };
  for (const std::size_t size : {1, 2, 3}) CHECK(in_pieces(size) == in_pieces(100));
  return in_pieces(100);
}

TEST_CASE("text is UTF-16 by its mark, and other bytes pass unchanged") {
  CHECK(decoded("\xff\xfez\0\x3d\xd8\x00\xde"s) == "z😀");
  CHECK(decoded("\xfe\xff\0z\xd8\x3d\xde\x00"s) == "z😀");
  CHECK(decoded("\xef\xbb\xbfz") == "z");
  CHECK(decoded("\xff\xfe").empty());
  for (const std::string& bytes :
       {""s, "z"s, "caf\xe9"s, "\xef\xbb"s, "z\0\xe9\0"s, "\0z"s, "\x0e\xfe\xffz"s, "+/v8z"s})
    CHECK(decoded(bytes) == bytes);
  CHECK(decoded("\xff\xfez\0y"s) == "the UTF-16 text ends in the middle of a character");
  CHECK(decoded("\xff\xfe\x3d\xd8z\0"s) == "the UTF-16 text holds half of a surrogate pair");
  CHECK(decoded("\xff\xfe\x00\xde"s) == "the UTF-16 text holds half of a surrogate pair");
}

}  // namespace
}  // namespace weir::detail::test
