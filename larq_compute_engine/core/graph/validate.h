// The one validation that every host's nodes go through, which also infers their shapes.
#ifndef LARQ_COMPUTE_ENGINE_CORE_GRAPH_VALIDATE_H_
#define LARQ_COMPUTE_ENGINE_CORE_GRAPH_VALIDATE_H_

#include "larq_compute_engine/core/base/status.h"
#include "larq_compute_engine/core/graph/graph.h"

namespace compute_engine {

// Checks the limit on the elements of a tensor, which holds for the host's ops too.
Status CheckSizes(const std::vector<Tensor>& tensors, const Node& node);

// Checks one node against its tensors, fills in its spec, and gives its output's shape.
Status ValidateNode(const std::vector<Tensor>& tensors, Node& node, Shape* output_shape);

// Does that for all nodes in order, and sets the shapes. An error names the op and its index.
Status ValidateGraph(Graph& graph);

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_GRAPH_VALIDATE_H_
