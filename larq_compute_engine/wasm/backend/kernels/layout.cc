// Ops that move 32-bit values about: floats, or packed signs.
#include <algorithm>
#include <cinttypes>
#include <cstdint>

#include "larq_compute_engine/wasm/backend/kernels/common.h"

namespace compute_engine::wasm {
namespace {

Status CheckIndexCount(const Call& call, size_t input, const char* role, size_t count) {
  LCE_REQUIRE(call.input(input).shape.elements() == count, "%s is %s, but must hold %zu values",
              role, ShapeText(call.input(input).shape).text, count);
  return {};
}

// Copies between `whole` and the parts that lie side by side in it along the axis.
Status CopyParts(const StoredTensor& whole, const std::vector<StoredTensor*>& parts, int axis,
                 bool join) {
  LCE_RETURN_IF_ERROR(ResolveAxis(axis, whole.shape.rank));
  size_t rows = 1;
  for (int before = 0; before < axis; ++before) rows *= whole.shape.dims[before];
  const size_t stride = whole.shape.elements() / rows;
  auto* place = whole.as<uint32_t>();
  for (const StoredTensor* part : parts) {
    const size_t width = part->shape.elements() / rows;
    auto* values = part->as<uint32_t>();
    const xnn_status status =
        join ? xnn_run_copy_nc_x32(width, width, stride, rows, values, place, 0, nullptr)
             : xnn_run_copy_nc_x32(width, stride, width, rows, place, values, 0, nullptr);
    LCE_RETURN_IF_ERROR(XnnStatus(status, "copy"));
    place += width;
  }
  return {};
}

Status PrepareConcatenation(Call& call) {
  Shape& shape = call.output().shape = call.input().shape;
  int axis = call.options.axis;
  LCE_RETURN_IF_ERROR(ResolveAxis(axis, shape.rank));
  for (size_t i = 1; i < call.inputs.size(); ++i) {
    Shape other = call.input(i).shape;
    shape.dims[axis] += other.dims[axis];
    other.dims[axis] = shape.dims[axis];
    LCE_REQUIRE(other == shape, "the inputs %s and %s differ outside axis %d",
                ShapeText(call.input().shape).text, ShapeText(call.input(i).shape).text, axis);
    LCE_RETURN_IF_ERROR(CheckShape(shape, "the output"));
  }
  return {};
}

Status RunConcatenation(Call& call) {
  LCE_RETURN_IF_ERROR(CopyParts(call.output(), call.inputs, call.options.axis, true));
  return ApplyActivation(call);
}

// SPLIT takes (axis, value), and SPLIT_V (value, sizes, axis), where one size may be -1.
template <size_t kValue, size_t kAxis>
Status PrepareSplit(Call& call) {
  const Shape& input = call.input(kValue).shape;
  LCE_RETURN_IF_ERROR(CheckIndexCount(call, kAxis, "the axis", 1));
  int axis = call.Indices(kAxis)[0];
  LCE_RETURN_IF_ERROR(ResolveAxis(axis, input.rank));
  const size_t count = call.outputs.size();
  std::vector<int> sizes(count, input.dims[axis] / static_cast<int>(count));
  if (kValue == 0) {
    LCE_RETURN_IF_ERROR(CheckIndexCount(call, 1, "the list of sizes", count));
    sizes = call.Indices(1);
  }
  const auto free = std::find(sizes.begin(), sizes.end(), -1);
  if (free != sizes.end()) *free = 0;
  int64_t total = 0;
  for (const int size : sizes) {
    LCE_REQUIRE(size >= 0, "a part has size %d", size);
    total += size;
  }
  LCE_REQUIRE(free != sizes.end() ? total <= input.dims[axis] : total == input.dims[axis],
              "%zu parts of total size %" PRId64 " do not make up axis %d of %s", count, total,
              axis, ShapeText(input).text);
  if (free != sizes.end()) *free = input.dims[axis] - static_cast<int>(total);
  for (size_t i = 0; i < count; ++i) {
    call.outputs[i]->shape = input;
    call.outputs[i]->shape.dims[axis] = sizes[i];
  }
  return {};
}

template <size_t kValue, size_t kAxis>
Status RunSplit(Call& call) {
  return CopyParts(call.input(kValue), call.outputs, *call.input(kAxis).as<int>(), false);
}

Status PreparePad(Call& call) {
  Shape& shape = call.output().shape = call.input().shape;
  LCE_REQUIRE(shape.rank > 0, "the input is a scalar");
  LCE_RETURN_IF_ERROR(CheckIndexCount(call, 1, "the list of paddings", 2 * shape.rank));
  if (call.optional(2) != nullptr)
    LCE_RETURN_IF_ERROR(CheckIndexCount(call, 2, "the fill value", 1));
  const std::vector<int> pads = call.Indices(1);
  for (size_t i = 0; i < pads.size(); ++i) {
    LCE_REQUIRE(pads[i] >= 0 && static_cast<size_t>(pads[i]) <= kMaxElements,
                "a padding of axis %zu is %d, but must be from 0 to %zu", i / 2, pads[i],
                kMaxElements);
    shape.dims[i / 2] += pads[i];
  }
  return {};
}

Status RunPad(Call& call) {
  const XnnShape shape(call.input().shape);
  size_t before[XNN_MAX_TENSOR_DIMS] = {}, after[XNN_MAX_TENSOR_DIMS] = {};
  for (size_t axis = 0; axis < shape.rank; ++axis) {
    before[axis] = call.input(1).as<int>()[2 * axis];
    after[axis] = call.input(1).as<int>()[2 * axis + 1];
  }
  const uint32_t fill = call.optional(2) != nullptr ? *call.input(2).as<uint32_t>() : 0;
  return XnnStatus(
      xnn_run_constant_pad_nd_x32(0, shape.rank, shape.dims, before, after, call.input().data,
                                  call.output().data, &fill, nullptr),
      "pad");
}

Status PrepareTranspose(Call& call) {
  const Shape& input = call.input().shape;
  LCE_REQUIRE(input.rank > 0, "the input is a scalar");
  LCE_RETURN_IF_ERROR(CheckIndexCount(call, 1, "the permutation", input.rank));
  Shape& shape = call.output().shape = {};
  bool seen[kMaxRank] = {};
  for (int axis : call.Indices(1)) {
    LCE_RETURN_IF_ERROR(ResolveAxis(axis, input.rank));
    LCE_REQUIRE(!seen[axis], "the permutation has axis %d twice", axis);
    seen[axis] = true;
    shape.dims[shape.rank++] = input.dims[axis];
  }
  return {};
}

Status RunTranspose(Call& call) {
  const XnnShape shape(call.input().shape);
  size_t order[XNN_MAX_TENSOR_DIMS] = {};
  for (size_t i = 0; i < shape.rank; ++i)
    order[i] = (call.input(1).as<int>()[i] + shape.rank) % shape.rank;
  return XnnStatus(xnn_run_transpose_nd_x32(call.input().data, call.output().data, shape.rank,
                                            shape.dims, order, 0, nullptr),
                   "transpose");
}

// The part of the input that a slice takes, and the shape that it is given.
struct Box {
  size_t begin[XNN_MAX_TENSOR_DIMS] = {}, size[XNN_MAX_TENSOR_DIMS] = {};
  Shape shape;

  Status Take(const Shape& input, int axis, int64_t first, int64_t end, bool keep_axis) {
    LCE_REQUIRE(first >= 0 && first < end && end <= input.dims[axis],
                "positions %" PRId64 " to %" PRId64 " are not a part of axis %d of %s", first, end,
                axis, ShapeText(input).text);
    begin[axis] = first;
    size[axis] = end - first;
    if (keep_axis) shape.dims[shape.rank++] = static_cast<int>(size[axis]);
    return {};
  }
};

Status SliceBox(const Call& call, Box& box) {
  const Shape& input = call.input().shape;
  LCE_RETURN_IF_ERROR(CheckIndexCount(call, 1, "the start", input.rank));
  LCE_RETURN_IF_ERROR(CheckIndexCount(call, 2, "the size", input.rank));
  for (int axis = 0; axis < input.rank; ++axis) {
    const int64_t first = call.input(1).as<int>()[axis], size = call.input(2).as<int>()[axis];
    LCE_RETURN_IF_ERROR(
        box.Take(input, axis, first, size == -1 ? input.dims[axis] : first + size, true));
  }
  return {};
}

// Python's slices, with steps of one. Axes that the lists leave out are taken whole.
Status StridedSliceBox(const Call& call, Box& box) {
  const OpOptions& options = call.options;
  const Shape& input = call.input().shape;
  const int given = std::min(static_cast<int>(call.input(1).shape.elements()), input.rank);
  LCE_RETURN_IF_ERROR(CheckIndexCount(call, 1, "the start", given));
  LCE_RETURN_IF_ERROR(CheckIndexCount(call, 2, "the end", given));
  LCE_RETURN_IF_ERROR(CheckIndexCount(call, 3, "the list of strides", given));
  LCE_REQUIRE((options.ellipsis_mask | options.new_axis_mask | options.end_is_offset) == 0,
              "ellipsis_mask is %d, new_axis_mask %d and offset %d, but only 0 is supported",
              options.ellipsis_mask, options.new_axis_mask, options.end_is_offset);
  for (int axis = 0; axis < input.rank; ++axis) {
    const int64_t size = input.dims[axis];
    int64_t first = 0, end = size;
    const auto has = [&](int mask) { return axis < given && (mask >> axis & 1) != 0; };
    const auto position = [&](size_t list) {
      const int64_t index = call.input(list).as<int>()[axis];
      return index < 0 ? index + size : index;
    };
    if (has(options.shrink_axis_mask)) {
      first = has(options.begin_mask) ? 0 : position(1);
      end = first + 1;
    } else if (axis < given) {
      const int stride = call.input(3).as<int>()[axis];
      LCE_REQUIRE(stride == 1, "the stride of axis %d is %d, but only 1 is supported", axis,
                  stride);
      if (!has(options.begin_mask)) first = std::max<int64_t>(position(1), 0);
      if (!has(options.end_mask)) end = std::min(position(2), size);
    }
    LCE_RETURN_IF_ERROR(box.Take(input, axis, first, end, !has(options.shrink_axis_mask)));
  }
  return {};
}

template <Status (*kFind)(const Call&, Box&)>
Status PrepareSlice(Call& call) {
  LCE_REQUIRE(call.input().shape.rank > 0, "the input is a scalar");
  Box box;
  LCE_RETURN_IF_ERROR(kFind(call, box));
  call.output().shape = box.shape;
  return {};
}

template <Status (*kFind)(const Call&, Box&)>
Status RunSlice(Call& call) {
  Box box;
  LCE_RETURN_IF_ERROR(kFind(call, box));
  const XnnShape shape(call.input().shape);
  return XnnStatus(xnn_run_slice_nd_x32(shape.rank, shape.dims, box.begin, box.size,
                                        call.input().data, call.output().data, 0, nullptr),
                   "slice");
}

}  // namespace

void AddLayoutKernels(std::vector<OpKernel>& registry) {
  registry.insert(registry.end(),
                  {
                      {"CONCATENATION", {1, kMany, kWords}, PrepareConcatenation, RunConcatenation},
                      {"PAD", {2, 2, kWords, 0b10}, PreparePad, RunPad},
                      {"PADV2", {2, 3, kWords, 0b10}, PreparePad, RunPad},
                      {"SLICE", {3, 3, kWords, 0b110}, PrepareSlice<SliceBox>, RunSlice<SliceBox>},
                      {"SPLIT", {2, 2, kWords, 0b1, kMany}, PrepareSplit<1, 0>, RunSplit<1, 0>},
                      {"SPLIT_V", {3, 3, kWords, 0b110, kMany}, PrepareSplit<0, 2>, RunSplit<0, 2>},
                      {"STRIDED_SLICE",
                       {4, 4, kWords, 0b1110},
                       PrepareSlice<StridedSliceBox>,
                       RunSlice<StridedSliceBox>},
                      {"TRANSPOSE", {2, 2, kWords, 0b10}, PrepareTranspose, RunTranspose},
                  });
}

}  // namespace compute_engine::wasm
