// Any bytes as an op's options: they are read within bounds, and what is accepted is in range.
#include <cstdlib>

#include "larq_compute_engine/core/base/option_map.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  int padding = -1, stride = -1;
  const compute_engine::Option options[] = {{"padding", 0, 1, &padding},
                                            {"stride", 1, 1 << 24, &stride}};
  const compute_engine::Status status = compute_engine::ReadOptions({data, size}, options, 2);
  if (status.ok() && (padding < 0 || padding > 1 || stride < 1 || stride > 1 << 24)) std::abort();
  // A message reaches Python and JavaScript as text.
  for (const char* c = status.message(); *c != '\0'; ++c) {
    if (*c < ' ' || *c > '~') std::abort();
  }
  return 0;
}
