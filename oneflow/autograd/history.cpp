#include "oneflow/autograd/history.h"

#include <mutex>

#include "oneflow/autograd/basic_ops.h"
#include "oneflow/autograd/grad_mode.h"
#include "oneflow/vm/recorder.h"

namespace oneflow::autograd {
namespace {

class AccumulateGrad final : public Node {
 public:
  explicit AccumulateGrad(Tensor leaf) : leaf_(std::move(leaf)) {
    add_output(leaf_);
    priority = UINT64_MAX;  // running at once frees the incoming gradient
  }

  std::string name() const override { return "AccumulateGrad"; }
  Tensor leaf() const override { return leaf_; }

  Tensors apply(Tensors grads, std::span<const bool> /*needed*/) override {
    if (!leaf_.requires_grad()) return {};
    require(grads[0].shape() == leaf_.shape() && grads[0].dtype() == leaf_.dtype(), "a leaf of ", grads[0].dtype(), " ",
            grads[0].shape(), " has become ", leaf_.dtype(), " ", leaf_.shape(), " since the forward pass");
    accumulate_into(leaf_, std::move(grads[0]));
    return {};
  }

  Tensor run_hooks(uint32_t /*output*/, Tensor grad) const override {
    return apply_hooks(history_of(leaf_).hooks, std::move(grad));
  }

 private:
  Tensor leaf_;
};

// The history of a base after a write to one of its views. Its inputs are the old base and the view's new value.
class WriteToView final : public Node {
 public:
  WriteToView(const Tensor& base, const Tensor& view) : base_strides_(base.strides()), region_(view.geometry()) {
    region_.offset = view.numel() == 0 ? 0 : view.offset() - base.offset();
    add_output(base);
  }

  std::string name() const override { return "WriteToViewBackward"; }

  Tensors apply(Tensors grads, std::span<const bool> needed) override {
    const Tensor outside =
        basic::copy_(basic::empty(outputs[0].shape, base_strides_, outputs[0].dtype, outputs[0].device), grads[0]);
    const Tensor region = basic::as_strided(outside, region_);
    if (!needed[0]) return {Tensor(), region};
    const Tensor inside = needed[1] ? basic::clone(region) : Tensor();
    basic::copy_(region, Tensor::number(0.0));
    return {outside, inside};
  }

 private:
  Dims base_strides_;
  Geometry region_;
};

History* existing_history(const Tensor& tensor) { return static_cast<History*>(tensor.impl().autograd.get()); }

void refresh_view(const Tensor& view) {
  if (!view.is_stale_view()) return;
  const Tensor base = view.impl().base;
  const GradMode recording(true);
  set_origin(view, origin_of(basic::as_strided(base, view.geometry())));
  view.impl().history = base.impl().history;
}

}  // namespace

History::~History() {
  // A gradient may have one of its own, and so on.
  if (grad && (grad.impl().autograd || grad.impl().base)) let_go(std::make_shared<Tensor>(std::move(grad)));
}

History& history_of(const Tensor& tensor) {
  if (existing_history(tensor) == nullptr) tensor.impl().autograd = std::make_shared<History>();
  return *existing_history(tensor);
}

Edge origin_of(const Tensor& tensor) {
  refresh_view(tensor);
  const History* history = existing_history(tensor);
  return history == nullptr ? Edge() : history->origin;
}

Edge gradient_edge(const Tensor& tensor) {
  if (!tensor.requires_grad()) return {};
  if (Edge origin = origin_of(tensor)) return origin;
  History& history = history_of(tensor);
  std::shared_ptr<Node> accumulator = history.accumulator.lock();
  if (!accumulator) history.accumulator = accumulator = std::make_shared<AccumulateGrad>(tensor);
  return {std::move(accumulator), 0};
}

void set_origin(const Tensor& tensor, Edge origin) {
  History& history = history_of(tensor);
  tensor.impl().requires_grad = static_cast<bool>(origin);
  if (history.retains_grad && history.origin) history.origin.node->outputs[history.origin.output].retainer.reset();
  if (history.retains_grad && origin) origin.node->outputs[origin.output].retainer = tensor.impl().autograd;
  std::swap(history.origin, origin);
}

void set_requires_grad(const Tensor& tensor, bool required) {
  if (origin_of(tensor)) return require(required, "only a leaf can stop requiring grad; use detach()");
  require(!required || is_floating(tensor.dtype()), "only floating tensors can require grad, got ", tensor.dtype());
  tensor.impl().requires_grad = required;
  if (required) tensor.impl().base = {};  // a leaf starts a history of its own
}

void set_grad(const Tensor& tensor, const Tensor& grad) {
  if (grad) {
    require(!grad.is(tensor), "a tensor cannot be its own gradient");
    require(grad.shape() == tensor.shape() && grad.dtype() == tensor.dtype(), "the gradient of a tensor of ",
            tensor.dtype(), " ", tensor.shape(), " must match it, got ", grad.dtype(), " ", grad.shape());
    require(grad.is_global() == tensor.is_global(), "a tensor and its gradient must both be local, or both global");
    require(grad.local_device() == tensor.local_device(), "a tensor on ", tensor.local_device(),
            " cannot have a gradient on ", grad.local_device());
  }
  history_of(tensor).grad = grad;
}

void set_data(const Tensor& tensor, const Tensor& data) {
  require(!tensor.requires_grad() || is_floating(data.dtype()), "a tensor that requires grad needs floating data, got ",
          data.dtype());
  refresh_view(tensor);
  History* history = existing_history(tensor);
  if (history != nullptr &&
      (tensor.shape() != data.shape() || tensor.dtype() != data.dtype() || tensor.device() != data.device())) {
    history->accumulator.reset();
  }
  tensor.set_data(data);
}

void detach_in_place(const Tensor& tensor) {
  require(!tensor.impl().base, "a view cannot be detached in place; use detach()");
  set_origin(tensor, {});
}

void retain_grad(const Tensor& tensor) {
  require(tensor.requires_grad(), "retain_grad(): the tensor does not require grad");
  if (Edge origin = origin_of(tensor)) {
    history_of(tensor).retains_grad = true;
    set_origin(tensor, std::move(origin));
  }
}

std::shared_ptr<Hook> add_hook(const Tensor& tensor, Hook hook) {
  require(tensor.requires_grad(), "register_hook(): the tensor does not require grad");
  const Edge origin = origin_of(tensor);
  Hooks& hooks = origin ? origin.node->outputs[origin.output].hooks : history_of(tensor).hooks;
  std::erase_if(hooks, [](const std::shared_ptr<Hook>& slot) { return !*slot; });
  return hooks.emplace_back(std::make_shared<Hook>(std::move(hook)));
}

std::shared_ptr<Hook> add_post_accumulate_hook(const Tensor& leaf, Hook hook) {
  require(leaf.requires_grad() && !origin_of(leaf),
          "register_post_accumulate_grad_hook(): the tensor must be a leaf that requires grad");
  Hooks& hooks = history_of(leaf).post_accumulate_hooks;
  std::erase_if(hooks, [](const std::shared_ptr<Hook>& slot) { return !*slot; });
  return hooks.emplace_back(std::make_shared<Hook>(std::move(hook)));
}

void link_view(const Tensor& view, const Tensor& input) {
  TensorImpl& impl = view.impl();
  impl.is_untracked_view = !grad_enabled || input.impl().is_untracked_view;
  if (!grad_enabled) return;
  impl.base = input.impl().base ? input.impl().base : input;
  impl.history = impl.base.impl().history;
}

void check_rewritable(const Tensor& tensor) {
  const Tensor& base = tensor.impl().base ? tensor.impl().base : tensor;
  require(!base.requires_grad() || static_cast<bool>(origin_of(base)), base.is(tensor) ? "" : "a view of ",
          "a leaf that requires grad cannot be changed in place while gradients are on");
  require(!tensor.impl().is_untracked_view,
          "a view that was made with gradients off cannot be changed in place while they are on");
}

void rewrite_history(const Tensor& tensor, Edge origin) {
  const Tensor base = tensor.impl().base ? tensor.impl().base : tensor;
  if (!base.is(tensor)) {
    auto write = std::make_shared<WriteToView>(base, tensor);
    write->inputs = {gradient_edge(base), std::move(origin)};
    origin = {std::move(write), 0};
  }
  set_origin(base, std::move(origin));
  ++base.impl().history;
}

bool is_disposable(const Tensor& tensor) {
  const Storage& storage = tensor.storage();
  if (tensor.is_global() && (tensor.impl().mirror || !tensor.shard().storage().has_one_owner())) return false;
  return tensor.impl().has_one_owner() && storage.has_one_owner() && !storage.is_borrowed() &&
         !tensor.requires_grad() && !tensor.is_weak() && is_dense(tensor.shape(), tensor.strides());
}

void accumulate_grad(History& history, Ints strides, Device device, Tensor grad) {
  if (history.defers_conversion && grad.is_global()) device.layout = grad.layout();
  const bool moved = grad.layout() != device.layout;
  if (moved) grad = basic::move_to(grad, device, /*share=*/false);
  const std::scoped_lock turn(history.accumulating);
  if (const Tensor total = history.grad) {
    history.grad = basic::add(total, grad, grad_enabled || total.layout() != grad.layout() ? Tensor() : total);
  } else if (grad.is_global()) {
    // What has just been moved is nobody else's, and copying it would wait for the move to end.
    const bool keeps = has_strides(grad, strides) && (moved || is_disposable(grad));
    history.grad = keeps ? grad : basic::copy_(basic::empty(grad.shape(), strides, grad.dtype(), device), grad);
  } else if (is_disposable(grad) && has_strides(grad, strides) &&
             grad.storage().size() == static_cast<size_t>(grad.numel() * size_of(grad.dtype()))) {
    history.grad = grad.alias({.shape = grad.shape(), .strides = strides}, grad.dtype());
  } else {
    history.grad = basic::copy_(vm::allocate(grad.shape(), strides, grad.dtype(), device), grad);
  }
}

void accumulate_into(const Tensor& tensor, Tensor grad) {
  accumulate_grad(history_of(tensor), strides_for(tensor, MemoryFormat::Preserve), tensor.device(), std::move(grad));
  if (const Hooks& hooks = history_of(tensor).post_accumulate_hooks; !hooks.empty()) apply_hooks(hooks, tensor);
}

}  // namespace oneflow::autograd
