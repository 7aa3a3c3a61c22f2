#include <algorithm>
#include <limits>
#include <utility>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/cpu/pool/images.h"
#include "oneflow/kernels/cpu/simd/loop.h"
#include "oneflow/kernels/view.h"

// Unlike the portable bodies, these take a vector of windows at a time.
namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

// The index of a window that holds only padding, as a dilated one can.
constexpr int kNoIndex = -1;

// The indices [begin, end).
struct Interval {
  int64_t begin;
  int64_t end;
};

// The windows along one dimension.
struct Axis {
  int64_t size;
  int64_t kernel;
  int64_t stride;
  int64_t padding;
  int64_t dilation;

  int64_t position(int64_t window, int64_t tap) const { return window * stride - padding + tap * dilation; }

  int64_t reach(int64_t windows) const { return position(windows - 1, kernel - 1); }

  // Leaves out the taps at either end that fall on padding for all windows from `first` to `last`.
  Interval taps(int64_t first, int64_t last) const {
    const int64_t before = -position(last, 0);
    const int64_t beyond = position(first, kernel) - dilation - (size - 1);
    return {taps_within(before), kernel - taps_within(beyond)};
  }

 private:
  int64_t taps_within(int64_t distance) const {
    if (distance <= 0) return 0;
    return dilation == 1 ? distance : ceil_div(distance, dilation);
  }
};

// The running maxima of a vector of windows. Taps come from last to first, so the first of equals wins, and the last
// NaN.
template <class T>
struct Maxima {
  using Integers = decltype(lane_numbers<T>());
  using Integer = LaneOf<Integers>;

  Vec<T> value = splat(-std::numeric_limits<T>::infinity());
  Integers index = Integers{} + kNoIndex;

  void offer(Vec<T> candidate, Integers candidate_index, Integers eligible) {
    const Integers wins = eligible & (value == value) & ~(candidate < value);
    index = wins ? candidate_index : index;
    value = wins ? candidate : value;
  }

  // The indices may be null.
  template <class Lanes>
  void store(Lanes lanes, int64_t offset, T* out, int64_t* indices) const {
    lanes.store(out + offset, value);
    if (indices == nullptr) return;
    for (int64_t lane = 0; lane < lanes.count; ++lane) indices[offset + lanes.start + lane] = index[lane];
  }
};

template <class T>
Vec<T> load_every_other(const T* source) {
  return [&]<size_t... Lane>(std::index_sequence<Lane...>) {
    return __builtin_shufflevector(load(source), load(source + kLanes<T>), (2 * Lane)...);
  }(std::make_index_sequence<kLanes<T>>());
}

template <class T>
struct MaxPool {
  using Integers = Maxima<T>::Integers;
  using Integer = Maxima<T>::Integer;

  const T* input;
  int64_t input_size;
  Pooling shapes;
  Axis down;
  Axis across;

  // One output row, with a channel in each lane.
  void pool_pixels(int64_t image, int64_t row, T* out, int64_t* indices) const {
    const int64_t depth = shapes.full.depth;
    const T* pixels = input + image * shapes.full.image_size();
    const Interval rows = down.taps(row, row);
    for (int64_t column = 0; column < shapes.pooled.width; ++column) {
      const Interval columns = across.taps(column, column);
      cover_with_vectors<T>(0, depth, [&](auto lanes) {
        Maxima<T> maxima;
        for (int64_t i = rows.end - 1; i >= rows.begin; --i) {
          for (int64_t j = columns.end - 1; j >= columns.begin; --j) {
            const int64_t pixel = down.position(row, i) * across.size + across.position(column, j);
            maxima.offer(lanes.load(pixels + pixel * depth), Integers{} + static_cast<Integer>(pixel), ~Integers{});
          }
        }
        maxima.store(lanes, column * depth, out, indices);
      });
    }
  }

  // One output row, with a window in each lane. Lanes on the padding read from the neighbouring rows, and only a
  // gather checks that these exist.
  void pool_plane(int64_t image, int64_t row, T* out, int64_t* indices) const {
    const int64_t origin = image * shapes.full.pixels();
    const Interval rows = down.taps(row, row);
    const int64_t first = origin + down.position(row, rows.begin) * across.size - across.padding;
    const int64_t last = origin + down.position(row, rows.end - 1) * across.size + across.reach(shapes.pooled.width);
    const auto pool = [&](auto load_tap) {
      slide(down, across, row, shapes.pooled.width, origin, load_tap, out, indices);
    };
    if (first >= 0 && last + 2 * kLanes<T> <= input_size) {
      if (across.stride == 1) return pool([x = input](int64_t start) { return load(x + start); });
      if (across.stride == 2) return pool([x = input](int64_t start) { return load_every_other(x + start); });
    }
    pool([this](int64_t start) { return gather(start); });
  }

  template <class LoadTap>
  static void slide(Axis down, Axis across, int64_t row, int64_t windows, int64_t origin, LoadTap load_tap, T* out,
                    int64_t* indices) {
    const Interval rows = down.taps(row, row);
    if (indices == nullptr && across.padding == 0 && across.reach(windows) < across.size) {
      return cover_with_vectors<T>(0, windows, [&](auto lanes) {
        Maxima<T> maxima;
        for (int64_t i = rows.end - 1; i >= rows.begin; --i) {
          const int64_t start = origin + down.position(row, i) * across.size + across.position(lanes.start, 0);
          for (int64_t j = across.kernel - 1; j >= 0; --j)
            maxima.offer(load_tap(start + j * across.dilation), Integers{}, ~Integers{});
        }
        lanes.store(out, maxima.value);
      });
    }
    const Integers lane_offsets = lane_numbers<T>() * static_cast<Integer>(across.stride);
    cover_with_vectors<T>(0, windows, [&](auto lanes) {
      const Interval columns = across.taps(lanes.start, lanes.start + lanes.count - 1);
      Maxima<T> maxima;
      for (int64_t i = rows.end - 1; i >= rows.begin; --i) {
        const int64_t row_start = down.position(row, i) * across.size;
        for (int64_t j = columns.end - 1; j >= columns.begin; --j) {
          const int64_t first_column = across.position(lanes.start, j);
          const Integers column = lane_offsets + static_cast<Integer>(first_column);
          maxima.offer(load_tap(origin + row_start + first_column), column + static_cast<Integer>(row_start),
                       (column >= 0) & (column < static_cast<Integer>(across.size)));
        }
      }
      maxima.store(lanes, 0, out, indices);
    });
  }

  [[gnu::noinline]] Vec<T> gather(int64_t start) const {
    Vec<T> tap{};
    for (int64_t lane = 0; lane < std::min(kLanes<T>, shapes.pooled.width); ++lane) {
      if (const int64_t i = start + lane * across.stride; 0 <= i && i < input_size) tap[lane] = input[i];
    }
    return tap;
  }
};

template <class T>
void scatter_image(const T* grad, const int64_t* indices, Pooling shapes, T* out) {
  const int64_t depth = shapes.full.depth;
  const int64_t pixels = shapes.full.pixels();
  std::fill_n(out, shapes.full.image_size(), T{0});
  int64_t channel = 0;
  for (int64_t i = 0; i < shapes.pooled.image_size(); ++i) {
    const int64_t index = indices[i];
    if (0 <= index && index < pixels) [[likely]] {
      out[index * depth + channel] += grad[i];
    } else if (index != kNoIndex) {
      fail("index ", indices[i], " is out of bounds for an input of ", shapes.full.pixels(), " pixels");
    }
    if (++channel == depth) channel = 0;
  }
}

}  // namespace

void max_pool2d(const View& input, Ints kernel_size, Ints stride, Ints padding, Ints dilation, bool /*ceil_mode*/,
                const View& out, const View& indices) {
  const Pooling shapes(input, out);
  const Axis down{shapes.full.height, kernel_size[0], stride[0], padding[0], dilation[0]};
  const Axis across{shapes.full.width, kernel_size[1], stride[1], padding[1], dilation[1]};
  constexpr int64_t kMostPixels = std::numeric_limits<int32_t>::max();  // lanes count them in 32 bits
  require(std::max(shapes.full.pixels(), across.reach(shapes.pooled.width)) <= kMostPixels, "expected at most ",
          kMostPixels, " pixels, got input ", input.shape, " with padding ", padding);
  visit_floating(input.dtype, [&]<class T> {
    const int64_t row_size = shapes.pooled.row_size();
    const int64_t grain = grain_for(row_size * std::min(down.kernel, down.size) * std::min(across.kernel, across.size));
    parallel_for(shapes.pooled.count * shapes.pooled.height, grain, [&](int64_t begin, int64_t end) {
      const MaxPool<T> pool{input.data<T>(), input.numel(), shapes, down, across};
      for (int64_t i = begin; i < end; ++i) {
        const auto pool_row = shapes.full.depth == 1 ? &MaxPool<T>::pool_plane : &MaxPool<T>::pool_pixels;
        (pool.*pool_row)(i / shapes.pooled.height, i % shapes.pooled.height, out.data<T>() + i * row_size,
                         indices ? indices.data<int64_t>() + i * row_size : nullptr);
      }
    });
  });
}

void window_maxima(const View& input, Ints kernel_size, Ints stride, Ints padding, Ints dilation, bool ceil_mode,
                   const View& out) {
  max_pool2d(input, kernel_size, stride, padding, dilation, ceil_mode, out, {});
}

void max_pool2d_backward(const View& grad, const View& indices, Ints /*input_size*/, const View& out) {
  const Pooling shapes(out, grad);
  visit_floating(grad.dtype, [&]<class T> {
    parallel_for(shapes.full.count, grain_for(shapes.full.image_size()), [&](int64_t begin, int64_t end) {
      for (int64_t image = begin; image < end; ++image) {
        const int64_t start = image * shapes.pooled.image_size();
        scatter_image(grad.data<T>() + start, indices.data<int64_t>() + start, shapes,
                      out.data<T>() + image * shapes.full.image_size());
      }
    });
  });
}

// With an image to itself, a thread can scatter, which is less work than gathering.
void spread_maxima(const View& grad, const View& indices, Ints input_size, Ints /*kernel_size*/, Ints /*stride*/,
                   Ints /*padding*/, Ints /*dilation*/, const View& out) {
  max_pool2d_backward(grad, indices, input_size, out);
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
