// Reads FlatBuffers that cannot be trusted. Every access is checked against the buffer's bounds;
// one that fails gives an empty result and is remembered, so callers need to check only now and
// then.
#ifndef LARQ_COMPUTE_ENGINE_WASM_MODEL_FLATBUFFER_H_
#define LARQ_COMPUTE_ENGINE_WASM_MODEL_FLATBUFFER_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "larq_compute_engine/core/base/option_map.h"
#include "larq_compute_engine/core/base/status.h"

namespace compute_engine::wasm {

// A position in the buffer. Sums of the format's 32-bit offsets cannot overflow it.
using Position = uint64_t;

// An absent table has no fields, so all of them read as their defaults.
struct Table {
  Position start = 0, vtable = 0;
  size_t slots = 0;

  bool present() const { return start != 0; }
};

struct VectorSpan {
  Position start = 0;
  size_t count = 0;
};

class FlatBuffer {
 public:
  explicit FlatBuffer(Bytes bytes) : bytes_(bytes), budget_(kBudgetPerByte * bytes.size) {}

  // The first fault.
  const Status& status() const { return status_; }

  Table Root() { return TableAt(Load<uint32_t>(0)); }
  Table Child(const Table& table, size_t slot);
  std::vector<Table> Children(const Table& table, size_t slot);

  bool Has(const Table& table, size_t slot) { return Field(table, slot) != 0; }

  template <typename T>
  T Scalar(const Table& table, size_t slot, T otherwise = {}) {
    const Position field = Field(table, slot);
    return field == 0 ? otherwise : Load<T>(field);
  }

  template <typename T>
  std::vector<T> Scalars(const Table& table, size_t slot) {
    const VectorSpan span = Vector(table, slot, sizeof(T));
    std::vector<T> values(Spend(span.count) ? span.count : 0);
    for (size_t i = 0; i < values.size(); ++i) values[i] = Load<T>(span.start + i * sizeof(T));
    return values;
  }

  // These point into the buffer.
  Bytes Data(const Table& table, size_t slot);
  Bytes Range(Position start, uint64_t size);
  std::string_view Text(const Table& table, size_t slot);

 private:
  // Tables can share a vector, so a small file could make its reader copy without end.
  static constexpr uint64_t kBudgetPerByte = 4;

  bool Contains(Position start, uint64_t size);
  bool Spend(size_t elements);
  Position Field(const Table& table, size_t slot);
  Table TableAt(Position start);
  VectorSpan Vector(const Table& table, size_t slot, size_t element_bytes);

  template <typename T>
  T Load(Position at) {
    T value = {};
    if (Contains(at, sizeof(T))) std::memcpy(&value, bytes_.data + at, sizeof(T));
    return value;
  }

  Bytes bytes_;
  uint64_t budget_;
  Status status_;
};

}  // namespace compute_engine::wasm

#endif  // LARQ_COMPUTE_ENGINE_WASM_MODEL_FLATBUFFER_H_
