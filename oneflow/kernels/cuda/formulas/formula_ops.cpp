#include "oneflow/kernels/cuda/formulas/formula_ops.h"

#include <numeric>
#include <unordered_map>

#include "oneflow/kernels/cuda/formulas/group_launch.h"

namespace oneflow::cuda {
namespace {

// One op's kernel. The details are its dtypes and its variant, four bits each.
struct Key {
  std::string_view op;
  uint64_t details;

  bool operator==(const Key&) const = default;
};

struct KeyHash {
  size_t operator()(const Key& key) const { return std::hash<std::string_view>()(key.op) + key.details; }
};

// The group of one step or one reduction, over all the operands that are inputs.
const CompiledGroup& kernel_of(std::string_view op, DType dtype, std::span<const Elements> inputs, DType result,
                               bool reduces, Variant variant) {
  thread_local std::unordered_map<Key, CompiledGroup, KeyHash> kernels;
  dtype = lane_dtype(dtype);
  Key key = {.op = op, .details = 0};
  const auto note = [&](auto detail) { key.details = key.details << 4 | static_cast<uint64_t>(detail); };
  for (const Elements& input : inputs) note(input.dtype);
  for (const DType other : {dtype, result}) note(other);
  note(variant.frame);
  note(variant.width);
  if (const auto found = kernels.find(key); found != kernels.end()) [[likely]] {
    return found->second;
  }

  Group group;
  Group::Step step = {.op = op, .dtype = dtype, .inputs = std::vector<size_t>(inputs.size()), .result = result};
  std::iota(step.inputs.begin(), step.inputs.end(), 0);
  for (const Elements& input : inputs) group.inputs.push_back({.dtype = input.dtype});
  if (reduces) {
    group.reduction = std::move(step);
  } else {
    group.steps = {std::move(step)};
    group.stored = {inputs.size()};
  }
  const CompiledGroup compiled(group, variant);
  key.op = op.empty() ? "" : find_formula(op)->name;  // which outlives the caller's
  return kernels.emplace(key, compiled).first->second;
}

DType integer_as_large_as(DType dtype) {
  const int64_t size = size_of(dtype);
  if (size <= 2) return size == 1 ? DType::UInt8 : DType::Int16;
  return size == 4 ? DType::Int32 : DType::Int64;
}

}  // namespace

void run_map(std::string_view op, DType dtype, kernels::Views inputs, const kernels::View& out) {
  const Dims order = stride_order(out.strides);
  Operands operands;
  for (const kernels::View& input : inputs) {
    operands.push_back(input.device.is_cuda() ? elements_of(input, out.shape, order)
                                              : value_of(input, op.empty() ? out.dtype : lane_dtype(dtype)));
  }
  operands.push_back(elements_of(out, out.shape, order));
  // A plain copy only moves bits, so one kernel serves all dtypes of a size.
  if (op.empty() && operands[0].dtype == out.dtype)
    operands[0].dtype = operands[1].dtype = integer_as_large_as(out.dtype);
  launch_map(operands, out.numel(), [&](Variant variant) -> const CompiledGroup& {
    return kernel_of(op, op.empty() ? DType::Int32 : dtype, {operands.data(), inputs.size()}, operands.back().dtype,
                     false, variant);
  });
}

void run_reduce(std::string_view op, DType dtype, const kernels::View& input, uint64_t reduced,
                const kernels::View& out) {
  Operands operands;
  operands.push_back({.data = input.bytes, .dtype = input.dtype, .axes = {{extent_of(input.shape, input.strides), 1}}});
  launch_reduce(operands, input, reduced, dtype, out, [&](Variant variant) -> const CompiledGroup& {
    return kernel_of(op, dtype, {operands.data(), 1}, out.dtype, true, variant);
  });
}

}  // namespace oneflow::cuda
