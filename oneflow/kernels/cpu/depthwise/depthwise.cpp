#include "oneflow/kernels/cpu/depthwise/depthwise.h"

#include <algorithm>
#include <array>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/cpu/depthwise/planes.h"
#include "oneflow/kernels/cpu/gemm/pack.h"
#include "oneflow/kernels/cpu/panel.h"
#include "oneflow/kernels/depthwise_plan.h"

// The general kernel, for any filter in either format. A vector holds one pixel of adjacent channels, so that strides
// and dilations are only addresses. Contiguous tensors are transposed to that form and back, a band at a time.
namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

using Pixel = Vec<float>;

constexpr int64_t kChannels = kLanes<float>;
constexpr int64_t kCachedPixels = int64_t{128} * 1024 / kVectorBytes;
constexpr int64_t kPixelTile = 8;
constexpr int64_t kTapTile = 9;

Ints plane_of(const View& images) { return Ints(images.shape).last(2); }

// What is computed at a time: one band of rows, in a vector's worth of the channels of one image.
struct Band {
  int64_t image;
  int64_t channel;
  int64_t channels;
  int64_t index;
  int64_t row;
  int64_t pixels;
};

int64_t band_count(const DepthwisePlan& plan, const View& target) {
  return target.size(0) * ceil_div(target.size(1), kChannels) * plan.bands;
}

Band band_at(const DepthwisePlan& plan, const View& target, int64_t position) {
  const int64_t blocks = ceil_div(target.size(1), kChannels);
  const int64_t channel = position / plan.bands % blocks * kChannels;
  const int64_t index = position % plan.bands;
  const int64_t row = index * plan.band_rows;
  return {.image = position / plan.bands / blocks,
          .channel = channel,
          .channels = std::min(kChannels, target.size(1) - channel),
          .index = index,
          .row = row,
          .pixels = std::min(plan.band_rows, target.size(2) - row) * target.size(3)};
}

int64_t band_grain(const DepthwisePlan& plan) {
  return grain_for(4 * plan.window_rows * plan.window_columns * kChannels);
}

// The band's channels from a row on, as pixels x channels.
Matrix<float> pixels_from(const View& images, const Band& band, int64_t row) {
  const int64_t channels = images.size(1);
  const int64_t plane = images.size(2) * images.size(3);
  float* image = images.data<float>() + band.image * channels * plane;
  const bool channels_last = images.stride(1) == 1 && channels > 1;
  return (channels_last ? Matrix<float>{image, channels, 1} : Matrix<float>{image, 1, plane})
      .from(row * images.size(3), band.channel);
}

void write_band(Matrix<const float> result, const Band& band, const View& target) {
  const Matrix<float> pixels = pixels_from(target, band, band.row);
  if (pixels.column_stride == 1) return copy_matrix(band.pixels, band.channels, result, pixels);
  copy_matrix(band.channels, band.pixels, result.transposed(), pixels.transposed());
}

// The padding at the sides is never written, so it stays zero.
void fill_window(const DepthwisePlan& plan, const View& source, const Band& band, const Panel<float>& window) {
  const int64_t top = plan.window_top + band.index * plan.window_step;
  const int64_t width = source.size(3);
  const Matrix<const float> pixels = pixels_from(source, band, 0);
  for (int64_t row = 0; row < plan.window_rows; ++row) {
    const Matrix<float> line = window.matrix().from(row * plan.window_columns + plan.window_left, 0);
    if (0 <= top + row && top + row < source.size(2)) {
      pack_matrix(width, band.channels, pixels.from((top + row) * width, 0), line);
    } else if (plan.bands > 1) {
      std::fill_n(line.data, width * kChannels, 0.0F);
    }
  }
}

// A tile's pixels need not share a row, so narrow planes waste nothing.
[[gnu::noinline]] void filter_pixels(const PixelSweep& sweep, int64_t pixels, const Pixel* window, const Pixel* weights,
                                     Pixel bias, Pixel* out) {
  const int64_t* anchors = sweep.anchors.data();
  const int64_t* targets = sweep.targets.data();
  const int64_t count = std::ranges::lower_bound(sweep.targets, pixels) - sweep.targets.begin();
  const auto filter_tile = [&]<int64_t Size>(int64_t first) {
    std::array<const Pixel*, Size> sources;
    std::array<Pixel, Size> sums;
    for (int64_t i = 0; i < Size; ++i) {
      sources[i] = window + anchors[first + i];
      sums[i] = bias;
    }
    for (const FilterTap tap : sweep.taps) {
      for (int64_t i = 0; i < Size; ++i) sums[i] += weights[tap.weight] * sources[i][tap.offset];
    }
    for (int64_t i = 0; i < Size; ++i) out[targets[first + i]] = sums[i];
  };
  int64_t done = 0;
  for (; done + kPixelTile <= count; done += kPixelTile) filter_tile.operator()<kPixelTile>(done);
  for (; done < count; ++done) filter_tile.operator()<1>(done);
}

void filter_images(const DepthwisePlan& plan, const View& source, const View& weight, const View& bias,
                   const View& target) {
  const int64_t channels = weight.size(0);
  const int64_t taps = product(plane_of(weight));
  const Panel<float> weights(ceil_div(channels, kChannels) * taps, kChannels);
  for (int64_t channel = 0; channel < channels; channel += kChannels) {
    copy_matrix(taps, std::min(kChannels, channels - channel), {weight.data<float>() + channel * taps, 1, taps},
                weights.matrix().from(channel / kChannels * taps, 0));
  }
  parallel_for(band_count(plan, target), band_grain(plan), [&](int64_t begin, int64_t end) {
    const Panel<float> window(plan.window_rows * plan.window_columns, kChannels);
    const Panel<float> result(plan.band_rows * target.size(3), kChannels);
    for (int64_t position = begin; position < end; ++position) {
      const Band band = band_at(plan, target, position);
      const Pixel offset = bias ? load_first(bias.data<float>() + band.channel, band.channels) : Pixel{};
      fill_window(plan, source, band, window);
      for (const PixelSweep& sweep : plan.sweeps) {
        filter_pixels(sweep, band.pixels, &window.vector(0, 0), &weights.vector(band.channel / kChannels * taps, 0),
                      offset, &result.vector(0, 0));
      }
      write_band(result.matrix(), band, target);
    }
  });
}

// For each tap, the sum over the band of the gradient times what the tap read. A short tile repeats the last tap.
[[gnu::noinline]] void correlate_pixels(const PixelSweep& sweep, int64_t pixels, const Pixel* window,
                                        const Pixel* grads, Pixel* out) {
  const int64_t taps = std::ssize(sweep.taps);
  for (int64_t first = 0; first < taps; first += kTapTile) {
    std::array<const Pixel*, kTapTile> sources;
    std::array<Pixel, kTapTile> sums{};
    for (int64_t i = 0; i < kTapTile; ++i) sources[i] = window + sweep.taps[std::min(first + i, taps - 1)].offset;
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      for (int64_t i = 0; i < kTapTile; ++i) sums[i] += grads[pixel] * sources[i][sweep.anchors[pixel]];
    }
    for (int64_t i = 0; i < kTapTile; ++i) out[std::min(first + i, taps - 1)] = sums[i];
  }
}

}  // namespace

void depthwise_conv2d(const View& input, const View& weight, const View& bias, Ints stride, Ints padding, Ints dilation,
                      int64_t /*groups*/, const View& out) {
  const DepthwiseShape shape = {plane_of(input), plane_of(out), plane_of(weight), stride, padding, dilation};
  if (is_usual_filter(shape) && input.is_contiguous()) return filter_planes(input, weight, bias, stride[0], out);
  filter_images(plan_depthwise(shape, kCachedPixels), input, weight, bias, out);
}

void depthwise_conv2d_input_grad(const View& grad, const View& weight, Ints input_size, Ints stride, Ints padding,
                                 Ints dilation, int64_t /*groups*/, const View& out) {
  const DepthwiseShape shape = {input_size, plane_of(grad), plane_of(weight), stride, padding, dilation};
  if (is_usual_filter(shape) && out.is_contiguous()) return filter_planes_input_grad(grad, weight, stride[0], out);
  filter_images(plan_depthwise_transposed(shape, kCachedPixels), grad, weight, View{}, out);
}

void depthwise_conv2d_weight_grad(const View& grad, const View& input, Ints kernel_size, Ints stride, Ints padding,
                                  Ints dilation, int64_t /*groups*/, const View& out) {
  const DepthwiseShape shape = {plane_of(input), plane_of(grad), kernel_size, stride, padding, dilation};
  if (is_usual_filter(shape) && input.is_contiguous()) return filter_planes_weight_grad(grad, input, stride[0], out);
  const DepthwisePlan plan = plan_depthwise(shape, kCachedPixels);
  const int64_t taps = product(kernel_size);
  const int64_t bands = band_count(plan, grad);
  const Scratch<Pixel> shares(bands * taps);
  parallel_for(bands, band_grain(plan), [&](int64_t begin, int64_t end) {
    const Panel<float> window(plan.window_rows * plan.window_columns, kChannels);
    const Panel<float> grads(plan.band_rows * grad.size(3), kChannels);
    for (int64_t position = begin; position < end; ++position) {
      const Band band = band_at(plan, grad, position);
      fill_window(plan, input, band, window);
      pack_matrix(band.pixels, band.channels, pixels_from(grad, band, band.row), grads.matrix());
      correlate_pixels(plan.sweeps[0], band.pixels, &window.vector(0, 0), &grads.vector(0, 0),
                       &shares[position * taps]);
    }
  });

  const Panel<float> totals(taps, out.size(0));
  for (int64_t position = 0; position < bands; ++position) {
    const int64_t channel = band_at(plan, grad, position).channel;
    for (int64_t tap = 0; tap < taps; ++tap) totals.vector(tap, channel) += shares[position * taps + tap];
  }
  copy_matrix(out.size(0), taps, totals.matrix().transposed(), {out.data<float>(), taps});
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
