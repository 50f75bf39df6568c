// The shortest complete program: loads a model, fills its inputs, runs it and prints its outputs.
#include <algorithm>
#include <cstdio>
#include <string>

#include "larq_compute_engine/tflite/runtime/model.h"

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    const bool asked = argc == 2 && std::string(argv[1]) == "--help";
    std::fputs("usage: lce_minimal MODEL.tflite\n", asked ? stdout : stderr);
    return asked ? 0 : 2;
  }

  lce::Model model;
  if (const lce::Status status = model.LoadFile(argv[1]); !status.ok()) {
    std::fprintf(stderr, "error: %s\n", status.message().c_str());
    return 1;
  }

  // Your data goes here. Inputs that are not written hold zeros.
  for (const LceTensor& input : model.inputs()) {
    if (auto* values = lce::Data<float>(input)) {
      std::fill_n(values, lce::ElementCount(input.shape), 1.0f);
    }
  }

  if (const lce::Status status = model.Run(); !status.ok()) {
    std::fprintf(stderr, "error: %s\n", status.message().c_str());
    return 1;
  }

  for (const LceTensor& output : model.outputs()) {
    std::printf("%s: %s %s", output.name, LceTypeName(output.type),
                lce::ToString(output.shape).c_str());
    if (const auto* values = lce::Data<const float>(output)) {
      const size_t shown = std::min<size_t>(lce::ElementCount(output.shape), 10);
      for (size_t i = 0; i < shown; ++i) std::printf(" %g", values[i]);
    }
    std::printf("\n");
  }
  return 0;
}
