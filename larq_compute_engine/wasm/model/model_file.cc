#include "larq_compute_engine/wasm/model/model_file.h"

#include <algorithm>
#include <cstring>

#include "larq_compute_engine/wasm/model/flatbuffer.h"
#include "larq_compute_engine/wasm/model/schema.h"

namespace compute_engine::wasm {
namespace {

// The slots of the schema's tables.
enum ModelSlot : uint8_t { kVersion, kOperatorCodes, kSubgraphs, kBuffers = 4 };
enum GraphSlot : uint8_t { kTensors, kGraphInputs, kGraphOutputs, kOperators };
enum TensorSlot : uint8_t {
  kShape,
  kType,
  kBuffer,
  kName,
  kQuantization,
  kIsVariable,
  kSparsity,
  kExternalBuffer = 10
};
enum QuantizationSlot : uint8_t { kScale = 2, kZeroPoint };
enum BufferSlot : uint8_t { kData, kOffset, kSize };
enum CodeSlot : uint8_t { kSmallCode, kCustomCode, kCode = 3 };
enum OperatorSlot : uint8_t {
  kCodeIndex,
  kInputs,
  kOutputs,
  kOptionsType,
  kOptions,
  kCustomOptions,
  kLargeOptionsOffset = 9,
  kLargeOptionsSize
};

constexpr size_t kMaxNameBytes = 256, kMaxOpNameBytes = 64;

DataType KnownType(const std::string& name) {
  for (const DataType type :
       {DataType::kFloat32, DataType::kInt32, DataType::kInt8, DataType::kBool}) {
    if (name == TypeName(type)) return type;
  }
  return DataType::kOther;
}

class Reader {
 public:
  Reader(Bytes bytes, ModelFile& model) : file_(bytes), model_(model) {}

  Status Read() {
    const Table root = file_.Root();
    const auto version = file_.Scalar<uint32_t>(root, kVersion);
    const std::vector<Table> graphs = file_.Children(root, kSubgraphs);
    codes_ = file_.Children(root, kOperatorCodes);
    buffers_ = file_.Children(root, kBuffers);
    const Table graph = graphs.empty() ? Table{} : graphs[0];
    const std::vector<Table> tensors = file_.Children(graph, kTensors);
    const std::vector<Table> operators = file_.Children(graph, kOperators);
    model_.inputs = file_.Scalars<int32_t>(graph, kGraphInputs);
    model_.outputs = file_.Scalars<int32_t>(graph, kGraphOutputs);
    LCE_REQUIRE(file_.status().ok(), "the model is damaged: %s", file_.status().message());
    LCE_REQUIRE(version == 3, "the model has schema version %u, not 3", version);
    LCE_REQUIRE(!graphs.empty(), "the model has no graph");

    for (size_t i = 0; i < tensors.size(); ++i) {
      faults_.push_back(ReadTensor(tensors[i], model_.tensors.emplace_back()).message());
      LCE_REQUIRE(file_.status().ok(), "tensor %zu is damaged: %s", i, file_.status().message());
      written_.push_back(model_.tensors[i].constant != nullptr);
    }
    for (const int input : model_.inputs)
      LCE_RETURN_IF_ERROR(Use(input, "the model's input", true));
    for (const Table& table : operators) {
      Op& op = model_.ops.emplace_back();
      op.index = static_cast<int>(model_.ops.size()) - 1;
      op.name = "an op";
      const Status status = ReadOp(table, op);
      LCE_RETURN_IF_ERROR(op.Blame(file_.status().ok() ? status : file_.status()));
    }
    for (const int output : model_.outputs) {
      LCE_RETURN_IF_ERROR(Use(output, "the model's output", false));
    }
    for (size_t i = 0; i < faults_.size(); ++i) {
      LCE_REQUIRE(faults_[i].empty(), "tensor %zu: %s", i, faults_[i].c_str());
    }
    return {};
  }

 private:
  // Large models keep data after the FlatBuffer. An offset of 1 is the writer's placeholder.
  Bytes InlineOrAfter(const Table& table, size_t data, size_t offset, size_t size) {
    const auto start = file_.Scalar<uint64_t>(table, offset);
    return start > 1 ? file_.Range(start, file_.Scalar<uint64_t>(table, size))
                     : file_.Data(table, data);
  }

  Status ReadTensor(const Table& table, FileTensor& tensor) {
    tensor.name = file_.Text(table, kName).substr(0, kMaxNameBytes);
    tensor.type_name = TensorTypeName(file_.Scalar<uint8_t>(table, kType));
    const Table quantization = file_.Child(table, kQuantization);
    const std::vector<float> scales = file_.Scalars<float>(quantization, kScale);
    const std::vector<int64_t> zero_points = file_.Scalars<int64_t>(quantization, kZeroPoint);
    if (!scales.empty()) tensor.scale = scales[0];
    if (!zero_points.empty()) {
      tensor.zero_point =
          static_cast<int>(std::clamp<int64_t>(zero_points[0], INT32_MIN, INT32_MAX));
    }
    if (scales.size() > 1 && tensor.type_name == "int8") tensor.type_name.insert(0, "per-channel ");
    if (file_.Has(table, kSparsity)) tensor.type_name.insert(0, "sparse ");
    if (file_.Scalar<uint8_t>(table, kIsVariable) != 0) tensor.type_name.insert(0, "variable ");
    if (file_.Scalar<uint32_t>(table, kExternalBuffer) != 0)
      tensor.type_name.insert(0, "external ");
    tensor.type = KnownType(tensor.type_name);

    const std::vector<int> dims = file_.Scalars<int32_t>(table, kShape);
    tensor.shape.rank = static_cast<int>(dims.size());
    std::copy_n(dims.begin(), std::min(tensor.shape.rank, kMaxRank), tensor.shape.dims);
    LCE_RETURN_IF_ERROR(CheckShape(tensor.shape, "its shape"));

    const auto buffer = file_.Scalar<uint32_t>(table, kBuffer);
    if (buffer == 0) return {};
    LCE_REQUIRE(buffer < buffers_.size(), "its buffer is %u, but the model has %zu", buffer,
                buffers_.size());
    const Bytes data = InlineOrAfter(buffers_[buffer], kData, kOffset, kSize);
    if (data.size == 0) return {};
    LCE_REQUIRE(tensor.type == DataType::kOther || data.size == tensor.bytes(),
                "%s %s needs %zu bytes, but its buffer has %zu", tensor.type_name.c_str(),
                ShapeText(tensor.shape).text, tensor.bytes(), data.size);
    tensor.constant = data.data;
    tensor.constant_bytes = data.size;
    return {};
  }

  Status ReadOp(const Table& table, Op& op) {
    const auto code_index = file_.Scalar<uint32_t>(table, kCodeIndex);
    LCE_REQUIRE(code_index < codes_.size(), "its opcode index is %u, but the model has %zu opcodes",
                code_index, codes_.size());
    const Table& entry = codes_[code_index];
    const int code = std::max<int>(file_.Scalar<uint8_t>(entry, kSmallCode),
                                   file_.Scalar<int32_t>(entry, kCode));
    op.custom = code == kCustomOpCode;
    if (op.custom) {
      op.name = file_.Text(entry, kCustomCode).substr(0, kMaxOpNameBytes);
      // Names travel as C strings, where a zero would end one early.
      std::replace(op.name.begin(), op.name.end(), '\0', '?');
      op.custom_options =
          InlineOrAfter(table, kCustomOptions, kLargeOptionsOffset, kLargeOptionsSize);
    } else {
      op.name = BuiltinName(code);
      LCE_RETURN_IF_ERROR(ReadBuiltinOptions(file_, file_.Scalar<uint8_t>(table, kOptionsType),
                                             file_.Child(table, kOptions), op));
    }
    op.inputs = file_.Scalars<int32_t>(table, kInputs);
    op.outputs = file_.Scalars<int32_t>(table, kOutputs);
    for (const int input : op.inputs) {
      if (input != -1) LCE_RETURN_IF_ERROR(Use(input, "its input", false));
    }
    for (const int output : op.outputs) LCE_RETURN_IF_ERROR(Use(output, "its output", true));
    return {};
  }

  Status Use(int index, const char* role, bool writes) {
    LCE_REQUIRE(index >= 0 && static_cast<size_t>(index) < written_.size(),
                "%s is tensor %d, but the model has %zu tensors", role, index, written_.size());
    LCE_REQUIRE(faults_[index].empty(), "%s, tensor %d: %s", role, index, faults_[index].c_str());
    if (writes) {
      LCE_REQUIRE(!written_[index], "%s, tensor %d, is a constant or is written twice", role,
                  index);
      written_[index] = true;
    }
    // A variable has no writer, and an empty constant no data.
    const FileTensor& tensor = model_.tensors[index];
    LCE_REQUIRE(written_[index] || tensor.type == DataType::kOther || tensor.bytes() == 0,
                "%s, tensor %d, is read before anything writes it", role, index);
    return {};
  }

  FlatBuffer file_;
  ModelFile& model_;
  std::vector<Table> codes_, buffers_;
  std::vector<bool> written_;
  // What is wrong with each tensor. It is told once an op uses the tensor, so as to name that op.
  std::vector<std::string> faults_;
};

}  // namespace

Status ReadModelFile(Bytes bytes, ModelFile* model) {
  LCE_REQUIRE(bytes.size >= 8 && std::memcmp(bytes.data + 4, "TFL3", 4) == 0,
              "these %zu bytes are not a .tflite model: they lack the identifier TFL3", bytes.size);
  *model = {};
  return Reader(bytes, *model).Read();
}

}  // namespace compute_engine::wasm
