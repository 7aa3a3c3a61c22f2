#pragma once

#include "oneflow/api/python/casters.h"

// The parts of oneflow._C besides its ops. Each is in the file of its name, and all that they add is private.
namespace oneflow::python {

void bind_autograd(py::module_& module);
void bind_comm(py::module_& module);
void bind_cuda(py::module_& module);
void bind_custom_function(py::module_& module);
void bind_data(py::module_& module);
void bind_global(py::module_& module);
void bind_graph(py::module_& module);
void bind_hooks(py::module_& module);
void bind_parallel(py::module_& module);
void bind_profiler(py::module_& module);
void bind_watch(py::module_& module);

}  // namespace oneflow::python
