#include "oneflow/api/python/module.h"
#include "oneflow/device/cuda_plugin.h"
#include "oneflow/device/cuda_runtime.h"
#include "oneflow/vm/vm.h"

namespace oneflow::python {
namespace {

using cuda::Marker;
using cuda::Runtime;

// The method, for a call that may wait for a GPU and so lets other Python threads run.
template <class Class, class... Args>
auto waiting(void (Class::*method)(Args...)) {
  return [method](Class& self, Args... args) { host::unlocked([&] { (self.*method)(args...); }); };
}

void bind_records(py::module_& module) {
  py::class_<cuda::Settings>(module, "_CudaSettings")
      .def_readwrite("matmul_tf32", &cuda::Settings::matmul_tf32)
      .def_readwrite("cudnn_enabled", &cuda::Settings::cudnn_enabled)
      .def_readwrite("cudnn_tf32", &cuda::Settings::cudnn_tf32)
      .def_readwrite("cudnn_benchmark", &cuda::Settings::cudnn_benchmark)
      .def_readwrite("cudnn_deterministic", &cuda::Settings::cudnn_deterministic)
      .def_readwrite("deterministic", &cuda::Settings::deterministic)
      .def_readwrite("package_folders", &cuda::Settings::package_folders);
  module.attr("_cuda_settings") = py::cast(&cuda::settings(), py::return_value_policy::reference);

  py::class_<cuda::MemoryStats>(module, "_CudaMemoryStats")
      .def(py::init())
      .def_readonly("allocated", &cuda::MemoryStats::allocated)
      .def_readonly("peak_allocated", &cuda::MemoryStats::peak_allocated)
      .def_readonly("reserved", &cuda::MemoryStats::reserved)
      .def_readonly("peak_reserved", &cuda::MemoryStats::peak_reserved)
      .def_readonly("retries", &cuda::MemoryStats::retries)
      .def_readonly("failures", &cuda::MemoryStats::failures);
}

void bind_runtime(py::module_& module) {
  py::class_<Marker>(module, "_CudaMarker")
      .def("record", &Marker::record)
      .def("is_reached", &Marker::is_reached)
      .def("synchronize", waiting(&Marker::synchronize))
      .def("hold_back", &Marker::hold_back)
      .def("milliseconds_until", &Marker::milliseconds_until);

  py::class_<Runtime, std::unique_ptr<Runtime, py::nodelete>>(module, "_CudaRuntime")
      .def("device_count", &Runtime::device_count)
      .def("properties",
           [](Runtime& self, int device) {
             const cuda::Properties& gpu = self.properties(device);
             return std::tuple(gpu.name, gpu.major, gpu.minor, gpu.total_bytes, gpu.multiprocessors,
                               gpu.threads_per_multiprocessor, gpu.shared_bytes, gpu.l2_bytes);
           })
      .def("has_context", &Runtime::has_context)
      .def("current_device", &Runtime::current_device)
      .def("set_device", &Runtime::set_device)
      .def("current_stream", &Runtime::current_stream)
      .def("set_stream", &Runtime::set_stream)
      .def("native_stream", &Runtime::native_stream)
      .def("release_cache", waiting(&Runtime::release_cache))
      .def("memory_stats", &Runtime::memory_stats)
      .def("reset_peaks", &Runtime::reset_peaks)
      .def("limit_memory", &Runtime::limit_memory)
      .def("free_memory", &Runtime::free_memory)
      .def("synchronize", waiting(&Runtime::synchronize))
      .def("synchronize_device", waiting(&Runtime::synchronize_device))
      .def("is_idle", &Runtime::is_idle)
      .def("make_marker", &Runtime::make_marker)
      .def("order_foreign", &Runtime::order_foreign)
      .def("is_capturing", &Runtime::is_capturing)
      .def("library_version", &Runtime::library_version);
  module.def("_cuda", cuda::runtime, py::return_value_policy::reference);
  module.def("_cuda_is_started", cuda::in_use);
  module.attr("_cuda_stream_ranges") = std::tuple(cuda::kFirstUserStream, cuda::kFirstUrgentStream, cuda::kStreamCount);
}

Tensor pinned_like(const Tensor& tensor) {
  const Geometry geometry = {.shape = tensor.shape(), .strides = strides_for(tensor, MemoryFormat::Preserve)};
  return {Ref<Storage>::make(tensor.numel() * size_of(tensor.dtype()), Storage::Pinned()), geometry, tensor.dtype()};
}

}  // namespace

void bind_cuda(py::module_& module) {
  bind_records(module);
  bind_runtime(module);
  module.attr("_OutOfMemoryError") = py::handle(out_of_memory_error());
  module.def("_pinned_like", pinned_like);
  module.def("_is_pinned", [](const Tensor& tensor) { return !tensor.is_global() && tensor.storage().is_pinned(); });
  module.def("_order_after_users", vm::order_after_users);
}

}  // namespace oneflow::python
