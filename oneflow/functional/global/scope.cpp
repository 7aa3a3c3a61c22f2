#include "oneflow/functional/global/scope.h"

#include <algorithm>

#include "oneflow/functional/ops.h"

namespace oneflow::global {
namespace {

bool has_tensors(Args args) {
  return !std::ranges::all_of(args,
                              [](const Value& arg) { return std::ranges::all_of(arg.tensors(), &Tensor::is_weak); });
}

const Layout* named_layout(Args args) {
  for (const Value& arg : args) {
    if (const auto* device = arg.get_if<Device>()) return device->layout;
  }
  return nullptr;
}

void check_meeting(std::string_view name, const Tensor& tensor, const Placement* placement, bool allows_constants) {
  if (tensor.is_global()) {
    require(tensor.layout()->placement == placement, name, " is on ", tensor.layout()->placement,
            ", but another argument is on ", placement, "; move one with to_global()");
  } else {
    require(allows_constants || tensor.ndim() == 0, name, " is a local tensor of shape ", tensor.shape(),
            ", but another argument is global; convert it with to_global(), or use global_mode for constants");
  }
}

}  // namespace

CallScope::CallScope(const OpDef& op, Args args, const Tensor& into) : scope_(enter(op, args, into)) {}

Ambient CallScope::enter(const OpDef& op, Args args, const Tensor& into) {
  Ambient inner = ambient;
  by_user_ = ambient.op.empty();
  if (by_user_) inner.op = op.name;
  if (op.body == Body::Boxing) return inner;
  requested_ = requested_layout(op, args);
  if (const Tensor* global = find_global(args, into)) {
    const Placement* placement = global->layout()->placement;
    inner.layout = Layout::broadcast_on(placement);
    if (works_item_by_item(op)) return inner;
    for (size_t i = 0; i < args.size(); ++i) {
      for (const Tensor& tensor : args[i].tensors()) {
        check_meeting(op.params[i].name, tensor, placement, ambient.layout != nullptr);
      }
    }
    if (into) check_meeting("the destination", into, placement, /*allows_constants=*/true);
  } else {
    inner.layout = requested_;
  }
  by_user_ &= named_layout(args) != nullptr;
  return inner;
}

void CallScope::settle(Tensors& results) const {
  if (requested_ == nullptr) return;
  for (Tensor& result : results) {
    if (by_user_) requested_->check_fits(result.shape());
    const Layout* layout = requested_->fitted_to(result.ndim());
    if (result.layout() != layout) result = functional::to_global(result, {.layout = layout}, {}, false);
  }
}

const Layout* requested_layout(const OpDef& op, Args args) {
  if (const Layout* named = named_layout(args)) return named;
  const bool constructs = std::ranges::find(op.params, ParamType::Device, &Param::type) != op.params.end();
  return constructs && !has_tensors(args) ? ambient.layout : nullptr;
}

bool works_item_by_item(const OpDef& op) {
  const auto is_written_list = [](const Param& param) { return param.written && param.type == ParamType::TensorList; };
  return op.dims == nullptr && std::ranges::any_of(op.params, is_written_list);
}

const Tensor* find_global(Args args, const Tensor& into) {
  for (const Value& arg : args) {
    for (const Tensor& tensor : arg.tensors()) {
      if (tensor.is_global()) return &tensor;
    }
  }
  return into && into.is_global() ? &into : nullptr;
}

}  // namespace oneflow::global
