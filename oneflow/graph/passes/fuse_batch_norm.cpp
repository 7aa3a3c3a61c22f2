#include "oneflow/graph/cpu/epilogues.h"
#include "oneflow/graph/cpu/fused_kernel.h"
#include "oneflow/graph/passes/passes.h"
#include "oneflow/graph/passes/registers.h"
#include "oneflow/graph/pointwise.h"
#include "oneflow/graph/uses.h"

namespace oneflow::graph::passes {
namespace {

bool is_same(const Tensor& a, const Tensor& b) {
  return a && b ? same_elements(a, b) && a.geometry() == b.geometry() : !a && !b;
}

// One batch_norm_backward(upstream, input, weight, mean, invstd), and the chain that computes `upstream`.
class BackwardFusion {
 public:
  BackwardFusion(Program& program, const Uses& uses, size_t position)
      : nodes_(program.nodes), uses_(uses), position_(position), backward_(nodes_[position]) {}

  void apply() {
    const Tensor upstream = argument(0);
    if (!uses_.is_value(upstream) || !covers_storage(upstream)) return;
    const size_t from = uses_.writers(upstream)[0];
    if (!can_lead(nodes_[from]) || !uses_.can_sink(nodes_[from], from, position_)) return;
    std::vector<Node> parts = fuse({std::exchange(nodes_[from], {})}).parts;

    // The memory of the input's gradient serves in turn for the output and for `upstream`, which spares two streams.
    const Ref<Storage> scratch = backward_.outputs[0].impl().storage;
    Tensor& last_value = parts.back().outputs[0];
    if (&last_value.storage() == &upstream.storage() && uses_.nodes(upstream).size() == 2 &&
        !uses_.is_output(upstream)) {
      last_value = rebased(last_value, scratch);
      backward_.args[0] = rebased(upstream, scratch);
    }
    if (const Node* forward = repeatable_forward();
        forward != nullptr && redirect_output(parts, forward->outputs[0], scratch)) {
      Node again = {.op = &cpu::kNormalizeAgain,
                    .args = {argument(1), argument(2), forward->args[2].tensor(), argument(3), argument(4)},
                    .outputs = {backward_.outputs[0]},
                    .dtype = backward_.dtype,
                    .tags = backward_.tags,
                    .source = backward_.source,
                    .parts = {}};
      parts.insert(parts.begin(), std::move(again));
    }
    parts.push_back(std::move(backward_));
    backward_ = fuse(std::move(parts));
  }

 private:
  const Tensor& argument(size_t i) const { return backward_.args[i].tensor(); }

  bool can_lead(const Node& chain) const {
    if (!cpu::is_chain(chain) || chain.tags != backward_.tags) return false;
    for (size_t i = 1; i < backward_.args.size(); ++i) {
      if (argument(i) && writer_of(chain, argument(i)) != nullptr) return false;
    }
    return writer_of(chain, argument(0))->outputs[0].dtype() == argument(0).dtype();
  }

  // The forward step, if its arguments are all as they were.
  const Node* repeatable_forward() const {
    if (!uses_.is_value(argument(3))) return nullptr;
    const size_t from = uses_.writers(argument(3))[0];
    const Node& forward = nodes_[from];
    if (!forward.is("batch_norm_train") || !uses_.is_value(forward.outputs[0])) return nullptr;
    bool same = is_same(forward.args[0].tensor(), argument(1)) && is_same(forward.args[1].tensor(), argument(2)) &&
                is_same(forward.outputs[1], argument(3)) && is_same(forward.outputs[2], argument(4)) &&
                uses_.is_value(argument(4));
    for (const Value& arg : std::span(forward.args).first(3)) {
      same &= !arg.tensor() || !uses_.is_written_between(arg.tensor(), from, position_);
    }
    return same ? &forward : nullptr;
  }

  // A ReLU's gradient asks only where the result is positive, which the norm's output tells as well.
  bool is_relu_of(const Tensor& operand, const Tensor& output) const {
    if (!uses_.is_value(operand)) return false;
    const Node* relu = writer_of(nodes_[uses_.writers(operand)[0]], operand);
    return relu != nullptr && relu->is("relu") && same_elements(operand, relu->outputs[0]) &&
           same_elements(relu->args[0].tensor(), output) && is_in_step(relu->args[0].tensor(), *relu);
  }

  // Has the links read the norm's output in `scratch`. False if none reads it.
  bool redirect_output(std::span<Node> links, const Tensor& output, const Ref<Storage>& scratch) const {
    bool any = false;
    for (Node& link : links) {
      for (size_t i = 0; i < link.args.size(); ++i) {
        for (Tensor& operand : link.args[i].tensors()) {
          const bool is_mask =
              link.is("relu_input_grad") && link.op->params[i].name == "out" && is_relu_of(operand, output);
          if (!is_in_step(operand, link) || !(is_mask || same_elements(operand, output))) continue;
          operand = rebased(operand, scratch);
          any = true;
        }
      }
    }
    return any;
  }

  std::vector<Node>& nodes_;
  const Uses& uses_;
  size_t position_;
  Node& backward_;
};

}  // namespace

void fuse_batch_norm(Program& program) {
  const Uses uses(program);
  for (size_t position = 0; position < program.nodes.size(); ++position) {
    const Node& node = program.nodes[position];
    if (node.is("batch_norm_backward") && !is_on_gpu(node)) BackwardFusion(program, uses, position).apply();
  }
  cpu::attach_epilogues(program, [](const Node& node) {
    return (node.is("batch_norm_train") || node.is("batch_norm_eval")) && !is_on_gpu(node);
  });
  find_registers(program);
}

}  // namespace oneflow::graph::passes
