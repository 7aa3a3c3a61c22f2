#include "oneflow/autograd/node.h"

#include <atomic>

#include "oneflow/autograd/inspection.h"

namespace oneflow::autograd {
namespace {

std::atomic<uint64_t> nodes_made{0};

}  // namespace

Node::Node() : priority(nodes_made.fetch_add(1, std::memory_order_relaxed)) {
  if (const auto describe = anomaly_detection.describe_caller) made_at = std::make_unique<std::string>(describe());
}

uint64_t Node::count_made() { return nodes_made.load(std::memory_order_relaxed); }

Tensor Node::run_hooks(uint32_t output, Tensor grad) const {
  return apply_hooks(outputs[output].hooks, std::move(grad));
}

uint32_t Node::add_output(const Tensor& tensor) {
  outputs.push_back(
      {.shape = tensor.shape(), .dtype = tensor.dtype(), .device = tensor.device(), .hooks = {}, .retainer = {}});
  return static_cast<uint32_t>(outputs.size() - 1);
}

// Works on copies, since a hook may add or remove hooks, itself included.
Tensor apply_hooks(Hooks hooks, Tensor grad) {  // NOLINT(performance-unnecessary-value-param)
  for (const std::shared_ptr<Hook>& slot : hooks) {
    const Hook hook = *slot;
    if (!hook) continue;
    Tensor replacement = hook(grad);
    require(replacement.shape() == grad.shape() && replacement.dtype() == grad.dtype(), "a hook turned a gradient of ",
            grad.dtype(), " ", grad.shape(), " into one of ", replacement.dtype(), " ", replacement.shape());
    grad = std::move(replacement);
  }
  return grad;
}

}  // namespace oneflow::autograd
