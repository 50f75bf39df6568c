#include "larq_compute_engine/core/base/status.h"

#include <cstdarg>

#include "larq_compute_engine/core/base/format.h"

namespace compute_engine {

Status Status::Error(const char* format, ...) {
  Status status;
  va_list arguments;
  va_start(arguments, format);
  FormatList(status.message_, sizeof(status.message_), format, arguments);
  va_end(arguments);
  return status;
}

}  // namespace compute_engine
