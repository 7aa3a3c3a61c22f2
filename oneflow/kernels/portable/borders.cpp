#include "oneflow/kernels/portable/borders.cuh"

#include <string_view>

#include "oneflow/kernels/portable/rearrange.h"

// Padding that repeats the tensor's own elements.
namespace oneflow::kernels {
namespace {

Bordered bordered(int64_t size, int64_t before, int64_t after, std::string_view mode) {
  Border border = Border::Reflect;
  if (mode == "replicate") border = Border::Replicate;
  if (mode == "circular") border = Border::Circular;
  return {size, before, before + size + after, border};
}

}  // namespace

void extend_borders(const View& input, int64_t dim, int64_t before, int64_t after, std::string_view mode,
                    const View& out) {
  pick_along(input, dim, bordered(input.size(dim), before, after, mode), out);
}

void extend_planes(const View& input, Ints pad, std::string_view mode, const View& out) {
  const Bordered across = bordered(input.size(-1), pad[0], pad[1], mode);
  const Bordered down = bordered(input.size(-2), pad[2], pad[3], mode);
  visit_bits(out.dtype, [&]<class T> {
    for_each_row(out.numel() / across.padded, across.padded,
                 ExtendPlanes<T>{down, across, down.padded, input.data<T>(), out.data<T>()});
  });
}

void fold_borders(const View& grad, int64_t dim, int64_t before, int64_t after, std::string_view mode,
                  const View& out) {
  const Lines lines = lines_along(out, dim, are_channels_last(grad, out));
  const Bordered places = bordered(lines.length, before, after, mode);
  visit_floating(out.dtype, [&]<class T> {
    if (lines.inner == 1) {
      for_each_row(lines.outer, lines.length, FoldColumns<T>{places, grad.data<T>(), out.data<T>()});
    } else {
      for_each_row(lines.outer * lines.length, lines.inner,
                   FoldRows<T>{places, grad.data<T>(), lines.length, lines.inner, out.data<T>()});
    }
  });
}

}  // namespace oneflow::kernels
