#include "larq_compute_engine/tflite/runtime/litert_library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <string>

#include "larq_compute_engine/tflite/runtime/error.h"

namespace compute_engine::runtime {
namespace {

#ifdef __APPLE__
constexpr char kFileName[] = "libLiteRt.dylib";
constexpr char kSearchPrefix[] = "@rpath/";
#else
constexpr char kFileName[] = "libLiteRt.so";
constexpr char kSearchPrefix[] = "";
#endif

Error Unusable(const std::string& cause) {
  return {kLceLiteRtError, cause + ". Use the " + kFileName + " of ai-edge-litert " +
                               litert::kRelease + "; LCE_LITERT_LIBRARY may give its path"};
}

litert::Functions Load() {
  const char* chosen = std::getenv("LCE_LITERT_LIBRARY");
  const std::string path =
      chosen != nullptr && *chosen != '\0' ? chosen : std::string(kSearchPrefix) + kFileName;
  // Never closed: its threads and static objects may outlive any one model.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Unusable(std::string("cannot load LiteRT: ") + dlerror());

  const std::string wrong_version = path + " is not LiteRT " + litert::kRelease;
  const auto find = [&](const char* name) {
    void* symbol = dlsym(library, name);
    if (symbol == nullptr) throw Unusable(wrong_version + ": it lacks " + name);
    return symbol;
  };

  const char* abi = "unknown";
  reinterpret_cast<litert::Status (*)(const char**)>(find("LiteRtGetRuntimeAbiVersion"))(&abi);
  if (std::strcmp(abi, litert::kAbiVersion) != 0) {
    throw Unusable(wrong_version + ": its ABI version is " + abi + ", not " + litert::kAbiVersion);
  }

  litert::Functions functions{};
#define LCE_FIND(Result, name, ...) \
  functions.name = reinterpret_cast<decltype(functions.name)>(find("LiteRt" #name));
  LCE_LITERT_FUNCTIONS(LCE_FIND)
#undef LCE_FIND
  functions.xnnpack = *static_cast<const litert::AcceleratorDefinition**>(
      find("LiteRtStaticLinkedAcceleratorXnnpackDef"));
  return functions;
}

}  // namespace

const litert::Functions& LiteRt() {
  static const litert::Functions functions = Load();
  return functions;
}

void CheckLiteRt(litert::Status status, const char* call) {
  if (status != litert::kOk) {
    throw Error(kLceLiteRtError,
                std::string(call) + " failed with status " + std::to_string(status));
  }
}

}  // namespace compute_engine::runtime
