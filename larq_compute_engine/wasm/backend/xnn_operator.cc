#include "larq_compute_engine/wasm/backend/xnn_operator.h"

namespace compute_engine::wasm {
namespace {

size_t live_operators = 0;

}  // namespace

Status XnnStatus(xnn_status status, const char* doing) {
  switch (status) {
    case xnn_status_success:
      return {};
    case xnn_status_invalid_parameter:
      return Status::Error("XNNPACK could not %s: a parameter is invalid", doing);
    case xnn_status_unsupported_parameter:
      return Status::Error("XNNPACK could not %s: a parameter is unsupported", doing);
    case xnn_status_out_of_memory:
      return Status::Error("XNNPACK could not %s: there is not enough memory", doing);
    default:
      return Status::Error("XNNPACK could not %s: status %d", doing, status);
  }
}

void DeleteXnnOperator::operator()(xnn_operator_t op) const {
  xnn_delete_operator(op);
  --live_operators;
}

Status AdoptOperator(xnn_status status, xnn_operator_t created, XnnOperator* owner) {
  LCE_RETURN_IF_ERROR(XnnStatus(status, "create its operator"));
  LCE_REQUIRE(created != nullptr, "XNNPACK gave a null operator");
  ++live_operators;
  owner->reset(created);
  return {};
}

size_t LiveOperators() { return live_operators; }

}  // namespace compute_engine::wasm
