// LMDB asks calloc for 2 MB for each task and uses little of it. tcmalloc would write zeros over it
// all, where other allocators leave the pages to the kernel.

#include <gperftools/tcmalloc.h>
#include <sys/mman.h>

#include <cstddef>

extern "C" void* calloc(std::size_t count, std::size_t size) noexcept {
  // A whole number of pages, whatever their size.
  constexpr std::size_t unit = 1U << 20U;
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes < unit || bytes % unit != 0) {
    return tc_calloc(count, size);
  }
  void* pages = tc_malloc(bytes);
  if (pages == nullptr || madvise(pages, bytes, MADV_DONTNEED) == 0) return pages;
  tc_free(pages);
  return tc_calloc(count, size);
}
