#include "oneflow/api/python/hooks.h"

#include "oneflow/api/python/module.h"
#include "oneflow/autograd/engine.h"
#include "oneflow/autograd/grad_mode.h"
#include "oneflow/autograd/history.h"
#include "oneflow/autograd/saved_tensor.h"

namespace oneflow::python {
namespace {

struct PythonHook {
  py::function function;
  bool sees_leaf;  // after accumulation, and not a gradient before it

  Tensor operator()(const Tensor& tensor) const {
    const py::object result = function(tensor);
    if (result.is_none()) return tensor;
    require(!sees_leaf, "a post-accumulate hook must return None");
    require<ErrorKind::TypeError>(is_tensor(result.ptr()), "a hook must return a Tensor or None, not ",
                                  type_name(result.ptr()));
    return unwrap(result.ptr());
  }
};

py::cpp_function remover_of(const std::shared_ptr<autograd::Hook>& hook) {
  return py::cpp_function([slot = std::weak_ptr(hook)] {
    if (const std::shared_ptr<autograd::Hook> kept = slot.lock()) *kept = nullptr;
  });
}

int traverse(const autograd::Hooks& hooks, visitproc visit, void* arg) {
  for (const std::shared_ptr<autograd::Hook>& slot : hooks) {
    if (const auto* hook = slot->target<PythonHook>()) Py_VISIT(hook->function.ptr());
  }
  return 0;
}

// Each thread has a stack of hooks, whose top is in force. Those that a thread never pops are leaked, since it
// lacks the GIL by the time it ends.
thread_local std::vector<const autograd::Pack*> outer_packs;

void push_saved_hooks(py::function pack, py::function unpack) {
  auto hook = [pack = std::move(pack), unpack = std::move(unpack)](const Tensor& value) -> autograd::Unpack {
    const autograd::GradMode mode(false);  // or an op in the hook could save a tensor, and call the hook again
    return [unpack, packed = pack(value)] {
      const py::object result = unpack(packed);
      require<ErrorKind::TypeError>(is_tensor(result.ptr()), "an unpack hook must return a Tensor, not ",
                                    type_name(result.ptr()));
      return unwrap(result.ptr());
    };
  };
  // The hook works on a copy of itself, since it may pop itself.
  const auto* top = new autograd::Pack([hook](const Tensor& value) { return decltype(hook)(hook)(value); });
  outer_packs.push_back(std::exchange(autograd::pack_saved, top));
}

void pop_saved_hooks() {
  require(!outer_packs.empty(), "this thread has no saved-tensor hooks to remove");
  const std::unique_ptr<const autograd::Pack> top(std::exchange(autograd::pack_saved, outer_packs.back()));
  outer_packs.pop_back();
}

}  // namespace

int traverse_hooks(const Tensor& tensor, visitproc visit, void* arg) {
  if (!tensor.impl().autograd || !tensor.impl().has_one_owner()) return 0;
  const autograd::History& history = autograd::history_of(tensor);
  if (const int stop = traverse(history.hooks, visit, arg)) return stop;
  if (const int stop = traverse(history.post_accumulate_hooks, visit, arg)) return stop;
  const auto& [node, output] = history.origin;
  return node.use_count() == 1 ? traverse(node->outputs[output].hooks, visit, arg) : 0;
}

void bind_hooks(py::module_& module) {
  module.def("_register_hook", [](const Tensor& tensor, py::function function) {
    return remover_of(autograd::add_hook(tensor, PythonHook{.function = std::move(function), .sees_leaf = false}));
  });
  module.def("_register_post_accumulate_hook", [](const Tensor& leaf, py::function function) {
    return remover_of(
        autograd::add_post_accumulate_hook(leaf, PythonHook{.function = std::move(function), .sees_leaf = true}));
  });
  module.def("_push_saved_hooks", push_saved_hooks);
  module.def("_pop_saved_hooks", pop_saved_hooks);
  module.def("_queue_callback",
             [](const py::function& callback) { autograd::queue_callback([callback] { callback(); }); });
}

}  // namespace oneflow::python
