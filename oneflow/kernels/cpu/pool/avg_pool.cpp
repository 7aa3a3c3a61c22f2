#include <algorithm>
#include <vector>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/cpu/pool/images.h"
#include "oneflow/kernels/cpu/simd/loop.h"
#include "oneflow/kernels/scratch.h"
#include "oneflow/kernels/view.h"

// Plain and adaptive average pooling differ only in their windows. Both are separable: whole rows are added with
// vectors, which leaves one row to pool across. The portable bodies add one element at a time.
namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

// One window along one dimension, without its padding. A sum is divided by the divisors of both dimensions.
struct Window {
  int64_t begin;
  int64_t end;
  int64_t divisor;
};

struct Windows {
  std::vector<Window> down;
  std::vector<Window> across;
};

Windows sliding_windows(const Pooling& shapes, Ints kernel_size, Ints stride, Ints padding, bool count_include_pad,
                        int64_t divisor_override) {
  const auto along = [&](int dim, int64_t size, int64_t count, int64_t fixed_divisor) {
    std::vector<Window> windows(count);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t padded_begin = i * stride[dim] - padding[dim];
      const int64_t padded_end = std::min(padded_begin + kernel_size[dim], size + padding[dim]);
      const int64_t begin = std::clamp<int64_t>(padded_begin, 0, size);
      const int64_t end = std::clamp(padded_end, begin, size);
      const int64_t counted = count_include_pad ? padded_end - padded_begin : end - begin;
      windows[i] = {begin, end, divisor_override != 0 ? fixed_divisor : counted};
    }
    return windows;
  };
  return {along(0, shapes.full.height, shapes.pooled.height, divisor_override),
          along(1, shapes.full.width, shapes.pooled.width, 1)};
}

Windows adaptive_windows(const Pooling& shapes) {
  const auto along = [](int64_t size, int64_t count) {
    std::vector<Window> windows(count);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t begin = i * size / count;
      const int64_t end = ceil_div((i + 1) * size, count);
      windows[i] = {begin, end, end - begin};
    }
    return windows;
  };
  return {along(shapes.full.height, shapes.pooled.height), along(shapes.full.width, shapes.pooled.width)};
}

template <class T>
T divisor_of(const Window& rows, const Window& columns) {
  return static_cast<T>(rows.divisor * columns.divisor);
}

// Whether each image is one run of memory that pools to a single value.
bool is_global(const Pooling& shapes, const Windows& windows) {
  const auto covers = [](const Window& window, int64_t size) { return window.end - window.begin == size; };
  return shapes.pooled.image_size() == 1 && covers(windows.down[0], shapes.full.height) &&
         covers(windows.across[0], shapes.full.width);
}

// out = the sum of the window's items, each of `size` elements, over the divisor
template <class T>
void add_items(const T* items, const Window& window, int64_t size, T divisor, T* out) {
  cover_with_vectors<T>(0, size, [&](auto lanes) {
    Vec<T> sum{};
    for (int64_t i = window.begin; i < window.end; ++i) sum += lanes.load(items + i * size);
    lanes.store(out, divisor == 1 ? sum : sum / divisor);
  });
}

// The transpose of add_items.
template <class T>
void add_to_items(const T* addend, const Window& window, int64_t size, T divisor, T* items) {
  for_each_vector<T>(0, size, [&](auto lanes) {
    const Vec<T> share = divisor == 1 ? lanes.load(addend) : lanes.load(addend) / divisor;
    for (int64_t i = window.begin; i < window.end; ++i)
      lanes.store(items + i * size, lanes.load(items + i * size) + share);
  });
}

template <class T>
void pool_across(const T* row, const Window& rows, const std::vector<Window>& across, int64_t depth, T* out) {
  for (const Window& columns : across) {
    if (depth == 1) {
      T sum = 0;
      for (int64_t i = columns.begin; i < columns.end; ++i) sum += row[i];
      *out = sum / divisor_of<T>(rows, columns);
    } else {
      add_items(row, columns, depth, divisor_of<T>(rows, columns), out);
    }
    out += depth;
  }
}

template <class T>
void spread_across(const T* grad, const Window& rows, const std::vector<Window>& across, int64_t depth, T* row) {
  for (const Window& columns : across) {
    if (depth == 1) {
      const T share = *grad / divisor_of<T>(rows, columns);
      for (int64_t i = columns.begin; i < columns.end; ++i) row[i] += share;
    } else {
      add_to_items(grad, columns, depth, divisor_of<T>(rows, columns), row);
    }
    grad += depth;
  }
}

template <class T>
void average(const T* input, const Pooling& shapes, const Windows& windows, T* out) {
  const Images& full = shapes.full;
  const int64_t size = full.image_size();
  if (is_global(shapes, windows)) {
    const T divisor = divisor_of<T>(windows.down[0], windows.across[0]);
    return parallel_for(full.count, grain_for(size), [=](int64_t begin, int64_t end) {
      const auto element = [&](auto lanes) { return lanes.load(input); };
      for (int64_t i = begin; i < end; ++i)
        out[i] = sum_lanes(sum_vectors<T>(i * size, (i + 1) * size, element)) / divisor;
    });
  }
  const int64_t height = shapes.pooled.height;
  parallel_for(full.count * height, grain_for(size / height + full.row_size()), [&](int64_t begin, int64_t end) {
    const Scratch<T> row(full.row_size());
    for (int64_t i = begin; i < end; ++i) {
      const Window& rows = windows.down[i % height];
      add_items(input + i / height * size, rows, full.row_size(), T{1}, row.data());
      pool_across(row.data(), rows, windows.across, full.depth, out + i * shapes.pooled.row_size());
    }
  });
}

template <class T>
void spread(const T* grad, const Pooling& shapes, const Windows& windows, T* out) {
  const Images& full = shapes.full;
  const int64_t size = full.image_size();
  if (is_global(shapes, windows)) {
    const T divisor = divisor_of<T>(windows.down[0], windows.across[0]);
    return parallel_for(full.count, grain_for(size), [=](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const Vec<T> share = splat(grad[i] / divisor);
        cover_with_vectors<T>(i * size, (i + 1) * size, [&](auto lanes) { lanes.store(out, share); });
      }
    });
  }
  parallel_for(full.count, grain_for(size), [&](int64_t begin, int64_t end) {
    const Scratch<T> row(full.row_size());
    const T* grad_row = grad + begin * shapes.pooled.image_size();
    for (T* image = out + begin * size; image < out + end * size; image += size) {
      std::fill_n(image, size, T{0});
      for (const Window& rows : windows.down) {
        std::fill_n(row.data(), full.row_size(), T{0});
        spread_across(grad_row, rows, windows.across, full.depth, row.data());
        add_to_items(row.data(), rows, full.row_size(), T{1}, image);
        grad_row += shapes.pooled.row_size();
      }
    }
  });
}

}  // namespace

void avg_pool2d(const View& input, Ints kernel_size, Ints stride, Ints padding, bool /*ceil_mode*/,
                bool count_include_pad, int64_t divisor_override, const View& out) {
  const Pooling shapes(input, out);
  const Windows windows = sliding_windows(shapes, kernel_size, stride, padding, count_include_pad, divisor_override);
  visit_floating(input.dtype, [&]<class T> { average(input.data<T>(), shapes, windows, out.data<T>()); });
}

void avg_pool2d_backward(const View& grad, Ints /*input_size*/, Ints kernel_size, Ints stride, Ints padding,
                         bool /*ceil_mode*/, bool count_include_pad, int64_t divisor_override, const View& out) {
  const Pooling shapes(out, grad);
  const Windows windows = sliding_windows(shapes, kernel_size, stride, padding, count_include_pad, divisor_override);
  visit_floating(grad.dtype, [&]<class T> { spread(grad.data<T>(), shapes, windows, out.data<T>()); });
}

void adaptive_avg_pool2d(const View& input, Ints /*output_size*/, const View& out) {
  const Pooling shapes(input, out);
  visit_floating(input.dtype,
                 [&]<class T> { average(input.data<T>(), shapes, adaptive_windows(shapes), out.data<T>()); });
}

void adaptive_avg_pool2d_backward(const View& grad, Ints /*input_size*/, const View& out) {
  const Pooling shapes(out, grad);
  visit_floating(grad.dtype, [&]<class T> { spread(grad.data<T>(), shapes, adaptive_windows(shapes), out.data<T>()); });
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
