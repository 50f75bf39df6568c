#include "larq_compute_engine/core/testing/guarded_buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <new>

#include "larq_compute_engine/core/base/bits.h"

namespace compute_engine {

GuardedBuffer::GuardedBuffer(size_t bytes, size_t alignment, Flush flush) {
  const size_t page = sysconf(_SC_PAGESIZE), usable = RoundUp(bytes, page);
  mapped_bytes_ = usable + 2 * page;
  void* mapping = mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  mapping_ = static_cast<char*>(mapping);
  // QEMU refuses to protect no bytes.
  if (usable > 0 && mprotect(mapping_ + page, usable, PROT_READ | PROT_WRITE) != 0) {
    throw std::bad_alloc();
  }
  std::memset(mapping_ + page, 0xD7, usable);
  data_ = mapping_ + page + (flush == Flush::kEnd ? usable - RoundUp(bytes, alignment) : 0);
}

GuardedBuffer::~GuardedBuffer() { munmap(mapping_, mapped_bytes_); }

}  // namespace compute_engine
