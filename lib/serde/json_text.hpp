#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <bit>
#include <cstddef>
#include <cstdint>

namespace weir::detail::json {

inline constexpr std::size_t block_size = 16;

/// Whether a string holds this byte as it is, and it is ASCII.
constexpr bool is_plain(char byte) {
  return static_cast<signed char>(byte) >= ' ' && byte != '"' && byte != '\\';
}

/// A bit for each byte of a block that is not plain. Most of a document is strings.
inline std::uint32_t marks_in(const char* block) {
#ifdef __SSE2__
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block));
  const __m128i marks = _mm_or_si128(_mm_cmplt_epi8(bytes, _mm_set1_epi8(' ')),
                                     _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                                  _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'))));
  return static_cast<std::uint32_t>(_mm_movemask_epi8(marks));
#else
  std::uint32_t marks = 0;
  for (std::size_t place = 0; place < block_size; ++place)
    marks |= (is_plain(block[place]) ? 0U : 1U) << place;
  return marks;
#endif
}

/// How many bytes at the start of a block are digits.
inline std::size_t digits_in(const char* block) {
#ifdef __SSE2__
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block));
  const __m128i others = _mm_or_si128(_mm_cmplt_epi8(bytes, _mm_set1_epi8('0')),
                                      _mm_cmpgt_epi8(bytes, _mm_set1_epi8('9')));
  return static_cast<std::size_t>(
      std::countr_zero(static_cast<unsigned>(_mm_movemask_epi8(others)) | (1U << block_size)));
#else
  std::size_t count = 0;
  while (count < block_size && block[count] >= '0' && block[count] <= '9') ++count;
  return count;
#endif
}

/// How many bytes at the start of a block are plain.
inline std::size_t plain_bytes_in(const char* block) {
  return static_cast<std::size_t>(std::countr_zero(marks_in(block) | (1U << block_size)));
}

}  // namespace weir::detail::json
