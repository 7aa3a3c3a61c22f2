#pragma once

#include "oneflow/graph/ir.h"

namespace oneflow::graph::passes {

// Turns the buffers that only one loop touches into registers, on any device. Passes that fuse end with this.
void find_registers(Program& program);

}  // namespace oneflow::graph::passes
