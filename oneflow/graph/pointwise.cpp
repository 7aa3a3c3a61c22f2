#include "oneflow/graph/pointwise.h"

namespace oneflow::graph {

bool is_pointwise(const Node& node) {
  if (node.op == nullptr || (node.op->body != Body::Map && !is_copy(node)) || crosses_devices(node)) return false;
  const Tensor& output = node.outputs[0];
  return output.numel() > 0 && (output.is_contiguous() || is_dense(output.shape(), output.strides()));
}

bool is_in_step(const Tensor& operand, const Node& node) {
  const Tensor& output = node.outputs[0];
  if (operand.numel() != output.numel()) return false;
  return (operand.is_contiguous() && output.is_contiguous()) || same_layout(operand, output);
}

bool same_elements(const Tensor& a, const Tensor& b) {
  return &a.storage() == &b.storage() && a.offset() == b.offset() && a.numel() == b.numel() && a.dtype() == b.dtype();
}

bool can_share_loop(const Node& first, const Node& second) {
  bool can = first.outputs[0].numel() == second.outputs[0].numel() && device_of(first) == device_of(second);
  const auto check = [&](const Node& writer, const Node& other) {
    const Tensor& written = writer.outputs[0];
    for_each_access(other, [&](const Tensor& operand, Access) {
      if (&operand.storage() == &written.storage()) {
        can &= same_elements(operand, written) && is_in_step(operand, other);
      }
    });
  };
  check(first, second);
  check(second, first);
  return can;
}

}  // namespace oneflow::graph
