#pragma once

#include "oneflow/api/python/bridge.h"
#include "oneflow/schema/op_def.h"

namespace oneflow::python {

// A tensor, a bool, None or a tuple, as the op's signature says. `function` is what the user called.
PyObject* results_to_python(std::string_view function, const OpDef& op, Tensors& results);

// The named tuple in which a function gives several results, as oneflow.return_types shows it. Null if it has none.
PyTypeObject* result_type_of(std::string_view function);

}  // namespace oneflow::python
