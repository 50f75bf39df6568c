// How failures travel inside the runtime. c_api.cc turns them into a status and a message.
#ifndef LARQ_COMPUTE_ENGINE_TFLITE_RUNTIME_ERROR_H_
#define LARQ_COMPUTE_ENGINE_TFLITE_RUNTIME_ERROR_H_

#include <stdexcept>
#include <string>

#include "larq_compute_engine/tflite/runtime/c_api.h"

namespace compute_engine::runtime {

class Error : public std::runtime_error {
 public:
  Error(LceStatus status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  LceStatus status() const { return status_; }

 private:
  LceStatus status_;
};

}  // namespace compute_engine::runtime

#endif  // LARQ_COMPUTE_ENGINE_TFLITE_RUNTIME_ERROR_H_
