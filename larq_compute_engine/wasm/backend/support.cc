#include "larq_compute_engine/wasm/backend/support.h"

#include <map>
#include <vector>

#include "larq_compute_engine/core/graph/graph.h"
#include "larq_compute_engine/wasm/backend/registry.h"

namespace compute_engine::wasm {
namespace {

// Calls `report(feature)` for each that is missing.
template <typename Report>
void CheckOp(const ModelFile& file, const Op& op, const Report& report) {
  const OpKernel* kernel = op.custom ? nullptr : FindKernel(op.name);
  if (kernel == nullptr && !(op.custom && IsCustom(CustomOpKind(op.name.c_str())))) {
    return report(op.custom ? "custom op " + op.name : op.name);
  }
  if (!op.options.activation_is_clamp()) {
    report(op.name + " with fused activation " + std::to_string(op.options.activation));
  }
  // The core explains which of the known types its ops take.
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if (op.inputs[i] == kAbsent) continue;
    const FileTensor& input = file.tensors[op.inputs[i]];
    if (kernel != nullptr ? !TakesInput(*kernel, i, input.type) : input.type == DataType::kOther) {
      report(op.name + " on " + input.type_name);
    }
  }
  for (const int index : op.outputs) {
    const FileTensor& output = file.tensors[index];
    if (kernel != nullptr ? !TakesOutput(*kernel, output.type) : output.type == DataType::kOther) {
      report(op.name + " on " + output.type_name);
    }
  }
}

}  // namespace

std::string ListUnsupported(const ModelFile& file) {
  std::map<std::string, std::vector<int>> nodes;
  for (const Op& op : file.ops) {
    CheckOp(file, op, [&](const std::string& feature) {
      std::vector<int>& users = nodes[feature];
      if (users.empty() || users.back() != op.index) users.push_back(op.index);
    });
  }
  for (const std::vector<int>* ends : {&file.inputs, &file.outputs}) {
    for (const int index : *ends) {
      const FileTensor& tensor = file.tensors[index];
      if (tensor.type != DataType::kOther) continue;
      nodes[tensor.type_name + (ends == &file.inputs ? " as an input" : " as an output")];
    }
  }

  constexpr size_t kMaxNodesShown = 5;
  std::string list;
  for (const auto& [feature, users] : nodes) {
    list.append(list.empty() ? "" : "; ").append(feature);
    if (users.empty()) continue;
    list.append(users.size() == 1 ? " (node " : " (nodes ");
    for (size_t i = 0; i < users.size() && i < kMaxNodesShown; ++i) {
      list.append(i == 0 ? "" : ", ").append(std::to_string(users[i]));
    }
    if (users.size() > kMaxNodesShown) {
      list.append(" and ").append(std::to_string(users.size() - kMaxNodesShown)).append(" more");
    }
    list.append(")");
  }
  return list;
}

}  // namespace compute_engine::wasm
