#pragma once

#include <string_view>

#include "oneflow/base/scoped_value.h"
#include "oneflow/tensor/layout.h"

namespace oneflow {

// What the calls on this thread inherit from an enclosing op on global tensors, or from `global_mode`. It lets
// composites and gradient formulas make and use constants without a word about placements.
struct Ambient {
  // While set, constructors give global tensors of this layout, and a local tensor that meets a global one counts
  // as broadcast.
  const Layout* layout = nullptr;

  // The op that the user called, or the running node of a backward pass: for messages and reports.
  std::string_view op;
};

inline thread_local Ambient ambient;

struct AmbientScope : ScopedValue<Ambient> {
  explicit AmbientScope(const Ambient& inner) : ScopedValue(ambient, inner) {}
};

// Where constructors put a local tensor if they are given no device. Composites and gradient formulas run with that of
// their arguments, and so need not say a word about devices either.
inline thread_local Device ambient_device;

struct DeviceScope : ScopedValue<Device> {
  explicit DeviceScope(Device inner) : ScopedValue(ambient_device, inner) {}
};

// While set, the other ranks are imagined: tensors have no values, and nothing may wait for a message.
inline thread_local bool is_dry_run = false;

}  // namespace oneflow
