#include "oneflow/api/python/module.h"
#include "oneflow/api/python/source_lines.h"
#include "oneflow/autograd/engine.h"
#include "oneflow/graph/boundary.h"
#include "oneflow/graph/interleave.h"
#include "oneflow/graph/passes/pipeline.h"
#include "oneflow/graph/plan.h"
#include "oneflow/graph/print.h"
#include "oneflow/graph/split.h"
#include "oneflow/graph/trace.h"
#include "oneflow/graph/workload.h"

namespace oneflow::python {
namespace {

using graph::Arena;
using graph::Plan;
using graph::Program;
using graph::Trace;

using TagTuple = std::tuple<int, int32_t, int32_t, int32_t>;

TagTuple to_tuple(const graph::Tags& tags) {
  return {static_cast<int>(tags.phase), tags.stage, tags.recompute_scope, tags.micro_batch};
}

graph::Tags to_tags(const TagTuple& tuple) {
  const auto [phase, stage, recompute_scope, micro_batch] = tuple;
  require<ErrorKind::ValueError>(0 <= phase && phase <= static_cast<int>(graph::Phase::Update), "there is no phase ",
                                 phase);
  return {.phase = static_cast<graph::Phase>(phase),
          .stage = stage,
          .recompute_scope = recompute_scope,
          .micro_batch = micro_batch};
}

std::unique_ptr<Trace> make_trace(std::string library_folder, py::function on_backward) {
  const auto backward = [on_backward = std::move(on_backward)](const TensorList& leaves, const TensorList& outputs,
                                                               const TensorList& seeds) {
    TensorList used;
    for (const py::handle seed : on_backward(leaves, outputs, seeds)) {
      used.push_back(seed.is_none() ? Tensor() : seed.cast<Tensor>());
    }
    return used;
  };
  return std::make_unique<Trace>(
      Trace::Host{.current_line = SourceLines(std::move(library_folder)), .backward = backward});
}

void bind_trace(py::module_& module) {
  py::class_<Trace>(module, "_Trace")
      .def(py::init(&make_trace))
      .def("add_input", &Trace::add_input)
      .def("add_output", &Trace::add_output)
      .def_property(
          "tags", [](const Trace& trace) { return to_tuple(trace.tags()); },
          [](Trace& trace, const TagTuple& tags) { trace.set_tags(to_tags(tags)); })
      .def("end_forward", &Trace::end_forward)
      .def("leaves_of", &Trace::leaves_of)
      .def("captures", &Trace::captures)
      .def("writes", &Trace::writes)
      .def("writes_parameters", &Trace::writes_parameters)
      .def("has_escapes", &Trace::has_escapes)
      .def("has_orphans", &Trace::has_orphans)
      .def("finish", &Trace::finish)
      .def("salvage", &Trace::salvage);
  module.def("_activate_trace", &Trace::activate, py::return_value_policy::reference);
  module.def("_is_tracing", [] { return vm::recorder != nullptr; });
  module.def("_signature", [](const Tensor& tensor) { return py::bytes(graph::signature_of(tensor)); });
  // The leaves' hooks are left to the eager pass that takes these gradients over.
  module.def("_leaf_grads", [](const TensorList& outputs, const TensorList& seeds, const TensorList& leaves) {
    return autograd::grad(outputs, seeds, leaves, {.retain_graph = true, .runs_leaf_hooks = false});
  });
}

std::vector<std::pair<std::string, TagTuple>> list_nodes(const Plan& plan) {
  std::vector<std::pair<std::string, TagTuple>> nodes;
  for (const graph::Node& node : plan.program().nodes) nodes.emplace_back(name_of(node), to_tuple(node.tags));
  return nodes;
}

void bind_plan(py::module_& module) {
  py::class_<Program>(module, "_Program")
      .def("run_pass", &graph::run_pass)
      .def("can_interleave", &graph::can_interleave)
      .def("interleave_micro_batches", &graph::interleave_micro_batches)
      .def("split_off_backward", &graph::split_off_backward)
      .def("__str__", &graph::to_text);
  module.def("_simplifying_passes", graph::simplifying_passes);
  module.def("_lowering_passes", graph::lowering_passes);
  py::class_<Arena, std::shared_ptr<Arena>>(module, "_Arena").def(py::init());
  py::class_<Plan>(module, "_Plan")
      .def(py::init([](Program& program, std::shared_ptr<Arena> arena) {
             return std::make_unique<Plan>(std::exchange(program, {}), std::move(arena));
           }),
           py::arg(), py::arg().none(false))
      .def("run", &Plan::run)
      .def("is_current", &Plan::is_current)
      .def("nodes", list_nodes)
      .def("arena_bytes", [](const Plan& plan) { return plan.memory().bytes(); })
      .def("cuda_graphs", &Plan::cuda_graphs)
      .def("capture_failure", &Plan::capture_failure)
      .def("workload",
           [](const Plan& plan) {
             const graph::Workload workload = graph::workload_of(plan.program());
             return std::tuple(workload.state_bytes, workload.flops, workload.bytes_sent);
           })
      .def("to_text", [](const Plan& plan) { return to_text(plan.program()); })
      .def("to_graphviz", [](const Plan& plan) { return to_graphviz(plan.program()); });
}

}  // namespace

void bind_graph(py::module_& module) {
  bind_trace(module);
  bind_plan(module);
}

}  // namespace oneflow::python
