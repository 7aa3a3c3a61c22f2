#include <algorithm>

#include "oneflow/graph/cpu/fused_kernel.h"
#include "oneflow/graph/gpu/kernels.h"
#include "oneflow/graph/passes/passes.h"
#include "oneflow/graph/passes/registers.h"
#include "oneflow/graph/uses.h"

namespace oneflow::graph::passes {

void fuse_reductions(Program& program) {
  const Uses uses(program);
  for (size_t position = 0; position < program.nodes.size(); ++position) {
    Node& reduction = program.nodes[position];
    const bool on_gpu = is_on_gpu(reduction);
    if (!(on_gpu ? gpu::can_end_chain(reduction) : cpu::can_end_chain(reduction))) continue;
    const Tensor input = reduction.args[0].tensor();
    if (!uses.is_value(input) || !covers_storage(input)) continue;
    const size_t from = uses.writers(input)[0];
    Node& producer = program.nodes[from];
    const bool is_chain = std::ranges::all_of(parts_of(producer), on_gpu ? gpu::can_chain : cpu::can_chain);
    if (!is_chain || producer.tags != reduction.tags || !uses.can_sink(producer, from, position)) continue;
    if (writer_of(producer, input)->outputs[0].dtype() != input.dtype()) continue;
    reduction = fuse({std::exchange(producer, {}), std::move(reduction)});
  }
  find_registers(program);
}

}  // namespace oneflow::graph::passes
