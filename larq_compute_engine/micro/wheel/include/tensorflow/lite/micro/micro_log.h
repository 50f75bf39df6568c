// See micro_common.h.
#ifndef LARQ_COMPUTE_ENGINE_MICRO_WHEEL_MICRO_LOG_H_
#define LARQ_COMPUTE_ENGINE_MICRO_WHEEL_MICRO_LOG_H_

void MicroPrintf(const char* format, ...);

#endif  // LARQ_COMPUTE_ENGINE_MICRO_WHEEL_MICRO_LOG_H_
