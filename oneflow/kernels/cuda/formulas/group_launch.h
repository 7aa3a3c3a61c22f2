#pragma once

#include "oneflow/base/function_ref.h"
#include "oneflow/device/cuda/launch.h"
#include "oneflow/kernels/cuda/formulas/group_source.h"
#include "oneflow/kernels/portable/fault.h"

// Launching the kernel of a group, whether that is one op or many.
namespace oneflow::cuda {

static_assert(Group::kMostOperands + 2 <= LargeFrame::kOperands, "a reduction adds two");

struct CompiledGroup {
  CompiledGroup(const Group& group, Variant variant) : CompiledGroup(group_source(group, variant)) {}

  template <class Arguments>
  void launch(const Grid& grid, Arguments& arguments) const {
    static_assert(sizeof(arguments) <= 4096);
    if (divides_integers) arguments.frame.fault = kernels::make_fault("integer division by zero");
    kernel.launch(grid, &arguments, sizeof(arguments));
  }

  const Kernel& kernel;
  bool divides_integers;

 private:
  explicit CompiledGroup(const GroupSource& source)
      : kernel(Kernel::of(source.text, source.body)), divides_integers(source.divides_integers) {}
};

using Operands = SmallVector<Elements, SmallFrame::kOperands>;
using FindVariant = FunctionRef<const CompiledGroup&(Variant)>;

// The operands are the inputs and then the stored values, of `count` elements each.
void launch_map(const Operands& operands, int64_t count, FindVariant find);

// The positions of the operands are the offsets of the elements of `folded`.
void launch_reduce(Operands& operands, const kernels::View& folded, uint64_t reduced, DType dtype,
                   const kernels::View& out, FindVariant find);

}  // namespace oneflow::cuda
