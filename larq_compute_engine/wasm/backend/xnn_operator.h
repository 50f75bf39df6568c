// Ownership of XNNPACK's operators, and its statuses as ours.
#ifndef LARQ_COMPUTE_ENGINE_WASM_BACKEND_XNN_OPERATOR_H_
#define LARQ_COMPUTE_ENGINE_WASM_BACKEND_XNN_OPERATOR_H_

#include <xnnpack.h>

#include <cstddef>
#include <memory>

#include "larq_compute_engine/core/base/status.h"

namespace compute_engine::wasm {

// `doing` completes "XNNPACK could not ...".
Status XnnStatus(xnn_status status, const char* doing);

struct DeleteXnnOperator {
  void operator()(xnn_operator_t op) const;
};
using XnnOperator = std::unique_ptr<xnn_operator, DeleteXnnOperator>;

// Takes over what one of XNNPACK's create functions gave. On success `owner` is not null.
Status AdoptOperator(xnn_status status, xnn_operator_t created, XnnOperator* owner);

// Calls `create(arguments..., &op)`, and adopts the result.
template <typename Create, typename... Arguments>
Status CreateOperator(XnnOperator* owner, Create create, Arguments... arguments) {
  xnn_operator_t created = nullptr;
  const xnn_status status = create(arguments..., &created);
  return AdoptOperator(status, created, owner);
}

// How many operators exist, cached or not.
size_t LiveOperators();

}  // namespace compute_engine::wasm

#endif  // LARQ_COMPUTE_ENGINE_WASM_BACKEND_XNN_OPERATOR_H_
