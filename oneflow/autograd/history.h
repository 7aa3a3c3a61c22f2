#pragma once

#include "oneflow/autograd/node.h"
#include "oneflow/device/turn.h"

// How a tensor is tied to the graph: its gradient, the node that made it, and for a view, its base.
//
// Views share one history, their base's. Writing to a view gives the base a new node and makes all of its views
// stale; a stale view derives itself from the base again when it is next used.
namespace oneflow::autograd {

struct History : Attachment {
  ~History() override;

  Edge origin;  // empty for a leaf
  Tensor grad;
  host::Turn accumulating;  // passes in several threads may add to the gradient
  bool retains_grad = false;
  bool defers_conversion = false;  // a global gradient keeps the layout that it comes in, for a graph to convert

  // Of a leaf. The accumulator lives only as long as some graph leads to it.
  std::weak_ptr<Node> accumulator;
  Hooks hooks;
  Hooks post_accumulate_hooks;  // these see the leaf itself
};

History& history_of(const Tensor& tensor);

// The node that made the tensor; empty for a leaf.
Edge origin_of(const Tensor& tensor);

// Where to send the tensor's gradient; empty if it needs none.
Edge gradient_edge(const Tensor& tensor);

void set_origin(const Tensor& tensor, Edge origin);
void set_requires_grad(const Tensor& tensor, bool required);
void set_grad(const Tensor& tensor, const Tensor& grad);
void set_data(const Tensor& tensor, const Tensor& data);
void detach_in_place(const Tensor& tensor);
void retain_grad(const Tensor& tensor);
std::shared_ptr<Hook> add_hook(const Tensor& tensor, Hook hook);
std::shared_ptr<Hook> add_post_accumulate_hook(const Tensor& leaf, Hook hook);

void link_view(const Tensor& view, const Tensor& input);

// Throws if a recorded op may not write to the tensor.
void check_rewritable(const Tensor& tensor);

// Records that the tensor now holds the value that `origin` made.
void rewrite_history(const Tensor& tensor, Edge origin);

// Whether nothing else can see the tensor's memory, so that it may be reused.
bool is_disposable(const Tensor& tensor);

// Adds to a stored gradient. A first gradient gets the given strides and layout, without a copy where that is possible.
void accumulate_grad(History& history, Ints strides, Device device, Tensor grad);

// Adds to the tensor's own gradient, and then runs the hooks that wait for that.
void accumulate_into(const Tensor& tensor, Tensor grad);

}  // namespace oneflow::autograd
