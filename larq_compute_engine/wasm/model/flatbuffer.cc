#include "larq_compute_engine/wasm/model/flatbuffer.h"

#include <cinttypes>

namespace compute_engine::wasm {

bool FlatBuffer::Contains(Position start, uint64_t size) {
  if (!status_.ok()) return false;
  if (start <= bytes_.size && size <= bytes_.size - start) return true;
  status_ = Status::Error("%" PRIu64 " bytes at offset %" PRIu64 " lie outside the file's %zu",
                          size, start, bytes_.size);
  return false;
}

bool FlatBuffer::Spend(size_t elements) {
  if (elements <= budget_) {
    budget_ -= elements;
    return true;
  }
  if (status_.ok()) status_ = Status::Error("its lists overlap, and hold more than the file can");
  return false;
}

Table FlatBuffer::TableAt(Position start) {
  // A vtable before the buffer wraps around to a position far beyond it.
  const Position vtable = start - static_cast<Position>(int64_t{Load<int32_t>(start)});
  const size_t vtable_bytes = Load<uint16_t>(vtable);
  if (!Contains(vtable, vtable_bytes)) return {};
  return {start, vtable, vtable_bytes < 4 ? 0 : (vtable_bytes - 4) / 2};
}

Position FlatBuffer::Field(const Table& table, size_t slot) {
  if (slot >= table.slots) return 0;
  const uint16_t offset = Load<uint16_t>(table.vtable + 4 + 2 * slot);
  return offset == 0 ? 0 : table.start + offset;
}

Table FlatBuffer::Child(const Table& table, size_t slot) {
  const Position field = Field(table, slot);
  return field == 0 ? Table{} : TableAt(field + Load<uint32_t>(field));
}

VectorSpan FlatBuffer::Vector(const Table& table, size_t slot, size_t element_bytes) {
  const Position field = Field(table, slot);
  if (field == 0) return {};
  const Position length = field + Load<uint32_t>(field);
  const uint32_t count = Load<uint32_t>(length);
  if (!Contains(length + 4, uint64_t{count} * element_bytes)) return {};
  return {length + 4, count};
}

std::vector<Table> FlatBuffer::Children(const Table& table, size_t slot) {
  const VectorSpan span = Vector(table, slot, 4);
  std::vector<Table> tables(Spend(span.count) ? span.count : 0);
  for (size_t i = 0; i < tables.size(); ++i) {
    const Position element = span.start + 4 * i;
    tables[i] = TableAt(element + Load<uint32_t>(element));
  }
  return tables;
}

Bytes FlatBuffer::Range(Position start, uint64_t size) {
  if (!Contains(start, size)) return {};
  return {bytes_.data + start, static_cast<size_t>(size)};
}

Bytes FlatBuffer::Data(const Table& table, size_t slot) {
  const VectorSpan span = Vector(table, slot, 1);
  return Range(span.start, span.count);
}

std::string_view FlatBuffer::Text(const Table& table, size_t slot) {
  const Bytes bytes = Data(table, slot);
  return {reinterpret_cast<const char*>(bytes.data), bytes.size};
}

}  // namespace compute_engine::wasm
