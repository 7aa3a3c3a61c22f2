#include "oneflow/schema/op_def.h"

#include "oneflow/device/cuda_plugin.h"
#include "oneflow/tensor/ambient.h"

namespace oneflow {

Device Instruction::device() const {
  if (!cuda::in_use()) return {};
  if (!outputs.empty()) return outputs[0].local_device();
  Device read;
  for (size_t i = 0; i < args.size(); ++i) {
    for (const Tensor& tensor : args[i].tensors()) {
      if (!tensor.local_device().is_cuda()) continue;
      if (op.params[i].written) return tensor.local_device();
      read = tensor.local_device();
    }
  }
  return read;
}

Device device_of(Args args) {
  if (!cuda::in_use()) return {};
  std::optional<Device> found;
  for (const Value& arg : args) {
    if (const auto* named = arg.get_if<Device>(); named != nullptr && named->layout == nullptr) return *named;
    for (const Tensor& tensor : arg.tensors()) {
      if (!tensor.is_weak() && !(found && found->is_cuda())) found = tensor.local_device();
    }
  }
  return found.value_or(ambient_device);
}

const OpDef& op_named(std::string_view name) {
  for (const OpDef* op : all_ops()) {
    if (op->name == name) return *op;
  }
  fail("there is no op named ", name);
}

}  // namespace oneflow
