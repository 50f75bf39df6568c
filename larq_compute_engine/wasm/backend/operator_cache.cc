#include "larq_compute_engine/wasm/backend/operator_cache.h"

namespace compute_engine::wasm {

void OperatorCache::Insert(Key key, XnnOperator op) {
  filters_by_bias_.emplace(std::get<1>(key), std::get<0>(key));
  operators_.emplace(std::move(key), std::move(op));
}

void OperatorCache::Erase(TensorId filter, TensorId bias) {
  operators_.erase(operators_.lower_bound({filter, bias, {}}),
                   operators_.lower_bound({filter, bias + 1, {}}));
  filters_by_bias_.erase({bias, filter});
}

void OperatorCache::Forget(TensorId tensor) {
  for (;;) {
    const auto as_filter = operators_.lower_bound({tensor, kNoTensor, {}});
    const auto as_bias = filters_by_bias_.lower_bound({tensor, kNoTensor});
    if (as_filter != operators_.end() && std::get<0>(as_filter->first) == tensor) {
      Erase(tensor, std::get<1>(as_filter->first));
    } else if (as_bias != filters_by_bias_.end() && as_bias->first == tensor) {
      Erase(as_bias->second, tensor);
    } else {
      return;
    }
  }
}

}  // namespace compute_engine::wasm
