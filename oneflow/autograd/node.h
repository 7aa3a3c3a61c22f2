#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "oneflow/base/let_go.h"
#include "oneflow/schema/value.h"

namespace oneflow::autograd {

class Node;

// Where a tensor's gradient goes: to one output of the node that made the tensor. Empty if it needs none.
struct Edge {
  std::shared_ptr<Node> node;
  uint32_t output = 0;

  Edge() = default;
  Edge(std::shared_ptr<Node> node, uint32_t output) : node(std::move(node)), output(output) {}
  Edge(const Edge&) = default;
  Edge(Edge&&) noexcept = default;
  Edge& operator=(const Edge&) = default;
  Edge& operator=(Edge&&) noexcept = default;
  ~Edge() {
    if (node) let_go(std::move(node));
  }

  explicit operator bool() const { return node != nullptr; }
};

// Sees a gradient and returns it, or its replacement. An emptied hook is a removed one.
using Hook = std::function<Tensor(const Tensor&)>;
using Hooks = std::vector<std::shared_ptr<Hook>>;

// One step of the backward pass: it turns the gradients of an op's outputs into those of its inputs.
class Node : public std::enable_shared_from_this<Node> {
 public:
  struct Output {
    Dims shape;
    DType dtype;
    Device device;
    Hooks hooks;
    std::weak_ptr<Attachment> retainer;  // the history of a tensor that wants to keep this gradient
  };

  Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  virtual ~Node() = default;

  virtual std::string name() const = 0;

  // Takes a gradient for each output and gives one for each input edge; absent ones stand for zeros. Results may
  // be broadcast or promoted, which the engine undoes.
  virtual Tensors apply(Tensors grads, std::span<const bool> needed) = 0;

  // Frees what was saved for apply().
  virtual void release() {}

  // The gradient of an output, after its hooks.
  virtual Tensor run_hooks(uint32_t output, Tensor grad) const;

  // The leaf whose gradient this node accumulates, if that is its job.
  virtual Tensor leaf() const { return {}; }

  uint32_t add_output(const Tensor& tensor);

  // The priority that the next node will get.
  static uint64_t count_made();

  SmallVector<Edge, 3> inputs;
  SmallVector<Output, 1> outputs;

  // The engine runs the highest first, which retraces the forward pass and frees memory soonest.
  uint64_t priority;

  std::unique_ptr<const std::string> made_at;  // the user's call stack, under anomaly detection

  // Hooks that are giving back its saved tensors. One may start a pass through this node, which must not free them.
  uint32_t unpacking = 0;
};

Tensor apply_hooks(Hooks hooks, Tensor grad);

}  // namespace oneflow::autograd
