// Describes TensorFlow Lite's nodes and tensors to the core.
#ifndef LARQ_COMPUTE_ENGINE_TFLITE_KERNELS_HOST_GRAPH_H_
#define LARQ_COMPUTE_ENGINE_TFLITE_KERNELS_HOST_GRAPH_H_

#include <memory>
#include <unordered_map>
#include <vector>

#include "larq_compute_engine/core/graph/graph.h"
#include "third_party/litert/tflite_abi.h"

namespace compute_engine::tflite {

class HostGraph {
 public:
  // `index` is for messages, and negative if unknown.
  void AddNode(const TfLiteContext& context, int index, const TfLiteNode& node,
               const TfLiteRegistration& registration);
  // Adds a node of the context. The host allows that only while a delegate is being applied.
  void AddNode(TfLiteContext& context, int index);

  // Marks those of these tensors that the nodes use as held by the host.
  void MarkExternal(const TfLiteIntArray& tensors);

  // With the types, shapes and constants that the host has now.
  Graph Snapshot(const TfLiteContext& context) const;

  // The host's index of each tensor of the graph.
  const std::vector<int>& host_tensors() const { return host_tensors_; }

 private:
  std::vector<int> Number(const TfLiteContext& context, const TfLiteIntArray* tensors);

  Graph graph_;
  std::vector<int> host_tensors_;
  std::unordered_map<int, int> numbers_;
};

struct FreeIntArray {
  void operator()(TfLiteIntArray* array) const;
};
std::unique_ptr<TfLiteIntArray, FreeIntArray> MakeIntArray(const int* values, size_t count);

}  // namespace compute_engine::tflite

#endif  // LARQ_COMPUTE_ENGINE_TFLITE_KERNELS_HOST_GRAPH_H_
