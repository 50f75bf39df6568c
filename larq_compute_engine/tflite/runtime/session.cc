#include "larq_compute_engine/tflite/runtime/session.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <sstream>
#include <utility>

#include "larq_compute_engine/tflite/runtime/error.h"
#include "larq_compute_engine/tflite/runtime/model.h"
#include "larq_compute_engine/tflite/runtime/model_source.h"

namespace compute_engine::runtime {
namespace {

constexpr size_t kSignature = 0;

bool SameShape(const LceShape& a, const LceShape& b) {
  return std::equal(a.dimensions, a.dimensions + a.rank, b.dimensions, b.dimensions + b.rank);
}

}  // namespace

Session::Session(const std::string& path, const LceOptions& options)
    : compiler_(options), model_(ReadModelFile(compiler_.environment(), path)) {
  Compile(options);
}

Session::Session(const char* data, size_t bytes, const LceOptions& options)
    : compiler_(options),
      model_bytes_(CopyModelBuffer({data, bytes})),
      model_(ReadModelBuffer(compiler_.environment(), {model_bytes_.data(), bytes})) {
  Compile(options);
}

void Session::Compile(const LceOptions& options) {
  resize_fixed_dimensions_ = options.resize_fixed_dimensions;
  compiled_ = compiler_.Compile(model_.get());
  // LiteRT makes a signature up for a model that has none.
  LCE_CALL_LITERT(GetModelSignature, model_.get(), kSignature, &signature_);
  AllocateTensors(Prepare(kLceInvalidModel));
  if (options.profile) profile_.emplace(compiled_.get(), compiler_.delegate());
}

std::vector<litert::Layout> Session::Prepare(LceStatus on_failure) {
  size_t count = 0;
  LCE_CALL_LITERT(GetNumSignatureOutputs, signature_, &count);
  if (count == 0) throw Error(kLceInvalidModel, "the model has no outputs");
  std::vector<litert::Layout> layouts(count);
  if (LiteRt().GetCompiledModelOutputTensorLayouts(compiled_.get(), kSignature, count,
                                                   layouts.data(), true) != litert::kOk) {
    throw Error(on_failure, "cannot prepare the model: " + TakeErrors());
  }
  return layouts;
}

void Session::AllocateTensors(const std::vector<litert::Layout>& output_layouts) {
  Tensors inputs, outputs;
  litert::Tensor* tensor = nullptr;
  const char* name = nullptr;
  size_t input_count = 0;
  LCE_CALL_LITERT(GetNumSignatureInputs, signature_, &input_count);
  for (size_t i = 0; i < input_count; ++i) {
    litert::Layout layout{};
    LCE_CALL_LITERT(GetCompiledModelInputTensorLayout, compiled_.get(), kSignature, i, &layout);
    LCE_CALL_LITERT(GetSignatureInputTensorByIndex, signature_, i, &tensor);
    LCE_CALL_LITERT(GetSignatureInputName, signature_, i, &name);
    inputs.Add(tensor, name, layout);
  }
  for (size_t i = 0; i < output_layouts.size(); ++i) {
    LCE_CALL_LITERT(GetSignatureOutputTensorByIndex, signature_, i, &tensor);
    LCE_CALL_LITERT(GetSignatureOutputName, signature_, i, &name);
    outputs.Add(tensor, name, output_layouts[i]);
  }
  inputs_ = std::move(inputs);
  outputs_ = std::move(outputs);
}

void Session::ResizeInputs(const std::vector<LceShape>& shapes) {
  if (shapes.size() != inputs_.size()) {
    throw Error(kLceInvalidArgument, "the model has " + std::to_string(inputs_.size()) +
                                         " inputs, but got " + std::to_string(shapes.size()) +
                                         " shapes");
  }
  std::vector<LceShape> old_shapes;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const LceTensor& input = inputs()[i];
    CheckShape(input.name, shapes[i]);
    if (shapes[i].rank != input.shape.rank) {
      throw Error(kLceInvalidArgument, std::string("input '") + input.name + "' has shape " +
                                           lce::ToString(input.shape) + ", so it cannot take " +
                                           lce::ToString(shapes[i]) + ": the ranks differ");
    }
    old_shapes.push_back(input.shape);
  }
  try {
    SetInputShapes(shapes, resize_fixed_dimensions_);
    AllocateTensors(Prepare(kLceInvalidArgument));
  } catch (...) {
    SetInputShapes(old_shapes, true);
    Prepare(kLceLiteRtError);
    throw;
  }
  ResetProfile();
}

void Session::SetInputShapes(const std::vector<LceShape>& shapes, bool allow_fixed) {
  const auto resize = allow_fixed ? LiteRt().CompiledModelResizeInputTensorNonStrict
                                  : LiteRt().CompiledModelResizeInputTensor;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const LceTensor& input = inputs()[i];
    const LceShape& shape = shapes[i];
    // LiteRT refuses a scalar, and a fixed input even for the shape that it has.
    if (shape.rank == 0 || (!allow_fixed && SameShape(shape, input.shape))) continue;
    if (resize(compiled_.get(), kSignature, i, shape.dimensions, shape.rank) != litert::kOk) {
      throw Error(kLceInvalidArgument,
                  std::string("cannot resize input '") + input.name + "' from " +
                      lce::ToString(input.shape) + " to " + lce::ToString(shape) + ": " +
                      (allow_fixed ? TakeErrors() : "the model declares that dimension fixed"));
    }
  }
}

void Session::Run() {
  if (profile_) profile_->BeginRun();
  if (LiteRt().RunCompiledModel(compiled_.get(), kSignature, inputs_.size(), inputs_.buffers(),
                                outputs_.size(), outputs_.buffers()) != litert::kOk) {
    throw Error(kLceInvalidModel, "cannot run the model: " + TakeErrors());
  }
  if (profile_) profile_->EndRun();
}

bool Session::ProfileRow(size_t index, LceOpProfile& row) const {
  return profile_ && profile_->Row(index, row);
}

void Session::ResetProfile() {
  if (profile_) profile_->Reset();
}

std::string Session::TakeErrors() {
  char* text = nullptr;
  LiteRt().CompiledModelGetErrorMessages(compiled_.get(), &text);
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  LiteRt().CompiledModelClearErrors(compiled_.get());

  std::istringstream lines(text != nullptr ? text : "");
  std::string message;
  for (std::string line; std::getline(lines, line);) {
    line.erase(line.find_last_not_of(". ") + 1);
    if (!line.empty()) message += (message.empty() ? "" : "; ") + line;
  }
  return message.empty() ? "LiteRT gave no reason; the verbose option may show one" : message;
}

}  // namespace compute_engine::runtime
