#pragma once

#include <limits>

#include "oneflow/kernels/portable/windows.cuh"

// Pooling sees a 4-d tensor of either format as images x height x width x depth. The channels of a channels-last
// tensor are the depth, and those of a contiguous one are images of their own. A body's index runs through memory.
namespace oneflow::kernels {

struct Pixel {
  int64_t image;
  int64_t y;
  int64_t x;
  int64_t channel;
};

struct ImageShape {
  Pixel pixel_at(int64_t offset) const {
    const int64_t channel = depth.peel(offset);
    const int64_t x = width.peel(offset);
    const int64_t y = height.peel(offset);
    return {offset, y, x, channel};
  }

  // Of the first pixel in the same image and channel.
  int64_t origin_of(const Pixel& pixel) const { return pixel.image * height * width * depth + pixel.channel; }

  Divisor height;
  Divisor width;
  Divisor depth;
};

template <class Windows>
struct Pooling {
  ImageShape full;
  ImageShape pooled;
  Windows down;
  Windows across;
};

// The index of a window that holds only padding, as a dilated one can.
inline constexpr int64_t kNoPixel = -1;

// The first of equals wins, and the last NaN.
template <class T, class Windows>
struct MaxPool {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t i) const {
    const Pixel window = pooling.pooled.pixel_at(i);
    const T* image = input + pooling.full.origin_of(window);
    const Range rows = pooling.down.places(window.y);
    const Range columns = pooling.across.places(window.x);
    T largest = -std::numeric_limits<T>::infinity();
    int64_t winner = rows.is_empty() || columns.is_empty() ? kNoPixel : rows.first * pooling.full.width + columns.first;
    for (const int64_t y : rows) {
      for (const int64_t x : columns) {
        const int64_t pixel = y * pooling.full.width + x;
        const T value = image[pixel * pooling.full.depth];
        if (value > largest || std::isnan(value)) {
          largest = value;
          winner = pixel;
        }
      }
    }
    out[i] = largest;
    if (indices != nullptr) indices[i] = winner;
  }

  Pooling<Windows> pooling;
  const T* input;
  T* out;
  int64_t* indices;
};

// Each pixel gathers from the windows that it has won.
template <class T>
struct SpreadMaxima {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t i) const {
    const Pixel pixel = pooling.full.pixel_at(i);
    const int64_t origin = pooling.pooled.origin_of(pixel);
    const Range columns = pooling.across.around(pixel.x);
    T sum = 0;
    for (const int64_t y : pooling.down.around(pixel.y)) {
      for (const int64_t x : columns) {
        const int64_t window = origin + (y * pooling.pooled.width + x) * pooling.pooled.depth;
        if (indices[window] == pixel.y * pooling.full.width + pixel.x) sum += grad[window];
      }
    }
    out[i] = sum;
  }

  Pooling<SlidingWindows> pooling;
  const T* grad;
  const int64_t* indices;
  T* out;
};

// The same when the windows are not known: each adds to its winner.
template <class T>
struct ScatterMaxima {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t image, Range windows) const {
    const int64_t pixels = full.height * full.width;
    for (int64_t window : windows) {
      const int64_t i = image * pooled.height * pooled.width * pooled.depth + window;
      const int64_t winner = indices[i];
      if (winner == kNoPixel || !fault.check(0 <= winner && winner < pixels, winner, pixels)) continue;
      atomic_add(out + (image * pixels + winner) * full.depth + full.depth.peel(window), grad[i]);
    }
  }

  ImageShape full;
  ImageShape pooled;
  const T* grad;
  const int64_t* indices;
  Fault fault;
  T* out;
};

template <class T, class Windows>
struct AveragePool {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t i) const {
    const Pixel window = pooling.pooled.pixel_at(i);
    const T* image = input + pooling.full.origin_of(window);
    const Range columns = pooling.across.places(window.x);
    T sum = 0;
    for (const int64_t y : pooling.down.places(window.y)) {
      for (const int64_t x : columns) sum += image[(y * pooling.full.width + x) * pooling.full.depth];
    }
    out[i] = sum / static_cast<T>(pooling.down.divisor(window.y) * pooling.across.divisor(window.x));
  }

  Pooling<Windows> pooling;
  const T* input;
  T* out;
};

template <class T, class Windows>
struct SpreadAverages {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t i) const {
    const Pixel pixel = pooling.full.pixel_at(i);
    const T* windows = grad + pooling.pooled.origin_of(pixel);
    const Range columns = pooling.across.around(pixel.x);
    T sum = 0;
    for (const int64_t y : pooling.down.around(pixel.y)) {
      for (const int64_t x : columns) {
        const auto divisor = static_cast<T>(pooling.down.divisor(y) * pooling.across.divisor(x));
        sum += windows[(y * pooling.pooled.width + x) * pooling.pooled.depth] / divisor;
      }
    }
    out[i] = sum;
  }

  Pooling<Windows> pooling;
  const T* grad;
  T* out;
};

}  // namespace oneflow::kernels
