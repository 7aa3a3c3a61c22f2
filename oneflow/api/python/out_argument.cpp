#include "oneflow/api/python/out_argument.h"

#include <algorithm>

#include "oneflow/api/python/tensor_object.h"
#include "oneflow/autograd/basic_ops.h"
#include "oneflow/autograd/grad_mode.h"
#include "oneflow/autograd/history.h"
#include "oneflow/functional/execute.h"
#include "oneflow/functional/ops.h"

namespace oneflow::python {
namespace {

void check_untracked(const Tensor& tensor) {
  require(!autograd::grad_enabled || !tensor.requires_grad(),
          "out= does not support gradients, but an argument requires grad");
}

const Tensor& destination(PyObject* out) {
  require<ErrorKind::TypeError>(is_tensor(out), "argument 'out' must be Tensor, not ", type_name(out));
  check_untracked(unwrap(out));
  return unwrap(out);
}

Tensors destinations(PyObject* out, Py_ssize_t count) {
  if (count <= 1) return {destination(out)};
  require<ErrorKind::TypeError>((PyTuple_Check(out) || PyList_Check(out)) && PySequence_Fast_GET_SIZE(out) == count,
                                "argument 'out' must be a tuple of ", count, " Tensors");
  Tensors targets;
  for (PyObject* item : std::span(PySequence_Fast_ITEMS(out), count)) targets.push_back(destination(item));
  return targets;
}

void store(const Tensor& target, const Tensor& result) {
  if (target.numel() > 0) return void(functional::assign_(target, result));
  const Dims& shape = result.shape();
  const Tensor resized = autograd::basic::empty(shape, contiguous_strides(shape), target.dtype(), target.device());
  autograd::set_data(target, functional::assign_(resized, result));
}

}  // namespace

Tensors call_with_out(const OpDef& op, Args args, PyObject* out) {
  require<ErrorKind::TypeError>(!op.returns_list && op.body != Body::View, "these arguments do not go with 'out'");
  for (const Value& arg : args) std::ranges::for_each(arg.tensors(), check_untracked);
  Tensors targets = destinations(out, std::ssize(op.results));
  if (targets.size() == 1 && targets[0].numel() > 0) return call(op, args, targets[0]);
  const Tensors results = call(op, args);
  for (size_t i = 0; i < results.size(); ++i) {
    const bool is_resized = targets[i].numel() == 0;
    check_destination(targets[i], (is_resized ? targets[i] : results[i]).shape(), results[i].dtype());
    if (!is_resized) check_writable(targets[i]);
  }
  for (size_t i = 0; i < results.size(); ++i) store(targets[i], results[i]);
  return targets;
}

void take_defaults_from(PyObject* out, Arguments& args, std::span<const Param> params) {
  const Tensor& target = destination(out);
  for (size_t i = 0; i < params.size(); ++i) {
    if (args[i].get_if<std::monostate>() == nullptr) continue;
    if (params[i].type == ParamType::DType) args[i] = target.dtype();
    if (params[i].type == ParamType::Device) args[i] = target.device();
  }
}

}  // namespace oneflow::python
