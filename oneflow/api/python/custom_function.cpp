#include <algorithm>

#include "oneflow/api/python/module.h"
#include "oneflow/autograd/basic_ops.h"
#include "oneflow/autograd/history.h"
#include "oneflow/autograd/saved_tensor.h"

// The graph's side of autograd.Function.
namespace oneflow::python {
namespace {

using autograd::Edge;
using autograd::SavedTensor;

const Tensor* find(const TensorList& tensors, const Tensor& wanted) {
  const auto found = std::ranges::find_if(tensors, [&](const Tensor& tensor) { return tensor.is(wanted); });
  return found == tensors.end() ? nullptr : &*found;
}

// What a finished forward() has declared.
struct Forward {
  TensorList inputs;
  TensorList outputs;
  TensorList dirty;
  TensorList non_differentiable;
  TensorList to_save;
};

class FunctionNode final : public autograd::Node {
 public:
  FunctionNode(std::string name, py::function backward, bool materializes)
      : name_(std::move(name)), backward_(std::move(backward)), materializes_(materializes) {}

  // Returns the outputs as the caller is to see them.
  TensorList adopt(const Forward& forward) {
    for (const Tensor& input : forward.inputs) inputs.push_back(autograd::gradient_edge(input));
    for (const Tensor& tensor : forward.dirty) {
      require(find(forward.outputs, tensor) != nullptr, name_, ": a tensor that is marked dirty must be returned");
      autograd::check_rewritable(tensor);
      tensor.note_write();
    }
    for (const Tensor& tensor : forward.to_save) saved_.push_back(save(tensor, forward));
    TensorList results;
    for (const Tensor& output : forward.outputs) results.push_back(attach(output, forward));
    return results;
  }

  std::string name() const override { return name_; }

  Tensors apply(Tensors grads, std::span<const bool> /*needed*/) override {
    if (released_) autograd::fail_released(*this);
    TensorList saved;
    for (const SavedTensor& tensor : saved_) saved.push_back(tensor.restore(*this));
    for (size_t i = 0; materializes_ && i < grads.size(); ++i) {
      if (!grads[i]) grads[i] = autograd::basic::full(outputs[i].shape, outputs[i].dtype, outputs[i].device, 0);
    }
    Tensors results;
    for (const py::handle grad : backward_(TensorList(grads.begin(), grads.end()), saved)) {
      results.push_back(grad.is_none() ? Tensor() : grad.cast<Tensor>());
    }
    require(results.size() == inputs.size(), name_, " gave ", results.size(), " gradients for ", inputs.size(),
            " tensors");
    return results;
  }

  void release() override {
    released_ |= !saved_.empty();
    std::exchange(saved_, {}).clear();
  }

 private:
  static bool is_differentiable(const Tensor& output, const Forward& forward) {
    return is_floating(output.dtype()) && find(forward.non_differentiable, output) == nullptr;
  }

  static SavedTensor save(const Tensor& tensor, const Forward& forward) {
    const Tensor* output = find(forward.outputs, tensor);
    const bool passed_through = find(forward.inputs, tensor) != nullptr && find(forward.dirty, tensor) == nullptr;
    if (output == nullptr || passed_through) return {tensor, autograd::gradient_edge(tensor)};
    if (!is_differentiable(tensor, forward)) return {tensor, Edge()};
    return {tensor, static_cast<uint32_t>(output - forward.outputs.data())};
  }

  Tensor attach(const Tensor& output, const Forward& forward) {
    Edge origin(shared_from_this(), add_output(output));
    if (!is_differentiable(output, forward)) return output.requires_grad() ? output.alias() : output;
    if (find(forward.dirty, output) != nullptr) {
      autograd::rewrite_history(output, std::move(origin));
      return output;
    }
    // The output may be some tensor with a history of its own, which must stay as it is. Writing to an alias of an
    // input would change that input behind autograd's back, so it is refused.
    Tensor result = output.alias();
    result.impl().is_untracked_view =
        std::ranges::any_of(forward.inputs, [&](const Tensor& input) { return &input.storage() == &output.storage(); });
    autograd::set_origin(result, std::move(origin));
    return result;
  }

  std::string name_;
  py::function backward_;
  bool materializes_;
  std::vector<SavedTensor> saved_;
  bool released_ = false;
};

}  // namespace

void bind_custom_function(py::module_& module) {
  module.def("_record_function",
             [](std::string name, py::function backward, bool materializes, TensorList inputs, TensorList outputs,
                TensorList dirty, TensorList non_differentiable, TensorList to_save) {
               const auto node = std::make_shared<FunctionNode>(std::move(name), std::move(backward), materializes);
               return node->adopt({.inputs = std::move(inputs),
                                   .outputs = std::move(outputs),
                                   .dirty = std::move(dirty),
                                   .non_differentiable = std::move(non_differentiable),
                                   .to_save = std::move(to_save)});
             });
}

}  // namespace oneflow::python
