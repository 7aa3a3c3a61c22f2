#include "oneflow/api/python/module.h"
#include "oneflow/autograd/engine.h"
#include "oneflow/autograd/grad_mode.h"
#include "oneflow/autograd/history.h"
#include "oneflow/autograd/inspection.h"

namespace oneflow::python {
namespace {

using autograd::Node;
using OptionalTensors = std::vector<std::optional<Tensor>>;

TensorList flatten(const OptionalTensors& tensors) {
  TensorList flat;
  for (const std::optional<Tensor>& tensor : tensors) flat.push_back(tensor.value_or(Tensor()));
  return flat;
}

std::string python_call_stack() {
  return py::module_::import("oneflow.autograd.anomaly_mode").attr("_call_stack")().cast<std::string>();
}

bool has_nan(const Tensor& tensor) { return py::bool_(py::cast(tensor).attr("isnan")().attr("any")()); }

}  // namespace

void bind_autograd(py::module_& module) {
  py::class_<Node, std::shared_ptr<Node>>(module, "_Node", "One step of a backward pass: a tensor's grad_fn.")
      .def("name", &Node::name, "The step's name, such as AddBackward.")
      .def("__repr__", [](const Node& node) { return "<" + node.name() + ">"; })
      .def_property_readonly(
          "next_functions",
          [](const Node& node) {
            py::list edges;
            for (const autograd::Edge& edge : node.inputs) edges.append(py::make_tuple(edge.node, edge.output));
            return py::tuple(edges);
          },
          "For each input, the node that gets its gradient, and which of that node's outputs it is.");
  const py::type node_class = py::type::of<Node>();
  node_class.attr("__module__") = "oneflow.autograd.graph";
  for (const char* name : {"__name__", "__qualname__"}) node_class.attr(name) = "Node";

  module.def("_grad_enabled", [] { return autograd::grad_enabled; });
  module.def("_set_grad_enabled", [](bool enabled) { return std::exchange(autograd::grad_enabled, enabled); });
  module.def("_grad_fn", [](const Tensor& tensor) { return autograd::origin_of(tensor).node; });
  module.def("_retain_grad", autograd::retain_grad);
  module.def("_detach_in_place", autograd::detach_in_place);
  module.def("_anomaly_mode", [] {
    const auto& [describe_caller, checks] = autograd::anomaly_detection;
    return std::pair(describe_caller != nullptr, checks != nullptr);
  });
  module.def("_set_anomaly_mode", [](bool enabled, bool check_nan) {
    autograd::anomaly_detection = {.describe_caller = enabled ? python_call_stack : nullptr,
                                   .has_nan = check_nan ? has_nan : nullptr};
  });
  module.def("_backward", [](const TensorList& outputs, const OptionalTensors& seeds, const TensorList& inputs,
                             bool retain_graph, bool create_graph) {
    autograd::backward(outputs, flatten(seeds), inputs, {.retain_graph = retain_graph, .create_graph = create_graph});
  });
  module.def("_grad", [](const TensorList& outputs, const OptionalTensors& seeds, const TensorList& inputs,
                         bool retain_graph, bool create_graph) {
    return autograd::grad(outputs, flatten(seeds), inputs,
                          {.retain_graph = retain_graph, .create_graph = create_graph});
  });
}

}  // namespace oneflow::python
