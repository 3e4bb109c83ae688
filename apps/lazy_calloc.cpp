// LMDB asks calloc for 2 MB for each task and uses little of it. tcmalloc would write zeros over it
// all, where other allocators leave the pages to the kernel.

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace {

bool zero_lazily(void* memory, std::size_t bytes) {
  // A whole number of pages, whatever their size.
  constexpr std::size_t unit = 1U << 20U;
  // Pages that tcmalloc takes from a file would come back as they were.
  return bytes >= unit && bytes % unit == 0 &&
         secure_getenv("TCMALLOC_MEMFS_MALLOC_PATH") == nullptr &&
         madvise(memory, bytes, MADV_DONTNEED) == 0;
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved.
extern "C" void* calloc(std::size_t count, std::size_t size) noexcept {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes)) bytes = PTRDIFF_MAX;
  // By its plain name, so that a preloaded allocator is given back only what it gave out.
  void* memory = std::malloc(bytes);
  // Keeps the compiler from turning all this into a call of calloc.
  asm volatile("" : "+r"(memory));
  if (memory != nullptr && !zero_lazily(memory, bytes)) std::memset(memory, 0, bytes);
  return memory;
}
