#include "oneflow/kernels/cuda/formulas/map.cuh"

#include <algorithm>

#include "oneflow/kernels/cuda/formulas/group_launch.h"

namespace oneflow::cuda {

void launch_map(const Operands& operands, int64_t count, FindVariant find) {
  constexpr int64_t kThreads = 256;
  if (count == 0) return;
  const Variant variant = {.frame = frame_size_for(operands, count), .width = width_for(operands)};
  const bool spreads = access_for(operands.back(), variant.width, true) != Access::Packed;
  const int64_t packs = ceil_div(count, variant.width);
  const int64_t threads = std::min(kThreads, round_up(packs, kWarpSize));
  visit_frame(variant.frame, [&]<class Frame> {
    MapArguments<Frame> arguments = {.count = static_cast<Frame::Index>(count), .spreads = spreads, .frame = {}};
    FrameFiller filler(arguments.frame);
    for (const Elements& operand : operands) filler.add_operand(operand, access_for(operand, variant.width, !spreads));
    find(variant).launch({.blocks = {ceil_div(packs, threads)}, .threads = {threads}}, arguments);
  });
}

}  // namespace oneflow::cuda
