#pragma once

#include "oneflow/api/python/bridge.h"
#include "oneflow/schema/op_def.h"

// The keyword `out`: a tensor, or for an op with several results, a tuple or a list of them.
namespace oneflow::python {

// No destination changes unless all can take their results. One without elements takes on its result's shape.
Tensors call_with_out(const OpDef& op, Args args, PyObject* out);

// A constructor that is given no dtype or no device makes its result in the destination's.
void take_defaults_from(PyObject* out, Arguments& args, std::span<const Param> params);

}  // namespace oneflow::python
