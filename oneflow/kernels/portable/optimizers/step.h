#pragma once

#include <array>

#include "oneflow/kernels/portable/fault.h"
#include "oneflow/kernels/portable/optimizers/rule.cuh"
#include "oneflow/kernels/portable/optimizers/tensor_lists.h"

// Each device brings its own apply_rule().
#ifdef ONEFLOW_CUDA_PLUGIN
#include "oneflow/kernels/cuda/optimizer_step.h"
#else
#include "oneflow/kernels/host/optimizer_step.h"
#endif

namespace oneflow::kernels::optimizers {

inline Momentum momentum_of(Hyperparameter value, Views buffers) {
  return {.value = value,
          .has_buffers = value.is_on_host() ? value != 0 : !buffers.empty(),
          .fault = make_fault("expected momentum_buffers, since the momentum is not 0")};
}

// A list that only a momentum needs.
inline TensorList if_used(const Momentum& momentum, std::string_view name, Views tensors) {
  return momentum.has_buffers ? TensorList{name, tensors} : if_given(name, {});
}

// Checks the lists, and unless `skip` is set, applies the rule to every element and counts the step.
template <class Rule>
void take_step(const Rule& rule, const std::array<TensorList, Rule::kLists>& lists,
               const std::array<TensorList, Rule::kScalars>& scalars, const View& skip, Views selections = {}) {
  const Operands operands{lists, scalars, selections};
  check_operands(operands);
  apply_rule(rule, operands, skip);
}

}  // namespace oneflow::kernels::optimizers
