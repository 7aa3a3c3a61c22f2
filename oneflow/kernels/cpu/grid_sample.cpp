#include <algorithm>
#include <array>
#include <string_view>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/cpu/simd/exact.h"
#include "oneflow/kernels/cpu/simd/loop.h"
#include "oneflow/kernels/portable/grid_sample.h"

// The portable body takes one point at a time. This has a point in each lane.
namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

template <class T>
using Integers = decltype(lane_numbers<T>());

template <class T>
struct Tap {
  Integers<T> offset;  // valid even outside
  Integers<T> inside;
  Vec<T> weight;
};

// SampledAxis, on vectors.
template <class T, int Width>
class Axis {
 public:
  using V = Vec<T>;
  using Integer = LaneOf<Integers<T>>;

  explicit Axis(const SampledAxis<T, Width>& axis) : axis_(axis) {}

  std::array<Tap<T>, Width> taps_at(V coordinate) const {
    const V far = splat(T{0x1p40});
    V slope = splat(axis_.span / 2);
    V position = (coordinate + 1) * slope + axis_.edge;
    position = clamped(position, -far, far);
    // Cubic interpolation pads the image, and the others move the point.
    if (Width < 4) position = padded(position, slope);
    const V base = Width == 1 ? math::rint(position) : math::floor(position);
    V factor = splat(T{1});
    for (int64_t i = 0; i < axis_.order; ++i) factor *= slope;
    std::array<Tap<T>, Width> taps;
    for (int tap = 0; tap < Width; ++tap) {
      V place = base + static_cast<T>(Width == 4 ? tap - 1 : tap);
      if (Width == 4) place = padded(place, slope);
      V weight = splat(axis_.polynomials[tap][Width - 1]);
      for (int power = Width - 2; power >= 0; --power)
        weight = weight * (position - base) + axis_.polynomials[tap][power];
      const Integers<T> inside = (place >= 0) & (place <= axis_.last);
      taps[tap] = {__builtin_convertvector(inside ? place : V{}, Integers<T>) * static_cast<Integer>(axis_.stride),
                   inside, weight * factor};
    }
    return taps;
  }

 private:
  // NaN becomes `low`.
  static V clamped(V x, V low, V high) {
    const V raised = x > low ? x : low;
    return raised < high ? raised : high;
  }

  // Brings positions into the image, and applies the chain rule to `slope`.
  V padded(V position, V& slope) const {
    if (axis_.padding == Padding::Zeros) return position;
    if (axis_.padding == Padding::Reflection && axis_.span > 0) {
      const V distance = math::abs(position - axis_.edge);
      const V phase = distance - math::floor(distance / (2 * axis_.span)) * (2 * axis_.span);
      slope = ((position < axis_.edge) ^ (phase >= axis_.span)) ? -slope : slope;
      position = axis_.edge + (phase < axis_.span ? phase : 2 * axis_.span - phase);
    }
    slope = ((position > 0) & (position < axis_.last)) ? slope : V{};
    return clamped(position, V{}, splat(axis_.last));
  }

  SampledAxis<T, Width> axis_;
};

// The taps of a block of points. They are worked out once, and then serve every channel.
template <class T>
class Stencils {
 public:
  static constexpr int64_t kPoints = 64;

  explicit Stencils(const Sampling& sampling) : sampling_(sampling) {}

  void plan(const T* coordinates, int64_t count) {
    count_ = count;
    sampling_.visit_width([&]<int Width> { plan_with<Width>(coordinates); });
  }

  void read(const T* image, T* samples) const {
    const Tap<T>* tap = taps_.data();
    for_each_vector<T>(0, count_, [&](auto lanes) {
      Vec<T> sum{};
      for (const Tap<T>* end = tap + taps_per_point_; tap < end; ++tap) {
        sum += tap->weight * (tap->inside ? gather(image, tap->offset) : Vec<T>{});
      }
      lanes.store(samples, sum);
    });
  }

  void add(const T* samples, T* image) const {
    const Tap<T>* tap = taps_.data();
    for_each_vector<T>(0, count_, [&](auto lanes) {
      for (const Tap<T>* end = tap + taps_per_point_; tap < end; ++tap) {
        const Vec<T> shares = tap->inside ? tap->weight * lanes.load(samples) : Vec<T>{};
        for (int64_t lane = 0; lane < lanes.count; ++lane) image[tap->offset[lane]] += shares[lane];
      }
    });
  }

 private:
  static constexpr int64_t kMostTaps = 16;

  static Vec<T> gather(const T* image, const Integers<T>& offsets) {
    return [&]<size_t... Lane>(std::index_sequence<Lane...>) {
      return Vec<T>{image[offsets[Lane]]...};
    }(std::make_index_sequence<kLanes<T>>());
  }

  // Each axis multiplies the taps of the axes before it.
  template <int Width>
  void plan_with(const T* coordinates) {
    const int64_t rank = std::ssize(sampling_.size);
    const int64_t total = rank == 2 ? Width * Width : Width * Width * Width;
    taps_per_point_ = 1;
    for (int64_t i = 0; i < rank; ++i, taps_per_point_ *= Width) {
      const Axis<T, Width> axis(sampling_.axis<T, Width>(i));
      std::array<T, kPoints> along{};
      const auto pick = [&](auto step) {  // a constant step lets this vectorize
        for (int64_t point = 0; point < count_; ++point) along[point] = coordinates[point * step + i];
      };
      rank == 2 ? pick(std::integral_constant<int64_t, 2>()) : pick(rank);
      Tap<T>* taps = taps_.data();
      for (int64_t first = 0; first < count_; first += kLanes<T>, taps += total) {
        const auto own = axis.taps_at(load(&along[first]));
        if (i == 0) std::ranges::copy(own, taps);
        for (int64_t earlier = 0; i > 0 && earlier < taps_per_point_; ++earlier) {
          const Tap<T> tap = taps[earlier];
          for (int j = 0; j < Width; ++j) {
            taps[j * taps_per_point_ + earlier] = {tap.offset + own[j].offset, tap.inside & own[j].inside,
                                                   tap.weight * own[j].weight};
          }
        }
      }
    }
  }

  Sampling sampling_;
  int64_t count_ = 0;
  int64_t taps_per_point_ = 0;
  std::array<Tap<T>, kPoints / kLanes<T> * kMostTaps> taps_;
};

Ints spatial_size(const View& tensor) { return Ints(tensor.shape).subspan(2); }

}  // namespace

void sample_points(const View& input, const View& grid, std::string_view mode, std::string_view padding_mode,
                   bool align_corners, Ints orders, const View& out) {
  const int64_t channels = input.size(1);
  const Sampling sampling(input, mode, padding_mode, align_corners, orders);
  const int64_t pixels = product(sampling.size);
  const int64_t points = product(spatial_size(out));
  visit_floating(input.dtype, [&]<class T> {
    constexpr int64_t kBlock = Stencils<T>::kPoints;
    const int64_t blocks = ceil_div(points, kBlock);
    parallel_for(input.size(0) * blocks, grain_for(4 * kBlock * channels), [&](int64_t begin, int64_t end) {
      Stencils<T> stencils(sampling);
      for (int64_t task = begin; task < end; ++task) {
        const int64_t n = task / blocks;
        const int64_t first = task % blocks * kBlock;
        stencils.plan(grid.data<T>() + (n * points + first) * grid.size(-1), std::min(kBlock, points - first));
        for (int64_t plane = n * channels; plane < (n + 1) * channels; ++plane) {
          stencils.read(input.data<T>() + plane * pixels, out.data<T>() + plane * points + first);
        }
      }
    });
  });
}

// Points may share pixels, so threads split the planes.
void spread_points(const View& grad, const View& grid, Ints /*input_size*/, std::string_view mode,
                   std::string_view padding_mode, bool align_corners, Ints orders, const View& out) {
  const int64_t channels = out.size(1);
  const Sampling sampling(out, mode, padding_mode, align_corners, orders);
  const int64_t pixels = product(sampling.size);
  const int64_t points = product(spatial_size(grad));
  visit_floating(grad.dtype, [&]<class T> {
    constexpr int64_t kBlock = Stencils<T>::kPoints;
    parallel_for(out.size(0) * channels, grain_for(4 * points + pixels), [&](int64_t begin, int64_t end) {
      std::fill(out.data<T>() + begin * pixels, out.data<T>() + end * pixels, T{0});
      Stencils<T> stencils(sampling);
      for (int64_t n = begin / channels; n * channels < end; ++n) {
        for (int64_t first = 0; first < points; first += kBlock) {
          stencils.plan(grid.data<T>() + (n * points + first) * grid.size(-1), std::min(kBlock, points - first));
          for (int64_t plane = std::max(begin, n * channels); plane < std::min(end, (n + 1) * channels); ++plane) {
            stencils.add(grad.data<T>() + plane * points + first, out.data<T>() + plane * pixels);
          }
        }
      }
    });
  });
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
