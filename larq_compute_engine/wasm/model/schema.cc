#include "larq_compute_engine/wasm/model/schema.h"

#include <algorithm>
#include <string_view>

namespace compute_engine::wasm {
namespace {

// In the order of their codes, each with a space after it.
constexpr std::string_view kBuiltinNames =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE "
    "EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D "
    "LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 "
    "RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS "
    "SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER "
    "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE "
    "UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT "
    "LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS "
    "NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE "
    "TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT "
    "REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN "
    "FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR "
    "LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND "
    "COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH "
    "IF WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY "
    "SEGMENT_SUM BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO "
    "RFFT2D CONV_3D IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT "
    "HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE "
    "BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU "
    "DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX "
    "UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT "
    "STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM "
    "STABLEHLO_RESHAPE STABLEHLO_CLAMP STABLEHLO_CONCATENATE STABLEHLO_BROADCAST_IN_DIM "
    "STABLEHLO_CONVOLUTION STABLEHLO_SLICE STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE STABLEHLO_ABS "
    "STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG "
    "STABLEHLO_MINIMUM STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER "
    "STABLEHLO_RSQRT STABLEHLO_SELECT STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER "
    "STABLEHLO_COMPARE STABLEHLO_CONVERT STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE "
    "STABLEHLO_PAD STABLEHLO_IOTA STABLEHLO_DOT_GENERAL STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT "
    "STABLEHLO_WHILE STABLEHLO_GATHER STABLEHLO_TRANSPOSE DILATE STABLEHLO_RNG_BIT_GENERATOR "
    "REDUCE_WINDOW STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE ";
constexpr std::string_view kTypeNames =
    "float32 float16 int32 uint8 int64 string bool int16 complex64 int8 float64 complex128 uint64 "
    "resource variant uint32 uint16 int4 bfloat16 int2 uint4 float8_e4m3fn float8_e5m2 ";

std::string Word(std::string_view words, int position, const char* kind) {
  for (int i = 0; !words.empty(); ++i) {
    const size_t length = words.find(' ');
    if (i == position) return std::string(words.substr(0, length));
    words.remove_prefix(length + 1);
  }
  return kind + std::to_string(position);
}

// One field of an options table: an integer of this many bytes, or one of the two other kinds.
struct Field {
  enum Kind : uint8_t { kSkip, kByte, kInt, kFactor, kDims } kind = kSkip;
  int OpOptions::* target = nullptr;
  int otherwise = 0;
};

struct Layout {
  std::string_view op;
  int type;  // In the schema's BuiltinOptions union.
  Field slots[7];
};

using O = OpOptions;
constexpr Field Int(int O::* target, int otherwise = 0) { return {Field::kInt, target, otherwise}; }
constexpr Field Byte(int O::* target) { return {Field::kByte, target}; }

constexpr Field kPadding = Byte(&O::padding), kActivation = Byte(&O::activation);
constexpr Field kStrideX = Int(&O::stride_width), kStrideY = Int(&O::stride_height);
constexpr Field kDilationX = Int(&O::dilation_width, 1), kDilationY = Int(&O::dilation_height, 1);
constexpr Field kFilterX = Int(&O::filter_width), kFilterY = Int(&O::filter_height);

constexpr Layout kLayouts[] = {
    {"ADD", 11, {kActivation}},
    {"AVERAGE_POOL_2D", 5, {kPadding, kStrideX, kStrideY, kFilterX, kFilterY, kActivation}},
    {"BATCH_MATMUL", 101, {Byte(&O::transpose_left), Byte(&O::transpose_right)}},
    {"CONCATENATION", 10, {Int(&O::axis), kActivation}},
    {"CONV_2D", 1, {kPadding, kStrideX, kStrideY, kActivation, kDilationX, kDilationY}},
    // The depth multiplier follows from the shapes.
    {"DEPTHWISE_CONV_2D",
     2,
     {kPadding, kStrideX, kStrideY, {}, kActivation, kDilationX, kDilationY}},
    {"DIV", 29, {kActivation}},
    {"FULLY_CONNECTED", 8, {kActivation, Byte(&O::weights_format), Byte(&O::keep_dims)}},
    {"LEAKY_RELU", 75, {{Field::kFactor}}},
    {"MAX_POOL_2D", 5, {kPadding, kStrideX, kStrideY, kFilterX, kFilterY, kActivation}},
    {"MEAN", 27, {Byte(&O::keep_dims)}},
    {"MUL", 21, {kActivation}},
    {"RESHAPE", 17, {{Field::kDims}}},
    {"SOFTMAX", 9, {{Field::kFactor}}},
    {"SQUEEZE", 30, {{Field::kDims}}},
    {"STRIDED_SLICE",
     32,
     {Int(&O::begin_mask), Int(&O::end_mask), Int(&O::ellipsis_mask), Int(&O::new_axis_mask),
      Int(&O::shrink_axis_mask), Byte(&O::end_is_offset)}},
    {"SUB", 28, {kActivation}},
    {"SUM", 27, {Byte(&O::keep_dims)}},
};

}  // namespace

std::string BuiltinName(int code) { return Word(kBuiltinNames, code, "builtin op "); }
std::string TensorTypeName(int code) { return Word(kTypeNames, code, "type "); }

Status ReadBuiltinOptions(FlatBuffer& file, int type, const Table& table, Op& op) {
  const Layout* layout = std::find_if(std::begin(kLayouts), std::end(kLayouts),
                                      [&](const Layout& entry) { return entry.op == op.name; });
  if (layout == std::end(kLayouts)) return {};
  LCE_REQUIRE(!table.present() || type == layout->type, "its options are of type %d, not %d", type,
              layout->type);
  OpOptions& options = op.options;
  for (size_t slot = 0; slot < std::size(layout->slots); ++slot) {
    const auto [kind, target, otherwise] = layout->slots[slot];
    if (kind == Field::kByte) options.*target = file.Scalar<uint8_t>(table, slot);
    if (kind == Field::kInt) options.*target = file.Scalar<int32_t>(table, slot, otherwise);
    if (kind == Field::kFactor) options.factor = file.Scalar<float>(table, slot);
    if (kind == Field::kDims) options.dims = file.Scalars<int32_t>(table, slot);
  }
  LCE_REQUIRE(options.padding == kPaddingSame || options.padding == kPaddingValid,
              "padding is %d, but must be 0 (SAME) or 1 (VALID)", options.padding);
  constexpr float kNone = OpOptions::kNoBound;
  constexpr float kBounds[][2] = {{-kNone, kNone}, {0, kNone}, {-1, 1}, {0, 6}};
  if (options.activation_is_clamp()) {
    options.min = kBounds[options.activation][0];
    options.max = kBounds[options.activation][1];
  }
  return {};
}

}  // namespace compute_engine::wasm
