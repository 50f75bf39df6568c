// Lets the tflite-micro wheel's interpreter use our kernels.
#include <cstdint>
#include <iterator>

#include "op_list.h"

namespace {

constexpr int32_t kCustomCode = 32;

// The start of the wheel's MicroMutableOpResolver<200>, whose AddCustom is not exported.
struct Resolver {
  void* virtual_table;
  TFLMRegistration registrations[200];
  unsigned count;
};

}  // namespace

// The interpreter finds this by its name, given in `custom_op_registerers`.
extern "C" bool LceRegisterOps(void* opaque_resolver) {
  Resolver& resolver = *static_cast<Resolver*>(opaque_resolver);
  for (const CustomOp* op = kCustomOps; op->name != nullptr; ++op) {
    if (resolver.count >= std::size(resolver.registrations)) return false;
    TFLMRegistration& entry = resolver.registrations[resolver.count++];
    entry = *op->registration();
    entry.builtin_code = kCustomCode;
    entry.custom_name = op->name;
  }
  return true;
}
