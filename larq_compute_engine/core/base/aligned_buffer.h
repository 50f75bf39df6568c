// Zeroed heap memory that starts on a cache line.
#ifndef LARQ_COMPUTE_ENGINE_CORE_BASE_ALIGNED_BUFFER_H_
#define LARQ_COMPUTE_ENGINE_CORE_BASE_ALIGNED_BUFFER_H_

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>

namespace compute_engine {

constexpr size_t kCacheLineBytes = 64;

class AlignedBuffer {
 public:
  AlignedBuffer() = default;
  explicit AlignedBuffer(size_t bytes) : data_(::operator new(bytes, kAlignment)), bytes_(bytes) {
    std::memset(data_.get(), 0, bytes);
  }

  template <typename T = char>
  T* data() const {
    return static_cast<T*>(data_.get());
  }
  size_t bytes() const { return bytes_; }

 private:
  static constexpr std::align_val_t kAlignment{kCacheLineBytes};
  struct Delete {
    void operator()(void* data) const { ::operator delete(data, kAlignment); }
  };

  std::unique_ptr<void, Delete> data_;
  size_t bytes_ = 0;
};

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_BASE_ALIGNED_BUFFER_H_
