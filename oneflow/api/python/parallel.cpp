#include "oneflow/api/python/module.h"
#include "oneflow/autograd/history.h"
#include "oneflow/base/scoped_value.h"
#include "oneflow/boxing/search.h"
#include "oneflow/functional/global/buckets.h"
#include "oneflow/functional/global/generator.h"
#include "oneflow/tensor/ambient.h"
#include "oneflow/tensor/global_memory.h"

// What graphs need in order to parallelize a step on global tensors.
namespace oneflow::python {
namespace {

using boxing::Dataflow;

Tensor checked_global(Tensor tensor) {
  require(tensor.is_global(), "expected a global tensor");
  return tensor;
}

TensorList convert_together(const TensorList& tensors, const std::vector<int64_t>& ids) {
  std::vector<const Layout*> layouts(ids.size());
  std::ranges::transform(ids, layouts.begin(), Layout::with_id);
  return global::convert_together(tensors, layouts);
}

// Records the calls that `run` makes, and returns a layout for each tensor. `run` returns the pairs of a gradient and
// its parameter. An input that is written keeps its layout, since the write has to reach the caller.
std::vector<int64_t> search_layouts(const py::function& run, const TensorList& tensors,
                                    const std::vector<bool>& is_input, const std::vector<int64_t>& roles,
                                    double compute_ratio) {
  require(tensors.size() == is_input.size() && tensors.size() == roles.size(), "the lists differ in length");
  require(boxing::recorded_dataflow == nullptr, "another search is under way");
  Dataflow dataflow;
  for (const Tensor& tensor : tensors) dataflow.memory_of(checked_global(tensor));
  {
    const ScopedValue<Dataflow*> recording(boxing::recorded_dataflow, &dataflow);
    for (const auto& [grad, parameter] : run().cast<std::vector<std::pair<Tensor, Tensor>>>()) {
      dataflow.add_conversion(checked_global(grad), checked_global(parameter));
    }
  }
  std::vector<boxing::Variable> variables;
  std::vector<size_t> places;
  std::vector<int64_t> ids;
  for (size_t i = 0; i < tensors.size(); ++i) {
    ids.push_back(tensors[i].layout()->id);
    const size_t memory = dataflow.memory_of(tensors[i]);
    if (dataflow.memory(memory).is_written || dataflow.memory(memory).geometry != tensors[i].geometry()) continue;
    variables.push_back({memory, is_input[i], roles[i]});
    places.push_back(i);
  }
  const std::vector<const Layout*> layouts = boxing::search_layouts(dataflow, variables, compute_ratio);
  for (size_t i = 0; i < places.size(); ++i) ids[places[i]] = layouts[i]->id;
  return ids;
}

}  // namespace

void bind_parallel(py::module_& module) {
  module.def("_convert_together", convert_together);
  module.def("_search_layouts", search_layouts);
  module.def("_defer_grad_conversion",
             [](const Tensor& leaf, bool defers) { autograd::history_of(leaf).defers_conversion = defers; });
  module.def("_gathered_axes",
             [](const Tensor& tensor) { return GlobalMemory::of(checked_global(tensor)).gathered_axes; });
  module.def("_gather_on_use", [](const Tensor& tensor, uint32_t axes) {
    GlobalMemory::of(checked_global(tensor)).gathered_axes = axes;
  });
  module.def("_global_draws", [] { return global::draws_on_this_thread; });
  module.def("_agree_on_seed", [] { global::agreed_generator(nullptr); });
  module.def("_set_dry_run", [](bool on) { is_dry_run = on; });
}

}  // namespace oneflow::python
