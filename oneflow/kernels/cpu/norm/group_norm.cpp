#include <algorithm>
#include <numeric>
#include <vector>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/cpu/norm/moments.h"
#include "oneflow/kernels/cpu/simd/loop.h"
#include "oneflow/kernels/view.h"

namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

// Adjacent whole groups of one sample, in either memory format. A pass calls body(lanes, own), where own(values) gives
// each lane its channel's entry of a vector that has one for each channel of the block.
template <class T>
struct Block {
  int64_t first_group;  // counted over the whole batch
  int64_t groups;
  int64_t group_width;
  int64_t sample;
  int64_t first_channel;
  int64_t all_channels;
  int64_t pixels;
  bool channels_last;

  int64_t channels() const { return groups * group_width; }
  int64_t first_plane() const { return sample * all_channels + first_channel; }
  int64_t start() const {
    return channels_last ? sample * all_channels * pixels + first_channel : first_plane() * pixels;
  }
  double group_size() const { return static_cast<double>(group_width * pixels); }

  std::vector<T> parameter(const View& all, T absent) const {
    if (!all) return std::vector<T>(channels(), absent);
    return {all.data<T>() + first_channel, all.data<T>() + first_channel + channels()};
  }

  template <class Body>
  void for_each(const Body& body) const {
    for (int64_t i = 0; i < (channels_last ? pixels : channels()); ++i) {
      if (channels_last) {
        for_each_in_pixel(i, body);
      } else {
        cover_with_vectors<T>(start() + i * pixels, start() + (i + 1) * pixels,
                              [&](auto lanes) { body(lanes, [&](const T* values) { return splat(values[i]); }); });
      }
    }
  }

  // Adds up each channel's terms, which come in pairs.
  template <class Term>
  std::vector<Sums<double>> sum(const Term& term) const {
    std::vector<Sums<double>> totals(channels());
    for (int64_t i = 0; !channels_last && i < channels(); ++i) {
      totals[i] = total_of(sum_vectors<T>(start() + i * pixels, start() + (i + 1) * pixels, [&](auto lanes) {
        const Sums<Vec<T>> terms = term(lanes, [&](const T* values) { return splat(values[i]); });
        return Sums<Vec<T>>{lanes.padded(terms.plain), lanes.padded(terms.weighted)};
      }));
    }
    constexpr int64_t kStretch = 128;  // pixels that are added in the tensor's own precision
    std::vector<Sums<Vec<T>>> partial;
    for (int64_t first = 0; channels_last && first < pixels; first += kStretch) {
      partial.assign(ceil_div(channels(), kLanes<T>), Sums<Vec<T>>{});
      for (int64_t pixel = first; pixel < std::min(pixels, first + kStretch); ++pixel) {
        Sums<Vec<T>>* sums = partial.data();
        for_each_in_pixel(pixel, [&](auto lanes, auto own) { *sums = *sums + term(lanes, own), ++sums; });
      }
      for (int64_t i = 0; i < channels(); ++i) {
        const Sums<Vec<T>>& sums = partial[i / kLanes<T>];
        totals[i] = totals[i] + Sums<double>{sums.plain[i % kLanes<T>], sums.weighted[i % kLanes<T>]};
      }
    }
    return totals;
  }

  // For each channel, the total over its group.
  std::vector<Sums<double>> pooled(std::vector<Sums<double>> sums) const {
    for (auto group = sums.begin(); group != sums.end(); group += group_width) {
      std::fill_n(group, group_width, std::accumulate(group, group + group_width, Sums<double>{}));
    }
    return sums;
  }

 private:
  template <class Body>
  void for_each_in_pixel(int64_t pixel, const Body& body) const {
    const int64_t begin = start() + pixel * all_channels;
    for_each_vector<T>(begin, begin + channels(), [&](auto lanes) {
      auto within = lanes;
      within.start -= begin;
      body(lanes, [&](const T* values) { return within.load(values); });
    });
  }
};

template <class T, class Body>
void for_each_block(const View& input, int64_t groups, const Body& body) {
  const int64_t width = input.size(1) / groups;
  const int64_t pixels = product(Ints(input.shape).subspan(2));
  const bool channels_last = !input.is_contiguous() || pixels == 1;
  // Contiguous blocks stay in the cache from pass to pass.
  const int64_t most = channels_last ? groups : grain_for(4 * width * pixels);
  parallel_for(input.size(0) * groups, grain_for(width * pixels), [&](int64_t begin, int64_t end) {
    while (begin < end) {
      const int64_t count = std::min({most, end - begin, groups - begin % groups});
      body(Block<T>{begin, count, width, begin / groups, begin % groups * width, input.size(1), pixels, channels_last});
      begin += count;
    }
  });
}

}  // namespace

void group_norm(const View& input, int64_t groups, const View& weight, const View& bias, double eps, const View& out,
                const View& mean, const View& invstd) {
  visit_floating(input.dtype, [&]<class T> {
    const T* x = input.data<T>();
    T* y = out.data<T>();
    for (const View* statistic : {&mean, &invstd}) std::fill_n(statistic->data<T>(), mean.numel(), T{0});
    if (input.numel() == 0) return;
    for_each_block<T>(input, groups, [&](const Block<T>& block) {
      std::vector<T> centre(block.channels());
      std::vector<Moments> moments(block.channels());
      const auto measure = [&] {
        const auto sums = block.pooled(block.sum([x, pivots = centre.data()](auto lanes, auto own) {
          const Vec<T> deviation = lanes.load(x) - own(pivots);
          return Sums<Vec<T>>{deviation, deviation * deviation};
        }));
        for (int64_t i = 0; i < block.channels(); ++i) {
          moments[i] = Moments::about(centre[i], sums[i], block.group_width * block.pixels);
          centre[i] = static_cast<T>(moments[i].mean);
        }
      };
      measure();
      if (!std::ranges::all_of(moments, &Moments::is_accurate)) measure();
      std::vector<T> scale = block.parameter(weight, 1);
      const std::vector<T> shift = block.parameter(bias, 0);
      for (int64_t i = 0; i < block.channels(); ++i) {
        const int64_t group = block.first_group + i / block.group_width;
        mean.data<T>()[group] = centre[i];
        scale[i] *= invstd.data<T>()[group] = static_cast<T>(inverse_deviation(moments[i].variance, eps));
      }
      block.for_each([x, y, c = centre.data(), a = scale.data(), b = shift.data()](auto lanes, auto own) {
        lanes.store(y, (lanes.load(x) - own(c)) * own(a) + own(b));
      });
    });
  });
}

void group_norm_backward(const View& grad, const View& input, const View& weight, const View& mean, const View& invstd,
                         const View& input_grad, const View& weight_grads, const View& bias_grads) {
  visit_floating(input.dtype, [&]<class T> {
    const T* x = input.data<T>();
    const T* g = grad.data<T>();
    T* x_grad = input_grad.data<T>();
    for_each_block<T>(input, mean.size(1), [&](const Block<T>& block) {
      const auto group_of = [&](int64_t i) { return block.first_group + i / block.group_width; };
      std::vector<T> centre(block.channels());
      for (int64_t i = 0; i < block.channels(); ++i) centre[i] = mean.data<T>()[group_of(i)];
      auto sums = block.sum([x, g, c = centre.data()](auto lanes, auto own) {
        return Sums<Vec<T>>{lanes.load(g), lanes.load(g) * (lanes.load(x) - own(c))};
      });
      std::vector<T> scale = block.parameter(weight, 1);
      for (int64_t i = 0; i < block.channels(); ++i) {
        const T inverse = invstd.data<T>()[group_of(i)];
        bias_grads.data<T>()[block.first_plane() + i] = static_cast<T>(sums[i].plain);
        weight_grads.data<T>()[block.first_plane() + i] = static_cast<T>(sums[i].weighted) * inverse;
        scale[i] *= inverse;
        const double share = scale[i] / block.group_size();
        sums[i] = {sums[i].plain * share, sums[i].weighted * share * inverse * inverse};
      }
      std::vector<T> offset;
      std::vector<T> slope;
      for (const Sums<double>& total : block.pooled(std::move(sums))) {
        offset.push_back(static_cast<T>(total.plain));
        slope.push_back(static_cast<T>(total.weighted));
      }
      block.for_each([x, g, x_grad, c = centre.data(), a = scale.data(), b = offset.data(), m = slope.data()](
                         auto lanes, auto own) {
        lanes.store(x_grad, lanes.load(g) * own(a) - own(b) - (lanes.load(x) - own(c)) * own(m));
      });
    });
  });
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
