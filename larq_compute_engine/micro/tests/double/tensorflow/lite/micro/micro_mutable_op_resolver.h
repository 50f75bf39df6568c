// A test double with exactly the methods of resolver_methods.tsv. It records what is added, and
// refuses what the real class refuses. With the wheel, it hands out the real kernels of those ops.
#ifndef LARQ_COMPUTE_ENGINE_MICRO_TESTS_DOUBLE_RESOLVER_H_
#define LARQ_COMPUTE_ENGINE_MICRO_TESTS_DOUBLE_RESOLVER_H_

#include <cstring>

#include "tensorflow/lite/micro/micro_common.h"

namespace tflite {

enum BuiltinOperator : int { kCustom = 32 };

namespace micro {

class MicroOpResolver {
 public:
  virtual const TFLMRegistration* FindOp(BuiltinOperator) const { return nullptr; }
  virtual const TFLMRegistration* FindOp(const char*) const { return nullptr; }
  virtual void* GetOpDataParser(BuiltinOperator) const { return nullptr; }
};

}  // namespace micro

#ifdef LCE_WITH_WHEEL
class PythonOpsResolver : public micro::MicroOpResolver {
 public:
  PythonOpsResolver();

 private:
  char fields_[1 << 15];
};
#else
using PythonOpsResolver = micro::MicroOpResolver;
#endif

inline const micro::MicroOpResolver& AllOps() {
  // Volatile, or the compiler would call this file's functions instead of the wheel's.
  static const micro::MicroOpResolver* volatile const all = new PythonOpsResolver;
  return *all;
}

template <unsigned kCapacity>
class MicroMutableOpResolver : public micro::MicroOpResolver {
 public:
#define LCE_METHOD(method, code, name) \
  TfLiteStatus method() { return Record({code, name, nullptr}); }
#include "tensorflow/lite/micro/resolver_methods.inc"
#undef LCE_METHOD

  TfLiteStatus AddCustom(const char* name, const TFLMRegistration* registration) {
    return Record({kCustom, name, registration});
  }

  const TFLMRegistration* FindOp(BuiltinOperator code) const override {
    for (unsigned i = 0; i != count; ++i) {
      if (entries[i].code == code) return AllOps().FindOp(code);
    }
    return nullptr;
  }
  const TFLMRegistration* FindOp(const char* name) const override {
    for (unsigned i = 0; i != count; ++i) {
      if (entries[i].code != kCustom || std::strcmp(entries[i].name, name) != 0) continue;
      if (entries[i].registration == nullptr) return AllOps().FindOp(name);
      copies_[i] = *entries[i].registration;
      copies_[i].builtin_code = kCustom;
      copies_[i].custom_name = entries[i].name;
      return &copies_[i];
    }
    return nullptr;
  }
  void* GetOpDataParser(BuiltinOperator code) const override {
    return AllOps().GetOpDataParser(code);
  }

  struct Entry {
    int code;
    const char* name;
    const TFLMRegistration* registration;
  } entries[kCapacity + 1] = {};
  unsigned count = 0, attempts = 0;

 private:
  TfLiteStatus Record(const Entry& entry) {
    ++attempts;
    for (unsigned i = 0; i != count; ++i) {
      const bool same = entries[i].code == entry.code && !std::strcmp(entries[i].name, entry.name);
      if (same) return kTfLiteError;
    }
    if (count == kCapacity) return kTfLiteError;
    entries[count++] = entry;
    return kTfLiteOk;
  }

  mutable TFLMRegistration copies_[kCapacity + 1] = {};
};

}  // namespace tflite

#endif  // LARQ_COMPUTE_ENGINE_MICRO_TESTS_DOUBLE_RESOLVER_H_
