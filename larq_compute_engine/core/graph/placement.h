// Decides where tensors live. Fewer bytes mean fewer cache misses: a residual is overwritten by
// the sum that replaces it, and the inputs of a concatenation are computed straight into it.
#ifndef LARQ_COMPUTE_ENGINE_CORE_GRAPH_PLACEMENT_H_
#define LARQ_COMPUTE_ENGINE_CORE_GRAPH_PLACEMENT_H_

#include <cstddef>
#include <vector>

#include "larq_compute_engine/core/graph/fuse.h"
#include "larq_compute_engine/core/graph/graph.h"

namespace compute_engine {

// A tensor is some channels of its root, which is a dense tensor: often itself.
struct Place {
  int root;
  size_t offset_bytes;
};

// Gives each tensor its place, and drops the chains that would copy a slice onto itself.
std::vector<Place> ShareTensors(const Graph& graph, std::vector<Chain>& chains);

struct Arena {
  std::vector<size_t> offsets;  // Of each root that the host does not hold.
  size_t bytes = 0;
};

// `phases` does not fall from one chain to the next; chains of one phase may run interleaved.
Arena PlanArena(const Graph& graph, const std::vector<Chain>& chains,
                const std::vector<Place>& places, const std::vector<size_t>& phases);

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_GRAPH_PLACEMENT_H_
