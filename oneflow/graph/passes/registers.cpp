#include "oneflow/graph/passes/registers.h"

#include "oneflow/graph/pointwise.h"
#include "oneflow/graph/uses.h"

namespace oneflow::graph::passes {

void find_registers(Program& program) {
  const Uses uses(program);
  for (const Node& node : program.nodes) {
    for (const Node& part : node.parts) {
      if (!is_pointwise(part)) continue;
      const Tensor& value = part.outputs[0];
      // Unlike a reduction, a batch norm reads its input from memory.
      const bool is_passed_on = node.parts.back().is("batch_norm_backward") &&
                                &node.parts.back().args[0].tensor().storage() == &value.storage();
      if (uses.is_value(value) && uses.nodes(value).size() == 1 && !uses.is_output(value) && !is_passed_on &&
          writer_of(node, value) == &part) {
        buffer_of(value).role = Role::Register;
      }
    }
  }
}

}  // namespace oneflow::graph::passes
