#include "larq_compute_engine/core/ops/window.h"

#include <cstdint>

namespace compute_engine {
namespace {

Status FitAxis(Axis& axis, const char* name, int input, int padding) {
  const int64_t extent = (int64_t{axis.filter} - 1) * axis.dilation + 1;
  LCE_REQUIRE(axis.filter >= 1 && axis.dilation >= 1 && extent <= kMaxWindowExtent,
              "the filter's %s is %d with dilation %d, but must span from 1 to %d", name,
              axis.filter, axis.dilation, kMaxWindowExtent);
  LCE_REQUIRE(axis.stride >= 1 && axis.stride <= kMaxWindowExtent,
              "the stride in %s is %d, but must be from 1 to %d", name, axis.stride,
              kMaxWindowExtent);
  const int span = static_cast<int>(extent);
  axis.input = input;
  if (padding == kPaddingValid) {
    LCE_REQUIRE(span <= input, "with VALID padding the filter's %s of %d exceeds the input's %d",
                name, span, input);
    axis.output = (input - span) / axis.stride + 1;
    axis.pad_before = 0;
  } else {
    axis.output = (input + axis.stride - 1) / axis.stride;
    axis.pad_before = std::max(0, (axis.output - 1) * axis.stride + span - input) / 2;
  }
  return {};
}

}  // namespace

Status Window::Fit(const Shape& input, int padding) {
  batch = input.dims[0];
  LCE_RETURN_IF_ERROR(FitAxis(y, "height", input.dims[1], padding));
  return FitAxis(x, "width", input.dims[2], padding);
}

}  // namespace compute_engine
