#pragma once

#include "oneflow/api/python/bridge.h"
#include "oneflow/tensor/tensor.h"

namespace oneflow::python {

// Shows the garbage collector the hooks that nothing but this handle keeps alive. A hook often leads back to its
// tensor, as a module's method does to a parameter.
int traverse_hooks(const Tensor& tensor, visitproc visit, void* arg);

}  // namespace oneflow::python
