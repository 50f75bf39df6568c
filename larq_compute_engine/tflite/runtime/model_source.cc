#include "larq_compute_engine/tflite/runtime/model_source.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include "larq_compute_engine/tflite/runtime/error.h"

namespace compute_engine::runtime {
namespace {

constexpr std::pair<std::string_view, const char*> kOtherFormats[] = {
    {"\x89HDF", "a Keras file, which `lce convert` converts"},
    {"PK\x03\x04", "a zip archive; if it is a Keras file, `lce convert` converts it"},
    {"version https://git-lfs", "a Git LFS pointer, which `git lfs pull` replaces with the model"},
    {"<", "an HTML or XML page"},
};

void CheckSize(const std::string& subject, uint64_t bytes) {
  // What the offsets of a flatbuffer can address.
  if (bytes <= INT32_MAX) return;
  throw Error(kLceInvalidModel, subject + " has " + std::to_string(bytes) +
                                    " bytes; the limit is " + std::to_string(INT32_MAX));
}

void CheckStart(const std::string& subject, std::string_view start) {
  if (start.size() >= 8 && start.substr(4, 4) == "TFL3") return;
  std::string message = subject + " is not a .tflite model";
  if (start.empty()) message += ": it is empty";
  for (const auto& [prefix, format] : kOtherFormats) {
    if (start.substr(0, prefix.size()) == prefix) message += std::string(": it is ") + format;
  }
  throw Error(kLceInvalidModel, message);
}

std::string ReadStart(const std::string& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  std::string start(32, '\0');
  if (file != nullptr) start.resize(std::fread(start.data(), 1, start.size(), file.get()));
  if (file == nullptr || std::ferror(file.get()) != 0) {
    const std::string cause = std::generic_category().message(errno);
    throw Error(kLceFileError, "cannot read " + path + ": " + cause);
  }
  return start;
}

Owned<litert::Model> Checked(const std::string& subject, litert::Status status,
                             litert::Model* model) {
  if (status != litert::kOk) {
    throw Error(kLceInvalidModel, subject + " is truncated or damaged (LiteRT status " +
                                      std::to_string(status) + ")");
  }
  return Owned<litert::Model>(model);
}

}  // namespace

Owned<litert::Model> ReadModelFile(litert::Environment* environment, const std::string& path) {
  CheckStart(path, ReadStart(path));
  struct stat file = {};
  if (stat(path.c_str(), &file) == 0) CheckSize(path, file.st_size);
  litert::Model* model = nullptr;
  const litert::Status status = LiteRt().CreateModelFromFile(environment, path.c_str(), &model);
  return Checked(path, status, model);
}

std::vector<char> CopyModelBuffer(std::string_view bytes) {
  CheckStart("the buffer", bytes);
  CheckSize("the buffer", bytes.size());
  return {bytes.begin(), bytes.end()};
}

Owned<litert::Model> ReadModelBuffer(litert::Environment* environment, std::string_view bytes) {
  litert::Model* model = nullptr;
  const litert::Status status =
      LiteRt().CreateModelFromBuffer(environment, bytes.data(), bytes.size(), &model);
  return Checked("the model in the buffer", status, model);
}

}  // namespace compute_engine::runtime
