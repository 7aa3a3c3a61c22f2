#include "oneflow/kernels/portable/pool.cuh"

#include "oneflow/kernels/portable/for_each.h"
#include "oneflow/kernels/scratch.h"

namespace oneflow::kernels {
namespace {

ImageShape shape_of(const View& images, const View& partner) {
  return {images.size(2), images.size(3), are_channels_last(images, partner) ? images.size(1) : 1};
}

Pooling<SlidingWindows> sliding(const View& full, const View& pooled, Ints kernel_size, Ints stride, Ints padding,
                                Ints dilation) {
  const auto along = [&](int axis) {
    return SlidingWindows{full.size(2 + axis), pooled.size(2 + axis), kernel_size[axis],
                          stride[axis],        padding[axis],         dilation[axis]};
  };
  return {shape_of(full, pooled), shape_of(pooled, full), along(0), along(1)};
}

Pooling<SlidingWindows> averaging(const View& full, const View& pooled, Ints kernel_size, Ints stride, Ints padding,
                                  bool count_include_pad, int64_t divisor_override) {
  Pooling pooling = sliding(full, pooled, kernel_size, stride, padding, Dims{1, 1});
  pooling.down.counts_padding = pooling.across.counts_padding = count_include_pad;
  pooling.down.fixed_divisor = divisor_override;
  pooling.across.fixed_divisor = divisor_override != 0 ? 1 : 0;
  return pooling;
}

Pooling<AdaptiveWindows> adaptive(const View& full, const View& pooled) {
  return {
      shape_of(full, pooled), shape_of(pooled, full), {full.size(2), pooled.size(2)}, {full.size(3), pooled.size(3)}};
}

Schedule schedule_for(const View& source, const View& target) { return {.cost = 8 + source.numel() / target.numel()}; }

template <class Windows>
void take_maxima(const Pooling<Windows>& pooling, const View& input, const View& out, const View& indices) {
  visit_floating(out.dtype, [&]<class T> {
    const MaxPool<T, Windows> body{pooling, input.data<T>(), out.data<T>(), indices.data<int64_t>()};
    for_each(out.numel(), body, schedule_for(input, out));
  });
}

// Windows of one place each.
template <class Windows>
Windows single_places(int64_t size) {
  if constexpr (std::is_same_v<Windows, AdaptiveWindows>) {
    return {size, size};
  } else {
    return {size, size, 1, 1, 0};
  }
}

template <class Windows>
void take_averages(const Pooling<Windows>& pooling, const View& input, const View& out) {
  const Schedule schedule = schedule_for(input, out);
  visit_floating(out.dtype, [&]<class T> {
    using Body = AveragePool<T, Windows>;
    constexpr int64_t kLargeWindow = 64;
    if (input.numel() <= kLargeWindow * out.numel()) {
      return for_each(out.numel(), Body{pooling, input.data<T>(), out.data<T>()}, schedule);
    }
    // Large windows are too few to fill a GPU, so a first pass averages their columns.
    const ImageShape middle{pooling.pooled.height, pooling.full.width, pooling.full.depth};
    const Pooling<Windows> first{pooling.full, middle, pooling.down, single_places<Windows>(middle.width)};
    const Pooling<Windows> second{middle, pooling.pooled, single_places<Windows>(middle.height), pooling.across};
    const int64_t count = out.numel() / out.size(3) * input.size(3);
    const Scratch<T> columns(count);
    for_each(count, Body{first, input.data<T>(), columns.data()}, schedule);
    for_each(out.numel(), Body{second, columns.data(), out.data<T>()}, schedule);
  });
}

template <class Windows>
void spread_averages(const Pooling<Windows>& pooling, const View& grad, const View& out) {
  visit_floating(out.dtype, [&]<class T> {
    for_each(out.numel(), SpreadAverages<T, Windows>{pooling, grad.data<T>(), out.data<T>()}, schedule_for(grad, out));
  });
}

}  // namespace

void max_pool2d(const View& input, Ints kernel_size, Ints stride, Ints padding, Ints dilation, bool /*ceil_mode*/,
                const View& out, const View& indices) {
  take_maxima(sliding(input, out, kernel_size, stride, padding, dilation), input, out, indices);
}

void window_maxima(const View& input, Ints kernel_size, Ints stride, Ints padding, Ints dilation, bool /*ceil_mode*/,
                   const View& out) {
  take_maxima(sliding(input, out, kernel_size, stride, padding, dilation), input, out, {});
}

void adaptive_max_pool2d(const View& input, Ints /*output_size*/, const View& out, const View& indices) {
  take_maxima(adaptive(input, out), input, out, indices);
}

void spread_maxima(const View& grad, const View& indices, Ints /*input_size*/, Ints kernel_size, Ints stride,
                   Ints padding, Ints dilation, const View& out) {
  const Pooling pooling = sliding(out, grad, kernel_size, stride, padding, dilation);
  visit_floating(out.dtype, [&]<class T> {
    const SpreadMaxima<T> body{pooling, grad.data<T>(), indices.data<int64_t>(), out.data<T>()};
    for_each(out.numel(), body, schedule_for(grad, out));
  });
}

void max_pool2d_backward(const View& grad, const View& indices, Ints /*input_size*/, const View& out) {
  const Fault fault = make_fault("index {} is out of bounds for an input of {} pixels");
  fill(out, 0);
  visit_floating(out.dtype, [&]<class T> {
    const ScatterMaxima<T> body{
        shape_of(out, grad), shape_of(grad, out), grad.data<T>(), indices.data<int64_t>(), fault, out.data<T>()};
    const int64_t width = grad.size(2) * grad.size(3) * body.pooled.depth;
    for_each_row(out.size(0) * out.size(1) / body.pooled.depth, width, body, {.meeting = Meeting::WithinRows});
  });
}

void avg_pool2d(const View& input, Ints kernel_size, Ints stride, Ints padding, bool /*ceil_mode*/,
                bool count_include_pad, int64_t divisor_override, const View& out) {
  take_averages(averaging(input, out, kernel_size, stride, padding, count_include_pad, divisor_override), input, out);
}

void avg_pool2d_backward(const View& grad, Ints /*input_size*/, Ints kernel_size, Ints stride, Ints padding,
                         bool /*ceil_mode*/, bool count_include_pad, int64_t divisor_override, const View& out) {
  spread_averages(averaging(out, grad, kernel_size, stride, padding, count_include_pad, divisor_override), grad, out);
}

void adaptive_avg_pool2d(const View& input, Ints /*output_size*/, const View& out) {
  take_averages(adaptive(input, out), input, out);
}

void adaptive_avg_pool2d_backward(const View& grad, Ints /*input_size*/, const View& out) {
  spread_averages(adaptive(out, grad), grad, out);
}

}  // namespace oneflow::kernels
