#pragma once

#include <string>

#include "oneflow/kernels/cuda/formulas/formula_text.h"
#include "oneflow/kernels/cuda/frame.h"
#include "oneflow/kernels/pointwise_group.h"

namespace oneflow::cuda {

// What is compiled into a group's kernel, beside the group itself.
struct Variant {
  FrameSize frame;
  int width;
};

struct GroupSource {
  std::string text;
  std::string body;       // the kernel's struct
  bool divides_integers;  // so its frame needs a fault
};

GroupSource group_source(const Group& group, Variant variant);

// Null if there is none of that name.
const FormulaText* find_formula(std::string_view name);

// Formulas compute in one of four dtypes, as on the CPU.
DType lane_dtype(DType dtype);

}  // namespace oneflow::cuda
