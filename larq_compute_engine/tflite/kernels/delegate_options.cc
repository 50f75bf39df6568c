#include "larq_compute_engine/tflite/kernels/delegate_options.h"

#include <strings.h>

#include <charconv>
#include <string_view>

#include "larq_compute_engine/core/threads/thread_pool.h"
#include "larq_compute_engine/tflite/kernels/accelerate/blas.h"

namespace compute_engine::tflite {
namespace {

// In any case, as Python's load_delegate writes True.
Status ParseBool(const char* key, const char* text, bool* value) {
  *value = strcasecmp(text, "true") == 0 || strcasecmp(text, "1") == 0;
  LCE_REQUIRE(*value || strcasecmp(text, "false") == 0 || strcasecmp(text, "0") == 0,
              "%s is '%.40s', but must be true or false", key, text);
  return {};
}

Status ParseThreads(std::string_view text, int* threads) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), *threads);
  LCE_REQUIRE(error == std::errc() && end == text.end() && *threads >= 1 && *threads <= kMaxThreads,
              "num_threads is '%.*s', but must be from 1 to %d", static_cast<int>(text.size()),
              text.data(), kMaxThreads);
  return {};
}

}  // namespace

Status ParseDelegateOptions(const char* const* keys, const char* const* values, size_t count,
                            DelegateOptions* options) {
  const char* kernel = nullptr;
  bool reference = false;
  const bool has_blas = accelerate::LinkedBlas() != nullptr;
  options->accelerate = has_blas;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view key = keys[i];
    if (key == "num_threads") {
      LCE_RETURN_IF_ERROR(ParseThreads(values[i], &options->threads));
    } else if (key == "kernel") {
      kernel = values[i];
    } else if (key == "use_reference_bconv") {
      LCE_RETURN_IF_ERROR(ParseBool(keys[i], values[i], &reference));
    } else if (key == "use_accelerate") {
      LCE_RETURN_IF_ERROR(ParseBool(keys[i], values[i], &options->accelerate));
      LCE_REQUIRE(has_blas || !options->accelerate,
                  "use_accelerate needs a build with --config=accelerate, which this one is not");
    } else if (key == "profile") {
      LCE_RETURN_IF_ERROR(ParseBool(keys[i], values[i], &options->profile));
    } else {
      return Status::Error(
          "unknown option '%.40s'; there are num_threads, kernel, use_reference_bconv, "
          "use_accelerate and profile",
          keys[i]);
    }
  }
  return SelectKernel(reference ? "reference" : kernel, &options->kernel);
}

}  // namespace compute_engine::tflite
