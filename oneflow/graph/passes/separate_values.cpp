#include "oneflow/graph/passes/passes.h"
#include "oneflow/graph/renaming.h"

namespace oneflow::graph::passes {

void separate_values(Program& program) {
  Renaming renaming;
  std::vector<bool> in_use(program.buffers.size());
  for (Node& node : program.nodes) {
    // Arguments come first, and so still see the old value.
    for_each_operand(node, [&](Tensor& operand, Access access) {
      const Buffer& buffer = buffer_of(operand);
      if (access == Access::Define && buffer.role == Role::Temporary && in_use[buffer.id]) {
        renaming.add(operand.storage(), program.add_buffer_like(operand));
      }
      in_use[buffer.id] = true;
      renaming.apply(operand);
    });
  }
  for (Port& output : program.outputs) renaming.apply(output.operand);
}

}  // namespace oneflow::graph::passes
