#include "larq_compute_engine/micro/kernels/micro_ops.h"

#include <algorithm>
#include <new>

#include "larq_compute_engine/core/ops/bconv.h"
#include "larq_compute_engine/core/ops/bmaxpool.h"
#include "larq_compute_engine/core/ops/packing.h"
#include "larq_compute_engine/micro/kernels/convolution.h"
#include "tensorflow/lite/micro/micro_context.h"
#include "tensorflow/lite/micro/micro_log.h"

namespace tflite::lce {
namespace {

namespace core = ::compute_engine;
using core::Status;

constexpr int kMaxInputs = 5;
constexpr char kArenaTooSmall[] = "the arena is too small";

core::DataType ConvertType(TfLiteType type) {
  if (type == kTfLiteFloat32) return core::DataType::kFloat32;
  if (type == kTfLiteInt32) return core::DataType::kInt32;
  if (type == kTfLiteInt8) return core::DataType::kInt8;
  return type == kTfLiteBool ? core::DataType::kBool : core::DataType::kOther;
}

// Describes a temporary tensor, and gives it back.
bool Describe(MicroContext& context, TfLiteTensor* tensor, core::TensorInfo& info) {
  if (tensor == nullptr) return false;
  info.type = ConvertType(tensor->type);
  info.shape.rank = tensor->dims->size;
  for (int axis = 0; axis < std::min(info.shape.rank, core::kMaxRank); ++axis) {
    info.shape.dims[axis] = tensor->dims->data[axis];
  }
  info.scale = tensor->params.scale;
  info.zero_point = tensor->params.zero_point;
  if (tensor->allocation_type == kTfLiteMmapRo) {
    info.constant = tensor->data.data;
    // This follows from the shape. TFLite Micro trusts the model's buffers to be that long.
    info.constant_bytes = tensor->bytes;
  }
  context.DeallocateTempTfLiteTensor(tensor);
  return true;
}

// Validates a node and fills in the rest of its state. Returns the output's shape in `shape`.
using Plan = Status (*)(MicroContext&, const core::Operands&, void* state, core::Shape* shape);

LCE_RUNS_ONCE Status PlanNode(MicroContext& context, TfLiteNode& node, size_t state_bytes,
                              Plan plan) {
  const int count = node.inputs == nullptr ? 0 : node.inputs->size;
  LCE_REQUIRE(node.outputs != nullptr && node.outputs->size == 1 && node.outputs->data[0] >= 0,
              "it must have exactly one output");
  core::TensorInfo tensors[kMaxInputs], output;
  const core::TensorInfo* inputs[kMaxInputs] = {};
  // Validation refuses any further inputs by their count, without reading them.
  for (int i = 0; i < std::min(count, kMaxInputs); ++i) {
    if (node.inputs->data[i] < 0) continue;
#ifdef USE_TFLM_COMPRESSION
    LCE_REQUIRE(!context.IsTensorCompressed(&node, i), "input %d is compressed", i);
#endif
    LCE_REQUIRE(Describe(context, context.AllocateTempInputTensor(&node, i), tensors[i]),
                kArenaTooSmall);
    inputs[i] = &tensors[i];
  }
  LCE_REQUIRE(Describe(context, context.AllocateTempOutputTensor(&node, 0), output),
              kArenaTooSmall);
  LCE_REQUIRE(output.constant == nullptr, "its output is a constant");
  node.user_data = context.AllocatePersistentBuffer(state_bytes);
  LCE_REQUIRE(node.user_data != nullptr, kArenaTooSmall);

  // The size is left unset where there are no options.
  const auto* options = static_cast<const uint8_t*>(node.custom_initial_data);
  const size_t options_size = options == nullptr ? 0 : node.custom_initial_data_size;
  const core::Operands operands = {
      inputs, static_cast<size_t>(count), &output, {options, options_size}};
  core::Shape shape;
  LCE_RETURN_IF_ERROR(plan(context, operands, node.user_data, &shape));
  // The arena is planned from the declared shapes, and nothing can be resized.
  LCE_REQUIRE(shape == output.shape, "the output is %s, but must be %s",
              core::ShapeText(output.shape).text, core::ShapeText(shape).text);
  return {};
}

LCE_RUNS_ONCE TfLiteStatus PrepareNode(TfLiteContext* context, TfLiteNode* node, const char* name,
                                       size_t state_bytes, Plan plan) {
  const Status status = PlanNode(*GetMicroContext(context), *node, state_bytes, plan);
  if (status.ok()) return kTfLiteOk;
  MicroPrintf("%s: %s", name, status.message());
  return kTfLiteError;
}

// An op whose reference works on whole words or is bound by memory, and so serves as it is.
template <typename Spec, Status (*Validate)(const core::Operands&, Spec*)>
struct PlainOp {
  Spec spec;

  Status Prepare(MicroContext&, const core::Operands& operands) {
    return Validate(operands, &spec);
  }
  void Run(MicroContext&, const void* input, void* output) const {
    core::RunReference(spec, input, output);
  }
};

struct Convolution {
  core::BConvSpec spec;
  int scratch_index = -1;

  LCE_RUNS_ONCE Status PrepareAs(core::BConvKind kind, MicroContext& context,
                                 const core::Operands& operands) {
    LCE_RETURN_IF_ERROR(core::ValidateBConv(kind, operands, &spec));
    LCE_RETURN_IF_ERROR(core::micro::CheckUnusedBits(spec));
    const size_t bytes = core::micro::ScratchBytes(spec);
    LCE_REQUIRE(
        bytes == 0 || context.RequestScratchBufferInArena(bytes, &scratch_index) == kTfLiteOk,
        kArenaTooSmall);
    return {};
  }
  void Run(MicroContext& context, const void* input, void* output) const {
    void* scratch = scratch_index < 0 ? nullptr : context.GetScratchBuffer(scratch_index);
    core::micro::Convolve(spec, input, output, scratch);
  }
};

template <core::BConvKind kKind>
struct ConvolutionOp : Convolution {
  Status Prepare(MicroContext& context, const core::Operands& operands) {
    return PrepareAs(kKind, context, operands);
  }
};

template <typename Op>
LCE_RUNS_ONCE Status PlanOp(MicroContext& context, const core::Operands& operands, void* state,
                            core::Shape* shape) {
  Op* op = new (state) Op;
  Status status = op->Prepare(context, operands);
  *shape = op->spec.output_shape;
  return status;
}

template <typename Op>
TfLiteStatus Invoke(TfLiteContext* context, TfLiteNode* node) {
  MicroContext& host = *GetMicroContext(context);
  const void* input = host.GetEvalTensor(node->inputs->data[0])->data.data;
  void* output = host.GetEvalTensor(node->outputs->data[0])->data.data;
  static_cast<const Op*>(node->user_data)->Run(host, input, output);
  return kTfLiteOk;
}

template <typename Op, const char* kName>
TFLMRegistration* Register() {
  // Filled in on each call: a static with an initialiser would need a guard, and so a lock.
  static TFLMRegistration registration;
  registration.prepare = [](TfLiteContext* context, TfLiteNode* node) {
    return PrepareNode(context, node, kName, sizeof(Op), PlanOp<Op>);
  };
  registration.invoke = Invoke<Op>;
  return &registration;
}

}  // namespace

TFLMRegistration* Register_BCONV_2D() {
  static constexpr char kName[] = "LceBconv2d";
  return Register<ConvolutionOp<core::BConvKind::kPlain>, kName>();
}

TFLMRegistration* Register_BDEPTHWISE_CONV_2D() {
  static constexpr char kName[] = "LceBDepthwiseConv2d";
  return Register<ConvolutionOp<core::BConvKind::kDepthwise>, kName>();
}

TFLMRegistration* Register_BGROUPED_CONV_2D() {
  static constexpr char kName[] = "LceBGroupedConv2d";
  return Register<ConvolutionOp<core::BConvKind::kGrouped>, kName>();
}

TFLMRegistration* Register_BMAX_POOL_2D() {
  static constexpr char kName[] = "LceBMaxPool2d";
  return Register<PlainOp<core::BMaxPoolSpec, core::ValidateBMaxPool>, kName>();
}

TFLMRegistration* Register_DEQUANTIZE() {
  static constexpr char kName[] = "LceDequantize";
  return Register<PlainOp<core::DequantizeSpec, core::ValidateDequantize>, kName>();
}

TFLMRegistration* Register_QUANTIZE() {
  static constexpr char kName[] = "LceQuantize";
  return Register<PlainOp<core::QuantizeSpec, core::ValidateQuantize>, kName>();
}

TFLMRegistration* Register_UNPACK_WEIGHTS() {
  static constexpr char kName[] = "LceUnpackWeights";
  return Register<PlainOp<core::UnpackWeightsSpec, core::ValidateUnpackWeights>, kName>();
}

}  // namespace tflite::lce
