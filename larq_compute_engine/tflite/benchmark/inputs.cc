#include "larq_compute_engine/tflite/benchmark/inputs.h"

#include <algorithm>
#include <cstdint>
#include <random>
#include <sstream>
#include <stdexcept>

namespace compute_engine::benchmark {
namespace {

std::vector<std::string> Split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

LceShape ParseShape(const std::string& text) {
  LceShape shape{};
  for (const std::string& part : Split(text, ',')) {
    std::istringstream stream(part);
    if (shape.rank == LCE_MAX_RANK || !(stream >> shape.dimensions[shape.rank]) || !stream.eof()) {
      throw std::invalid_argument("--input_layer_shape: '" + text +
                                  "' is not a shape such as 1,224,224,3");
    }
    ++shape.rank;
  }
  return shape;
}

size_t FindInput(const std::vector<LceTensor>& inputs, const std::string& name) {
  std::string known;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (name == inputs[i].name || name == inputs[i].signature_name) return i;
    known += std::string(i == 0 ? "" : ", ") + inputs[i].name;
  }
  throw std::invalid_argument("--input_layer: the model has no input '" + name + "'; it has " +
                              known);
}

template <typename T, typename Distribution>
void Fill(const LceTensor& tensor, Distribution distribution) {
  std::minstd_rand random;
  std::generate_n(static_cast<T*>(tensor.data), tensor.bytes / sizeof(T),
                  [&] { return static_cast<T>(distribution(random)); });
}

}  // namespace

std::vector<LceShape> RequestedShapes(const std::vector<LceTensor>& inputs,
                                      const std::string& names, const std::string& shapes) {
  std::vector<size_t> chosen;
  for (const std::string& name : Split(names, ',')) chosen.push_back(FindInput(inputs, name));
  std::vector<LceShape> result(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    result[i] = inputs[i].shape;
    if (names.empty()) chosen.push_back(i);
  }
  if (shapes.empty()) return result;

  const std::vector<std::string> texts = Split(shapes, ':');
  if (texts.size() != chosen.size()) {
    throw std::invalid_argument("--input_layer_shape has " + std::to_string(texts.size()) +
                                " shapes, but " +
                                (names.empty() ? "the model has " : "--input_layer names ") +
                                std::to_string(chosen.size()) + " inputs");
  }
  for (size_t i = 0; i < texts.size(); ++i) result[chosen[i]] = ParseShape(texts[i]);
  return result;
}

void FillWithNoise(const LceTensor& tensor) {
  switch (tensor.type) {
    case kLceFloat32:
      Fill<float>(tensor, std::uniform_real_distribution<float>(-1, 1));
      break;
    case kLceFloat64:
      Fill<double>(tensor, std::uniform_real_distribution<double>(-1, 1));
      break;
    case kLceInt8:
    case kLceUInt8:
      Fill<uint8_t>(tensor, std::uniform_int_distribution<int>(0, UINT8_MAX));
      break;
    case kLceBool:
      Fill<bool>(tensor, std::bernoulli_distribution());
      break;
    default:
      break;
  }
}

}  // namespace compute_engine::benchmark
