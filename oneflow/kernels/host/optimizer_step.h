#pragma once

#include "oneflow/device/cpu_isa.h"
#include "oneflow/kernels/host/stretches.h"
#include "oneflow/kernels/portable/number.cuh"

namespace oneflow::kernels {

ONEFLOW_DECLARE_PER_ISA(template <class Rule> void update_stretch(const Rule& rule, float* const* scalars,
                                                                  const optimizers::Stretch& stretch))

namespace optimizers {

template <class Rule>
void apply_rule(const Rule& rule, const Operands& operands, Number<double> skip) {
  static_assert(Rule::kLists <= kMostTensorLists);
  if (skip != 0) return;
  const auto update = ONEFLOW_FOR_THIS_CPU(update_stretch<Rule>);
  for_each_stretch(operands, [&](const Stretch& stretch) {
    float* scalars[Rule::kScalars];
    operands.find_scalars(stretch.parameter, scalars);
    update(rule, scalars, stretch);
  });
  for (size_t i = 0; i < operands.scalars[0].tensors.size(); ++i) {
    float* scalars[Rule::kScalars];
    operands.find_scalars(i, scalars);
    rule.advance(scalars);
  }
}

}  // namespace optimizers
}  // namespace oneflow::kernels
