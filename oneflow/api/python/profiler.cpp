#include "oneflow/vm/profiler.h"

#include "oneflow/api/python/module.h"

namespace oneflow::python {
namespace {

constexpr std::array kCategoryNames = {"op", "instruction", "communication", "backward", "user", "kernel"};

py::tuple as_tuple(const profiler::Record& record) {
  py::list shapes;
  for (const Dims& shape : record.shapes) shapes.append(std::vector<int64_t>(shape.begin(), shape.end()));
  return py::make_tuple(record.name, kCategoryNames[static_cast<size_t>(record.category)], record.thread,
                        record.start_ns, record.end_ns, shapes, record.bytes_before, record.bytes_after, record.gpu_ns);
}

}  // namespace

void bind_profiler(py::module_& module) {
  module.def("_start_profiler", [](bool shapes, bool memory, bool gpu) {
    profiler::start({.shapes = shapes, .memory = memory, .gpu = gpu});
  });
  module.def("_stop_profiler", [] {
    py::list records;
    for (const profiler::Record& record : profiler::stop()) records.append(as_tuple(record));
    return records;
  });
  // The span lasts as long as the object that is returned.
  module.def("_open_span", [](std::string_view name) -> py::object {
    if (!profiler::is_recording()) return py::none();
    return py::capsule(new profiler::Span(name, profiler::Category::User),
                       [](void* span) { delete static_cast<profiler::Span*>(span); });
  });
}

}  // namespace oneflow::python
