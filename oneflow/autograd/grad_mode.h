#pragma once

#include "oneflow/base/scoped_value.h"

namespace oneflow::autograd {

// Whether ops record history on this thread.
inline thread_local bool grad_enabled = true;

struct GradMode : ScopedValue<bool> {
  explicit GradMode(bool enabled) : ScopedValue(grad_enabled, enabled) {}
};

}  // namespace oneflow::autograd
