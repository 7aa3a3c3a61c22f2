#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>

#include "oneflow/device/cuda/context.h"
#include "oneflow/device/cuda/launch.h"
#include "oneflow/kernels/cuda/norm/channels.cuh"
#include "oneflow/kernels/cuda/packet.h"
#include "oneflow/kernels/scratch.h"

// The host's side of channels.cuh.
namespace oneflow::cuda {

struct ChannelShape {
  int64_t samples;  // each has sums of its own
  int64_t rows;
  int64_t channels;
  int64_t plane;

  // Of a tensor n c *space, in either memory format.
  static ChannelShape of(const kernels::View& tensor, int64_t samples) {
    const int64_t plane = tensor.is_contiguous() ? product(Ints(tensor.shape).subspan(2)) : 1;
    return {samples, tensor.numel() / (samples * tensor.size(1) * plane), tensor.size(1), plane};
  }

  int64_t elements_per_channel() const { return rows * plane; }
};

template <int N, bool kAcross>
class ChannelLaunch {
 public:
  ChannelLaunch(const ChannelShape& shape, int64_t element_bytes)
      : shape_(shape), positions_(shape.rows * (kAcross ? 1 : shape.plane / N)) {
    constexpr int64_t kTileBytes = 64;  // what memory delivers at a time
    constexpr int64_t kLargestBlock = kAcross ? 512 : kMostThreads;
    if (kAcross) columns_ = power_of_two_from(shape.channels / N, kTileBytes / (N * element_bytes));
    tiles_ = kAcross ? ceil_div(shape.channels, columns_ * N) : shape.channels;

    const int64_t multiprocessors = running_op().properties->multiprocessors;
    const int64_t blocks = shape.samples * tiles_;
    // With blocks to spare, small ones take better turns at waiting for their sums.
    const int64_t small = blocks > 4 * multiprocessors ? 256 : 512;
    const int64_t most = blocks > multiprocessors ? small : kLargestBlock;
    const int64_t wanted = ceil_div(positions_, kLoadsInFlight) * columns_;
    threads_ = std::clamp<int64_t>(round_up(wanted, kWarpSize), kWarpSize, most);
    // A third of the multiprocessors draw nearly all that memory can give, and a few rounds cost less than a launch.
    const int64_t rounds = ceil_div(wanted, threads_);
    if (3 * blocks < multiprocessors + 2 && rounds > 3) parts_ = std::min(rounds, 2 * multiprocessors / blocks);
    writing_parts_ = std::clamp<int64_t>(ceil_div(8 * multiprocessors, blocks), 1, std::max<int64_t>(rounds, 1));
  }

  int parts() const { return static_cast<int>(parts_); }
  int64_t partial_count() const { return shape_.samples * parts_ * shape_.channels; }

  template <class Norm>
  void sum(const Norm& norm, Sums<double>* partial) const {
    run(norm, {.sums = true, .finishes = false, .parts = parts(), .partial = partial}, parts_);
  }

  // For a norm that needs no sums.
  template <class Norm>
  void write(const Norm& norm) const {
    run(norm, {.sums = false, .finishes = true, .parts = 0, .partial = nullptr}, writing_parts_);
  }

  template <class Norm>
  void sum_and_finish(const Norm& norm) const {
    if (parts_ == 1) return run(norm, {.sums = true, .finishes = true, .parts = 1, .partial = nullptr}, 1);
    const kernels::Scratch<Sums<double>> partial(partial_count());
    sum(norm, partial.data());
    bool writes = false;
    if constexpr (requires { norm.out; }) writes = norm.out != nullptr;
    run(norm, {.sums = false, .finishes = true, .parts = parts(), .partial = partial.data()}, writes ? parts_ : 1);
  }

 private:
  template <class Norm>
  void run(const Norm& norm, const Stage& stage, int64_t parts) const {
    const Channels channels = {shape_.rows,
                               shape_.channels,
                               shape_.plane,
                               kAcross ? 1 : shape_.plane / N,
                               static_cast<int>(columns_),
                               static_cast<unsigned>(tiles_)};
    launch({.blocks = {shape_.samples * tiles_, parts}, .threads = {threads_}},
           ChannelKernel<Norm, N, kAcross>{channels, stage, norm});
  }

  ChannelShape shape_;
  int64_t positions_;  // of packets in one channel
  int64_t columns_ = 1;
  int64_t tiles_;
  int64_t threads_;
  int64_t parts_ = 1;
  int64_t writing_parts_;
};

// More would take too many registers across channels, and fit too few planes.
inline constexpr int kMostChannelLanes = 4;

// Calls body.operator()<T>(launch).
template <class Body>
void visit_channels(const ChannelShape& shape, std::initializer_list<const kernels::View*> views, const Body& body) {
  const bool across = shape.plane == 1;
  const auto visit = [&]<class T, int N> {
    if (across) return body.template operator()<T>(ChannelLaunch<N, true>(shape, sizeof(T)));
    body.template operator()<T>(ChannelLaunch<N, false>(shape, sizeof(T)));
  };
  visit_packets<kMostChannelLanes>((*views.begin())->dtype, across ? shape.channels : shape.plane, views, visit);
}

}  // namespace oneflow::cuda
