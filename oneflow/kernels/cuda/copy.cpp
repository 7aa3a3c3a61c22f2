#include "oneflow/kernels/copy.h"

#include <algorithm>

#include "oneflow/device/cuda/launch.h"
#include "oneflow/device/cuda_runtime.h"
#include "oneflow/kernels/cuda/copy_batch.h"
#include "oneflow/kernels/cuda/formulas/formula_ops.h"
#include "oneflow/kernels/cuda/frame.h"
#include "oneflow/kernels/cuda/shared_axes.h"
#include "oneflow/kernels/cuda/transpose.cuh"

namespace oneflow::kernels {
namespace {

void launch_transpose(const cuda::Grid& grid, const cuda::TransposeArguments& arguments, DType to, DType from) {
  const auto launch = [&]<class To, class From> { cuda::launch(grid, cuda::Transpose<To, From>{arguments}); };
  visit_dtype(to, [&]<class To> {
    if (to == from) return launch.operator()<cuda::Word<sizeof(To)>, cuda::Word<sizeof(To)>>();
    // Of the casts, those of mixed precision are worth a kernel.
    if constexpr (kIsHalf<To>) launch.operator()<To, float>();
    if constexpr (std::is_same_v<To, float>) {
      from == DType::Float16 ? launch.operator()<To, Float16>() : launch.operator()<To, BFloat16>();
    }
  });
}

// False if the copy is not of that kind.
bool transpose(const View& target, const View& source) {
  using Arguments = cuda::TransposeArguments;
  constexpr int64_t kShortestEdge = 8;
  if (!source.device.is_cuda() || source.strides == target.strides) return false;
  if (source.dtype != target.dtype &&
      (widened(source.dtype) != DType::Float32 || widened(target.dtype) != DType::Float32 ||
       is_half(source.dtype) == is_half(target.dtype))) {
    return false;
  }
  const auto axes = shared_axes(target, source);
  const SharedAxis* written = axes.begin();
  const SharedAxis* read = std::ranges::find(axes, 1, &SharedAxis::from);
  if (read == axes.end() || written->to != 1 || written->from <= 1 ||
      std::min(written->size, read->size) < kShortestEdge) {
    return false;
  }
  std::array<cuda::Elements, 2> sides = {{{.data = target.bytes, .axes = {}}, {.data = source.bytes, .axes = {}}}};
  for (const SharedAxis& axis : axes) {
    if (&axis == written || &axis == read) continue;
    cuda::extend(sides[0].axes, {.size = axis.size, .stride = axis.to});
    cuda::extend(sides[1].axes, {.size = axis.size, .stride = axis.from});
  }
  const int64_t reach = std::max(extent_of(target.shape, target.strides), extent_of(source.shape, source.strides));
  if (cuda::frame_size_for(sides, reach) != cuda::FrameSize::Small) return false;

  const auto edge = [](int64_t length, int64_t stride) {
    return Arguments::Edge{.length = static_cast<uint32_t>(length),
                           .squares = cuda::Level<uint32_t>::of(ceil_div(length, Arguments::kSide), stride)};
  };
  Arguments arguments = {
      .written = edge(written->size, written->from), .read = edge(read->size, read->to), .frame = {}};
  cuda::FrameFiller filler(arguments.frame);
  for (const cuda::Elements& side : sides) filler.add_operand(side, cuda::Access::Scattered);
  const int64_t squares =
      target.numel() / (written->size * read->size) * arguments.written.squares.size * arguments.read.squares.size;
  launch_transpose({.blocks = {squares}, .threads = {Arguments::kSide, Arguments::kRowsAtOnce}}, arguments,
                   target.dtype, source.dtype);
  return true;
}

}  // namespace

void copy(const View& target, const View& source) {
  if (target.numel() == 0) return;
  const bool fills =
      target.device.is_cuda() && !source.device.is_cuda() && extent_of(source.shape, source.strides) == 1;
  if (target.device != source.device && !fills) {
    const auto bytes = static_cast<size_t>(target.numel() * size_of(target.dtype));
    return cuda::runtime().transfer(target.bytes, target.device, source.bytes, source.device, bytes);
  }
  if (!transpose(target, source)) cuda::run_map("", target.dtype, {&source, 1}, target);
}

void cast(const View& input, DType /*dtype*/, MemoryFormat /*memory_format*/, const View& out) { copy(out, input); }

void concatenate(Views tensors, int64_t dim, const View& out) {
  cuda::CopyBatch batch;
  View part = out;
  for (const View& tensor : tensors) {
    part.shape = tensor.shape;
    batch.add(part, tensor);
    part.bytes += tensor.size(dim) * out.stride(dim) * size_of(out.dtype);
  }
  batch.flush();
}

}  // namespace oneflow::kernels
