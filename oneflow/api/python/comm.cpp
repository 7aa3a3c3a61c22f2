#include "oneflow/api/python/module.h"
#include "oneflow/comm/simulation.h"
#include "oneflow/comm/world.h"
#include "oneflow/vm/vm.h"

namespace oneflow::python {
namespace {

std::optional<std::string> locate_mpi() {
  return py::module_::import("oneflow.distributed._process")
      .attr("prepare_to_join")()
      .cast<std::optional<std::string>>();
}

// The event may be an empty one: within a trace, nothing is submitted.
bool wait_for(const Event& event, double seconds) {
  if (!event.valid()) return true;
  if (!host::wait(event, seconds)) return false;
  event.get();
  return true;
}

}  // namespace

void bind_comm(py::module_& module) {
  comm::set_mpi_locator(locate_mpi);
  module.def("_set_last_words", comm::set_last_words);
  module.def("_rank", comm::rank);
  module.def("_local_rank", comm::local_rank);
  module.def("_world_size", comm::world_size);
  module.def("_join_world", comm::join);
  module.def("_has_joined", comm::has_joined);
  module.def("_leave_world", [] { host::unlocked([] { comm::leave(0); }); });
  module.def("_comm_timeout", comm::timeout);
  module.def("_set_comm_timeout", comm::set_timeout);
  module.def("_bytes_sent", [] {
    if (const Event queued = comm::collectives_so_far(); queued.valid()) host::wait(queued);
    return comm::bytes_sent();
  });
  py::class_<Event>(module, "_Event", py::module_local()).def("wait", wait_for);
  module.def("_take_last_communication", vm::take_last_communication);
  py::class_<comm::Simulation>(module, "_Simulation")
      .def(py::init<int64_t>())
      .def("enter", &comm::Simulation::enter)
      .def("leave", [](comm::Simulation& self, int64_t rank) { host::unlocked([&] { self.leave(rank); }); })
      .def("abort", &comm::Simulation::abort);
}

}  // namespace oneflow::python
