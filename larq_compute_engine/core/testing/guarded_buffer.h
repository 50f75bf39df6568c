// Memory between two pages that fault, so that a kernel which strays crashes its test.
#ifndef LARQ_COMPUTE_ENGINE_CORE_TESTING_GUARDED_BUFFER_H_
#define LARQ_COMPUTE_ENGINE_CORE_TESTING_GUARDED_BUFFER_H_

#include <cstddef>
#include <cstdint>

namespace compute_engine {

// The end of the buffer that touches its guard page. Only a whole number of pages touches both.
enum class Flush : uint8_t { kStart, kEnd };

class GuardedBuffer {
 public:
  // Filled with a pattern that is neither zero nor a plausible result.
  GuardedBuffer(size_t bytes, size_t alignment, Flush flush);
  ~GuardedBuffer();
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;

  template <typename T = char>
  T* data() const {
    return reinterpret_cast<T*>(data_);
  }

 private:
  size_t mapped_bytes_;
  char *mapping_, *data_;
};

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_TESTING_GUARDED_BUFFER_H_
