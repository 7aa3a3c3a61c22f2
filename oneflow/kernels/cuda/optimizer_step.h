#pragma once

#include <algorithm>
#include <list>

#include "oneflow/device/cuda/launch.h"
#include "oneflow/kernels/cuda/optimizer_step.cuh"
#include "oneflow/kernels/cuda/packet.h"
#include "oneflow/kernels/cuda/temporary.h"
#include "oneflow/kernels/portable/optimizers/tensor_lists.h"

// The host's side of optimizer_step.cuh.
namespace oneflow::kernels::optimizers {

// Copies of the tensors that are not laid out as the kernel needs.
class Restrided {
 public:
  // The address of the tensor's elements, gapless and in the order of its parameter's.
  void* like(const View& parameter, const View& tensor, bool written);
  // Copies back those that are written.
  void finish();

 private:
  struct Copy {
    Copy(const View& original, Ints strides, bool written)
        : original(original), dense(original.dtype, original.shape, strides), written(written) {}

    View original;
    cuda::Temporary dense;
    bool written;
  };

  std::list<Copy> copies_;
};

// Steps the parameters that have T's dtype.
template <class T, class Rule>
void apply_rule_in(DType dtype, const Rule& rule, const Operands& operands, Number<double> skip) {
  using Kernel = cuda::Step<Rule, T>;
  static_assert(Kernel::kMostEntries <= Kernel::kThreads);
  const Views parameters = operands.parameters();
  // A parameter that is listed twice takes its two updates one after the other.
  const int most = has_repeats(parameters) ? 1 : Kernel::kMostEntries;
  Kernel kernel = {.rule = rule, .skip = skip, .advances = false, .size = 0, .entries = {}};
  Restrided restrided;
  int64_t blocks = 0;
  const auto flush = [&] {
    kernel.advances = false;
    cuda::launch({.blocks = {blocks}, .threads = {Kernel::kThreads}}, kernel);
    restrided.finish();
    kernel.advances = true;
    if (!operands.scalars[0].tensors.empty())
      cuda::launch({.blocks = {1}, .threads = {round_up(kernel.size, cuda::kWarpSize)}}, kernel);
    blocks = kernel.size = 0;
  };

  for (size_t i = 0; i < parameters.size(); ++i) {
    const View& parameter = parameters[i];
    if (parameter.dtype != dtype) continue;
    typename Kernel::Entry& entry = kernel.entries[kernel.size++] = {};
    uintptr_t addresses = 0;
    for (int list = 0; list < Rule::kLists; ++list) {
      const TensorList& given = operands.lists[list];
      if (!given.tensors.empty()) entry.lists[list] = restrided.like(parameter, given.tensors[i], given.written);
      addresses |= reinterpret_cast<uintptr_t>(entry.lists[list]);
    }
    operands.find_scalars(i, entry.scalars);
    if (!operands.selections.empty()) {
      entry.selection = static_cast<bool*>(restrided.like(parameter, operands.selections[i], false));
    }
    entry.count = parameter.numel();
    entry.first_block = static_cast<int>(blocks);
    entry.is_aligned = addresses % sizeof(typename Kernel::Values) == 0;
    blocks += ceil_div(entry.count, Kernel::kBlockElements);
    if (kernel.size == most) flush();
  }
  if (kernel.size > 0) flush();
}

template <class Rule>
void apply_rule(const Rule& rule, const Operands& operands, Number<double> skip) {
  const Views parameters = operands.parameters();
  for (const DType dtype : {DType::Float16, DType::BFloat16, DType::Float32, DType::Float64}) {
    if (std::ranges::find(parameters, dtype, &View::dtype) == parameters.end()) continue;
    cuda::visit_floats(dtype, [&]<class T> { apply_rule_in<T>(dtype, rule, operands, skip); });
  }
}

}  // namespace oneflow::kernels::optimizers
