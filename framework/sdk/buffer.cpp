#include <sys/mman.h>

#include <cstring>
#include <new>

#include <trellis/buffer.hpp>

namespace trellis {

void* allocate_zeroed(std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  const std::size_t alignment = bytes >= huge_page ? huge_page : buffer_alignment;
  const std::size_t size = round_up(bytes + buffer_alignment, alignment);
  void* memory = std::aligned_alloc(alignment, size);
  if (memory == nullptr) {
    throw std::bad_alloc();
  }
  if (alignment == huge_page) {
    // Shuffled rows of a large dataset would otherwise miss the TLB one by one.
    madvise(memory, size, MADV_HUGEPAGE);
    // The pages then read as zeros, and cost nothing until some thread writes to them. But those
    // that an earlier buffer has used are cleared faster than they would be mapped again.
    unsigned char is_mapped = 0;
    mincore(static_cast<char*>(memory) + size - huge_page, 1, &is_mapped);
    if ((is_mapped & 1U) == 0 && madvise(memory, size, MADV_DONTNEED) == 0) {
      return memory;
    }
  }
  std::memset(memory, 0, bytes + buffer_alignment);
  return memory;
}

}  // namespace trellis
