// The nodes and tensors that a host describes to the core.
#ifndef LARQ_COMPUTE_ENGINE_CORE_GRAPH_GRAPH_H_
#define LARQ_COMPUTE_ENGINE_CORE_GRAPH_GRAPH_H_

#include <cstdint>
#include <limits>
#include <string>
#include <variant>
#include <vector>

#include "larq_compute_engine/core/base/option_map.h"
#include "larq_compute_engine/core/base/tensor.h"
#include "larq_compute_engine/core/ops/bconv.h"
#include "larq_compute_engine/core/ops/bmaxpool.h"
#include "larq_compute_engine/core/ops/packing.h"
#include "larq_compute_engine/core/ops/window.h"

namespace compute_engine {

enum class OpKind : uint8_t {
  // Our custom ops.
  kQuantize,
  kDequantize,
  kBConv2d,
  kBGroupedConv2d,
  kBDepthwiseConv2d,
  kBMaxPool2d,
  kUnpackWeights,
  // The float builtins that we can fuse.
  kAdd,
  kSub,
  kMul,
  kPRelu,
  kRelu,  // Any of the ReLUs, told apart by the bounds.
  kMaxPool2d,
  kConcatenation,
  kConv2d,
  kDepthwiseConv2d,
  kOther,
};

constexpr OpKind kLastCustomOp = OpKind::kUnpackWeights;
constexpr bool IsCustom(OpKind kind) { return kind <= kLastCustomOp; }
constexpr bool IsBConv(OpKind kind) {
  return kind >= OpKind::kBConv2d && kind <= OpKind::kBDepthwiseConv2d;
}
constexpr bool IsFloatConv(OpKind kind) {
  return kind == OpKind::kConv2d || kind == OpKind::kDepthwiseConv2d;
}
constexpr bool IsArithmetic(OpKind kind) { return kind >= OpKind::kAdd && kind <= OpKind::kPRelu; }
constexpr bool IsElementwise(OpKind kind) { return IsArithmetic(kind) || kind == OpKind::kRelu; }

// The name in a model file.
const char* OpName(OpKind kind);
// The custom op of this name, or kOther.
OpKind CustomOpKind(const char* name);

struct BuiltinOptions {
  static constexpr float kNoBound = std::numeric_limits<float>::infinity();

  float min = -kNoBound, max = kNoBound;  // The activation.
  int axis = 0;
  int padding = kPaddingValid;
  Window window;  // The strides, and a pool's filter; ValidateGraph completes it.

  bool has_activation() const { return min != -kNoBound || max != kNoBound; }
};

constexpr int kAbsent = -1;

struct Node {
  OpKind kind = OpKind::kOther;
  int index = -1;                    // The host's, for messages; negative if unknown.
  std::vector<int> inputs, outputs;  // Positions in Graph::tensors, or kAbsent.
  Bytes custom_options;
  BuiltinOptions builtin;

  // Of a custom op; set by ValidateGraph.
  std::variant<std::monostate, QuantizeSpec, DequantizeSpec, BConvSpec, BMaxPoolSpec,
               UnpackWeightsSpec>
      spec;

  int output() const { return outputs[0]; }
};

struct Tensor : TensorInfo {
  std::string name;
  // Whether the host holds it, as it must for whatever comes from outside the nodes or is used
  // there.
  bool external = false;
};

struct Graph {
  std::vector<Tensor> tensors;
  std::vector<Node> nodes;  // In an order in which they can run.
};

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_GRAPH_GRAPH_H_
