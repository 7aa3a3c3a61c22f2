#include "oneflow/autograd/saved_tensor.h"

#include "oneflow/autograd/grad_mode.h"
#include "oneflow/autograd/history.h"

namespace oneflow::autograd {
namespace {

Tensor unpack_for(Node& owner, const Unpack& unpack) {
  ++owner.unpacking;
  const auto finish = [](Node* node) { --node->unpacking; };
  const std::unique_ptr<Node, decltype(finish)> on_exit(&owner, finish);
  return unpack();
}

}  // namespace

SavedTensor::SavedTensor(const Tensor& value, Edge edge)
    : value_(value.alias()), version_(value.version()), edge_(std::move(edge)) {
  if (pack_saved == nullptr || value.is_weak()) return;
  unpack_ = (*pack_saved)(value_);
  value_ = value.metadata();
}

SavedTensor::SavedTensor(const Tensor& value, uint32_t output) : SavedTensor(value, Edge()) { own_output_ = output; }

Tensor SavedTensor::restore(Node& owner) const {
  Tensor tensor = (unpack_ ? unpack_for(owner, unpack_) : value_).alias();
  if (unpack_) {
    require(tensor.shape() == value_.shape() && tensor.dtype() == value_.dtype(), owner.name(), " saved a tensor of ",
            value_.dtype(), " ", value_.shape(), " but got back one of ", tensor.dtype(), " ", tensor.shape());
  } else if (const uint64_t version = value_.version(); version != version_) {
    fail("a tensor of ", value_.dtype(), " ", value_.shape(), " that ", owner.name(),
         " needs has been modified by an inplace operation: it was saved at version ", version_, " and is now at ",
         version);
  }
  if (grad_enabled) set_origin(tensor, own_output_ ? Edge(owner.shared_from_this(), *own_output_) : edge_);
  return tensor;
}

void fail_released(const Node& node) {
  fail("cannot go backward through the graph a second time: ", node.name(),
       " has freed its saved tensors. Pass retain_graph=True to the first backward() or grad()");
}

}  // namespace oneflow::autograd
