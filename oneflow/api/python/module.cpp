#include <unistd.h>

#include "oneflow/api/python/callable.h"
#include "oneflow/api/python/dlpack.h"
#include "oneflow/api/python/host_data.h"
#include "oneflow/api/python/module.h"
#include "oneflow/api/python/results.h"
#include "oneflow/autograd/history.h"
#include "oneflow/base/thread_pool.h"
#include "oneflow/device/cpu_allocator.h"
#include "oneflow/device/cpu_isa.h"
#include "oneflow/device/host.h"
#include "oneflow/schema/autocast.h"
#include "oneflow/tensor/ambient.h"

namespace oneflow::python {
namespace {

void run_without_gil(FunctionRef<void()> work) {
  PyThreadState* state = PyEval_SaveThread();
  std::exception_ptr error;
  try {
    work();
  } catch (...) {
    error = std::current_exception();
  }
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    // Python is exiting and wants to unwind this daemon thread, whose destructors would need the GIL.
    while (true) pause();
  }
  if (error) std::rethrow_exception(error);
}

void check_signals() {
  if (PyErr_CheckSignals() != 0) throw PythonError();
}

void translate_exception(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const Error& error) {
    raise_in_python(error);
  } catch (const PythonError& error) {
    raise_in_python(error);
  }
}

Device device_from(py::handle object) {
  const std::optional<Device> device = from_python<Device>(object.ptr());
  if (!device) fail<ErrorKind::TypeError>("expected a device, got ", type_name(object.ptr()));
  return *device;
}

void bind_ops(py::module_& module) {
  add_tensor_type(module.ptr());
  for (const PyMethodDef& function : op_functions()) {
    const Object object(
        PyCFunction_NewEx(const_cast<PyMethodDef*>(&function), module.ptr(), module.attr("__name__").ptr()));
    module.attr(function.ml_name) = py::handle(object.get());
  }
  module.def("_result_type", [](std::string_view function) {
    PyTypeObject* type = result_type_of(function);
    return py::reinterpret_borrow<py::object>(type == nullptr ? Py_None : reinterpret_cast<PyObject*>(type));
  });
}

void bind_construction(py::module_& module) {
  module.def("_set_tensor_class", [](py::handle subclass) { set_tensor_class(subclass.ptr()); });
  module.def("_make_subclass", [](py::handle subclass, const Tensor& data, bool requires_grad) {
    Tensor tensor = data.alias();
    tensor.impl().own_writes = nullptr;
    autograd::set_requires_grad(tensor, requires_grad);
    return py::reinterpret_steal<py::object>(wrap_as(subclass.ptr(), std::move(tensor)));
  });
  module.def("_from_data",
             [](py::handle data, std::optional<DType> dtype) { return tensor_from_data(data.ptr(), dtype); });
  module.def("_from_buffer", [](py::handle exporter) { return tensor_from_buffer(exporter.ptr()); });
  module.def("_to_dlpack", [](const Tensor& tensor, bool versioned, bool is_copy) {
    return py::reinterpret_steal<py::object>(to_dlpack(tensor, versioned, is_copy));
  });
  module.def("_from_dlpack", [](py::handle capsule) { return from_dlpack(capsule.ptr()); });
  module.def("_resolve_device",
             [](py::handle device) { return py::reinterpret_steal<py::object>(to_python(device_from(device))); });
  module.def("_ambient_device", [] { return py::reinterpret_steal<py::object>(to_python(ambient_device)); });
  module.def("_set_ambient_device", [](py::handle device) {
    const Device local = device_from(device);
    require<ErrorKind::ValueError>(local.layout == nullptr,
                                   "a placement cannot be the default device; use global_mode");
    ambient_device = local;
  });
  module.def("_promote_types", promote_types);
}

void bind_runtime(py::module_& module) {
  module.def("_default_dtype", default_dtype);
  module.def("_set_default_dtype", set_default_dtype);
  module.def("_set_autocast_dtypes",
             [](std::optional<DType> cpu, std::optional<DType> cuda) { autocast_dtypes = {.cpu = cpu, .cuda = cuda}; });
  module.def("_thread_count", thread_count);
  module.def("_set_thread_count", set_thread_count);
  module.def("_cpu_isa", [] { return name_of(cpu_isa()); });
  module.def("_release_cache", cpu_allocator::release_cache);
  module.def("_memory_stats", [] {
    const cpu_allocator::Stats stats = cpu_allocator::stats();
    return std::tuple(stats.allocated, stats.peak_allocated, stats.reserved);
  });
  py::class_<Generator, GeneratorPtr>(module, "_GeneratorBase")
      .def(py::init())
      .def("_state", [](const Generator& self) { return std::pair(self.state().seed, self.state().call); })
      .def("_set_state", [](Generator& self, uint64_t seed, uint64_t call) { self.set_state({seed, call}); });
  module.def("_set_default_generator", set_default_generator, py::arg().none(false));
}

}  // namespace

template <>
std::optional<GeneratorPtr> from_python(PyObject* object) {
  if (!py::isinstance<Generator>(object)) return std::nullopt;
  return py::handle(object).cast<GeneratorPtr>();
}

}  // namespace oneflow::python

PYBIND11_MODULE(_C, module) {
  using namespace oneflow::python;  // NOLINT(google-build-using-namespace)
  py::register_local_exception_translator(translate_exception);
  oneflow::cpu_isa();  // a bad ONEFLOW_CPU_ISA fails the import, and not some later op
  oneflow::host::set_unlocker(run_without_gil);
  oneflow::host::set_interrupt_check(check_signals);
  import_value_types();
  bind_ops(module);
  bind_construction(module);
  bind_runtime(module);
  bind_autograd(module);
  bind_comm(module);
  bind_cuda(module);
  bind_custom_function(module);
  bind_data(module);
  bind_global(module);
  bind_graph(module);
  bind_hooks(module);
  bind_parallel(module);
  bind_profiler(module);
  bind_watch(module);
}
