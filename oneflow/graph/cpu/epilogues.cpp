#include "oneflow/graph/cpu/epilogues.h"

#include "oneflow/graph/cpu/fused_kernel.h"
#include "oneflow/graph/pointwise.h"
#include "oneflow/graph/uses.h"

namespace oneflow::graph::cpu {
namespace {

// The chain runs while the node is still at work, so all that they may share is its result, element for element.
bool can_finish(const Node& chain, const Node& node) {
  const Tensor& result = node.outputs[0];
  bool can = chain.tags == node.tags;
  for (const Node& link : parts_of(chain)) {
    for_each_access(link, [&](const Tensor& operand, Access access) {
      for_each_access(node, [&](const Tensor& other, Access other_access) {
        if (&operand.storage() != &other.storage() || (access == Access::Read && other_access == Access::Read)) return;
        can &= access == Access::Read && same_elements(operand, result) && is_in_step(operand, link);
      });
    });
  }
  return can;
}

}  // namespace

void attach_epilogues(Program& program, FunctionRef<bool(const Node&)> takes_one) {
  const Uses uses(program);
  for (size_t position = 0; position < program.nodes.size(); ++position) {
    Node& chain = program.nodes[position];
    if (!is_chain(chain)) continue;
    std::optional<size_t> latest;
    for_each_access(chain, [&](const Tensor& operand, Access) {
      if (!uses.is_value(operand)) return;
      const size_t from = uses.writers(operand)[0];
      const Node& node = program.nodes[from];
      if (from > latest && takes_one(node) && can_finish(chain, node) && uses.can_sink(node, from, position)) {
        latest = from;
      }
    });
    if (latest) chain = fuse({std::exchange(program.nodes[*latest], {}), std::move(chain)});
  }
}

}  // namespace oneflow::graph::cpu
