#pragma once

#include <string_view>

#include "oneflow/kernels/view.h"

// The `map` and `reduce` ops, by name, on the terms of kernels/map.h and kernels/reduce.h.
namespace oneflow::cuda {

// An input may also be one element in host memory, which is read at once. With no `op`, this copies the one input.
void run_map(std::string_view op, DType dtype, kernels::Views inputs, const kernels::View& out);

void run_reduce(std::string_view op, DType dtype, const kernels::View& input, uint64_t reduced,
                const kernels::View& out);

}  // namespace oneflow::cuda
