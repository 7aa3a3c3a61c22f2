#pragma once

#include <optional>

#include "oneflow/base/dtype.h"
#include "oneflow/base/scoped_value.h"
#include "oneflow/device/device.h"

namespace oneflow {

// While its device has one, an op with an `autocast` key gets its floating inputs in that dtype, or in float32.
struct AutocastDTypes {
  std::optional<DType> cpu;
  std::optional<DType> cuda;

  const std::optional<DType>& on(Device device) const { return device.is_cuda() ? cuda : cpu; }
};

inline thread_local AutocastDTypes autocast_dtypes;

// Turns that off for a scope: an op's parts and its gradient formulas work in the dtypes that they are given.
struct WithoutAutocast : ScopedValue<AutocastDTypes> {
  WithoutAutocast() : ScopedValue(autocast_dtypes, {}) {}
};

}  // namespace oneflow
