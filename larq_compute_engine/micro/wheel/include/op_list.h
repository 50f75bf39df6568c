// The ops that plugin.cc registers. interpreter.py generates the definition.
#ifndef LARQ_COMPUTE_ENGINE_MICRO_WHEEL_OP_LIST_H_
#define LARQ_COMPUTE_ENGINE_MICRO_WHEEL_OP_LIST_H_

#include "tensorflow/lite/micro/micro_common.h"

struct CustomOp {
  const char* name;
  TFLMRegistration* (*registration)();
};

// Ends with a null name.
extern const CustomOp kCustomOps[];

#endif  // LARQ_COMPUTE_ENGINE_MICRO_WHEEL_OP_LIST_H_
