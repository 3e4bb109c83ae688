#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <bit>
#include <cstddef>

namespace weir::detail::json {

inline constexpr std::size_t block_size = 16;

/// Whether a string holds this byte as it is, and it is ASCII.
constexpr bool is_plain(char byte) {
  return static_cast<signed char>(byte) >= ' ' && byte != '"' && byte != '\\';
}

/// How many bytes at the start of a block are plain. Most of a document is strings.
inline std::size_t plain_bytes_in(const char* block) {
#ifdef __SSE2__
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block));
  const __m128i marks = _mm_or_si128(_mm_cmplt_epi8(bytes, _mm_set1_epi8(' ')),
                                     _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                                  _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'))));
  return static_cast<std::size_t>(
      std::countr_zero(static_cast<unsigned>(_mm_movemask_epi8(marks)) | (1U << block_size)));
#else
  std::size_t count = 0;
  while (count < block_size && is_plain(block[count])) ++count;
  return count;
#endif
}

}  // namespace weir::detail::json
