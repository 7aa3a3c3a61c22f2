#include "oneflow/functional/execute.h"

#include <utility>

#include "oneflow/device/cuda_plugin.h"
#include "oneflow/functional/copies.h"
#include "oneflow/functional/ops.h"
#include "oneflow/schema/dims.h"
#include "oneflow/schema/dtype_rules.h"
#include "oneflow/schema/infer.h"
#include "oneflow/tensor/ambient.h"
#include "oneflow/vm/recorder.h"
#include "oneflow/vm/vm.h"

namespace oneflow {
namespace {

// An op's arguments, copied only if one of them has to be replaced.
class StagedArgs {
 public:
  explicit StagedArgs(Args args) : args_(args) {}

  Args args() const { return args_; }
  void replace(size_t param, size_t item, Tensor tensor) {
    if (copies_.empty()) {
      copies_ = args_;
      args_ = copies_;
    }
    copies_[param].tensors()[item] = std::move(tensor);
  }

 private:
  Args args_;
  Arguments copies_;
};

Tensor allocate(const TensorSpec& spec, DType dtype, Device device) {
  return spec.strides ? vm::allocate(spec.shape, *spec.strides, dtype, device)
                      : vm::allocate(spec.shape, dtype, device);
}

// A pointwise loop may read the very element that it writes, but no other of its output's.
bool would_clobber(const Tensor& out, const Tensor& input) {
  return may_overlap(out, input) && !(out.data() == input.data() && out.dtype() == input.dtype() &&
                                      out.shape() == input.shape() && out.strides() == input.strides());
}

// A 0-d tensor on the host counts as a number, and may meet any other. So may the indices of a subscript.
Device common_device(const OpDef& op, Args args, const Tensor& into) {
  if (!cuda::in_use()) return {};
  const Device device = into ? into.local_device() : device_of(args);
  for (size_t i = 0; i < args.size(); ++i) {
    const bool are_indices = op.params[i].type == ParamType::TensorList && op.params[i].role == DTypeRole::Int64;
    const bool is_result = std::cmp_equal(i, op.returned_param);
    for (const Tensor& tensor : args[i].tensors()) {
      const bool follows = !tensor.local_device().is_cuda() && (are_indices || (tensor.ndim() == 0 && !is_result));
      require(tensor.local_device() == device || follows, "expected all tensors on one device, but ", op.params[i].name,
              " is on ", tensor.local_device(), " and another is on ", device);
    }
  }
  return device;
}

Tensor execute_map(const OpDef& op, Args args, const Inference& inference, const Tensor& into) {
  const TensorSpec& spec = inference.outputs[0];
  const bool gives_number = !into && spec.shape.empty() && all_weak(args);
  const Device device = gives_number ? Device() : common_device(op, args, into);
  if (into) {
    check_destination(into, spec.shape, spec.dtype);
    check_writable(into);
  }
  Tensor out = into ? into : allocate(spec, spec.dtype, device);
  // Loops compute in at least 32 bits. Integer arithmetic and comparisons must still see a number as the narrow
  // dtype would hold it.
  const bool rounds_numbers =
      size_of(inference.dtype) < 4 && (!is_floating(inference.dtype) || spec.dtype == DType::Bool);
  StagedArgs staged(args);
  for (size_t i = 0; i < args.size(); ++i) {
    for (const Tensor& input : args[i].tensors()) {
      const bool is_operand = op.params[i].role == DTypeRole::Common;
      if (rounds_numbers && is_operand && input.ndim() == 0 && input.dtype() != inference.dtype) {
        staged.replace(i, 0, copy_of(input, inference.dtype, input.local_device()));
      } else if (into && would_clobber(into, input)) {
        staged.replace(i, 0, copy_of(input, input.dtype(), input.local_device()));
      }
    }
  }
  if (into) into.note_write();
  if (out.numel() > 0) vm::run({.op = op, .args = staged.args(), .outputs = {&out, 1}, .dtype = inference.dtype});
  if (gives_number) out.impl().weak = true;
  return out;
}

// Where a kernel runs, and whether it sees 16-bit floats as float32 there.
struct Site {
  Site(const OpDef& op, Device home)
      : device(op.on_host ? Device() : home), widens(device.is_cuda() ? op.widens_on_gpu : op.widens) {}

  DType seen(DType dtype) const { return widens ? widened(dtype) : dtype; }

  Device device;
  bool widens;
};

// A copy of the input in the dtype, layout and memory that the kernel takes, or nothing if it is fine as it is.
Tensor stage_input(const OpDef& op, const Param& param, const Tensor& input, const Inference& inference,
                   const Site& site, const Tensor& written) {
  DType dtype = input.dtype();
  if (op.dtype_rule != DTypeRule::Any && param.role != DTypeRole::Any) {
    dtype = dtype_for(param.role, site.seen(inference.dtype));
  }
  // A kernel takes a number by value, and a message's sender is written by the host.
  const bool may_stay = param.type == ParamType::TensorOrScalar || (op.communicates && param.written);
  const Device device = may_stay && !input.local_device().is_cuda() ? Device() : site.device;
  const MemoryFormat format = input.ndim() == 4 ? inference.format : MemoryFormat::Contiguous;
  const bool fits =
      dtype == input.dtype() && device == input.local_device() && (param.strided || input.is_contiguous(format));
  const bool clobbered = written && !param.written && may_overlap(written, input);
  return fits && !clobbered ? Tensor() : copy_of(input, dtype, device, format);
}

// The one op whose tensors may lie on different devices.
Tensors assign_across_devices(const Tensor& target, const Tensor& source) {
  check_writable(target);
  target.note_write();
  copy(target, source);
  Tensors results;
  results.push_back(target);
  return results;
}

Tensors execute_kernel(const OpDef& op, Args args, const Inference& inference) {
  if (&op == &ops::assign_ && args[0].tensor().local_device() != args[1].tensor().local_device()) {
    return assign_across_devices(args[0].tensor(), args[1].tensor());
  }
  const Device home = common_device(op, args, {});
  const Site site(op, home);
  const Tensor returned = op.returned_param >= 0 ? args[op.returned_param].tensor() : Tensor();
  StagedArgs staged(args);
  SmallVector<std::pair<Tensor, Tensor>, 2> write_backs;
  bool has_work = op.communicates;  // other ranks count on this one even if it holds nothing
  for (size_t i = 0; i < args.size(); ++i) {
    const Param& param = op.params[i];
    const std::span<const Tensor> inputs = args[i].tensors();
    // A random constructor draws even for an empty shard, as the other ranks do for theirs.
    has_work |= param.type == ParamType::Generator && op.dims != nullptr && op.dims->inputs.empty();
    for (size_t item = 0; item < inputs.size(); ++item) {
      if (param.written) {
        check_writable(inputs[item]);
        inputs[item].note_write();
        has_work = true;
      }
      if (const Tensor stand_in = stage_input(op, param, inputs[item], inference, site, returned)) {
        staged.replace(i, item, stand_in);
        if (param.written) write_backs.emplace_back(inputs[item], stand_in);
      }
    }
  }
  Tensors outputs;
  for (const TensorSpec& spec : inference.outputs) {
    has_work |= outputs.emplace_back(allocate(spec, site.seen(spec.dtype), site.device)).numel() > 0;
  }
  if (has_work) vm::run({.op = op, .args = staged.args(), .outputs = outputs, .dtype = inference.dtype});

  for (const auto& [original, stand_in] : write_backs) copy(original, stand_in);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const DType dtype = inference.outputs[i].dtype;
    if (outputs[i].dtype() != dtype || site.device != home) outputs[i] = copy_of(outputs[i], dtype, home);
  }
  if (returned) outputs.push_back(returned);
  return outputs;
}

// A number that is given a shape becomes a constant like any other, and so belongs on the ambient device.
Tensors view_of_number(const OpDef& op, Args args) {
  if (!ambient_device.is_cuda()) return op.view(args);
  Arguments moved = args;
  moved[0] = copy_of(args[0].tensor(), args[0].tensor().dtype(), ambient_device);
  return op.view(moved);
}

}  // namespace

void check_writable(const Tensor& tensor) {
  require(tensor.storage().is_writable(), "the tensor shares read-only memory; clone it before writing");
  require(tensor.is_contiguous() || !may_overlap_itself(tensor.shape(), tensor.strides()),
          "cannot write to a tensor whose elements share memory, with shape ", tensor.shape(), " and strides ",
          tensor.strides(), "; clone it first");
}

void check_destination(const Tensor& into, const Dims& shape, DType dtype) {
  require(into.shape() == shape, "a result of shape ", shape, " does not fit a tensor of shape ", into.shape());
  require(can_cast(dtype, into.dtype()), "a result of ", dtype, " cannot be stored in a tensor of ", into.dtype());
}

Tensors execute(const OpDef& op, Args args, const Tensor& into) {
  if (op.body == Body::View) return args[0].tensor().is_weak() ? view_of_number(op, args) : op.view(args);
  const Inference inference = infer(op, args);
  if (op.body != Body::Map) return execute_kernel(op, args, inference);
  Tensors results;
  results.push_back(execute_map(op, args, inference, into));
  return results;
}

}  // namespace oneflow
