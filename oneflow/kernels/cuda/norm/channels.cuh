#pragma once

#include <cstdint>
#include <type_traits>

#include "oneflow/kernels/cuda/block.cuh"
#include "oneflow/kernels/cuda/norm/statistics.cuh"
#include "oneflow/kernels/cuda/packet.cuh"

// One kernel for all that sums over each channel, and then rewrites each element with what follows from the sums.
// Both memory formats are samples x rows x channels x plane. Packets run along the plane, or else, where that is one
// element as in channels-last, across the channels. A block has a tile of channels, and all or a part of their
// elements.
//
// A Norm has an `input`. What else it has decides what is done:
//   `grad`, which is read beside the input;
//   Summer begin(sample, channel), whose add(row, x, g) takes an element, and whose total() gives Sums<double>;
//   Line<Number> finish(sample, channel, totals, leads), where one thread for each channel leads; and `out`.
namespace oneflow::cuda {

struct Channels {
  int64_t rows;
  int64_t count;
  int64_t plane;
  kernels::Divisor packets_in_plane;
  int columns;  // of threads in a block, each with channels of its own
  unsigned tiles;
};

// Blocks cannot wait for each other, so where several share a channel its sums go from one launch to the next.
struct Stage {
  bool sums;
  bool finishes;
  int parts;              // into which the launch that sums divides each channel
  Sums<double>* partial;  // samples x parts x channels
};

// Centring first keeps this accurate far from zero.
template <class Number>
struct Line {
  Number centre;
  Number slope;
  Number offset;
  Number of_grad;
};

template <int Count>
struct ChannelSums {
  Sums<double> of[Count];

  ChannelSums operator+(const ChannelSums& other) const {
    ChannelSums total;
    for_each_lane<Count>([&](int i) { total.of[i] = of[i] + other.of[i]; });
    return total;
  }
};

template <class Norm, int N, bool kAcross>
struct ChannelKernel {
  static constexpr const char* kHeader = Norm::kHeader;
  static constexpr int kOwn = kAcross ? N : 1;  // channels of one thread
  static constexpr int kMostColumns = kAcross ? kWarpSize / N : 1;
  static constexpr bool kReadsGrad = requires { &Norm::grad; };

  using T = std::remove_cvref_t<decltype(*Norm::input)>;
  using Number = Wide<T>;
  using Totals = ChannelSums<kOwn>;

  struct Place {
    int64_t sample;
    int64_t channel;  // the thread's first
    int rank;         // among the block's threads with these channels
    int peers;
    bool exists;
  };

  struct Loaded {
    Packet<T, N> x;
    Packet<T, N> g;
  };

  void operator()() const {
    const Place place = find_place();
    Totals totals = {};
    if constexpr (requires { typename Norm::Summer; }) {
      totals = add_over_block(stage.sums ? sum(place) : gather(place));
    }
    if (!place.exists) return;
    if (!stage.finishes) {
      if (place.rank == 0) *partial_of(place, blockIdx.y) = totals;
      return;
    }
    if constexpr (requires { &Norm::finish; }) {
      Line<Number> lines[kOwn];
      const bool leads = place.rank == 0 && blockIdx.y == 0;
      for_each_lane<kOwn>([&](int i) { lines[i] = norm.finish(place.sample, place.channel + i, totals.of[i], leads); });
      if constexpr (requires { &Norm::out; }) {
        if (norm.out != nullptr) write(place, lines);
      }
    }
  }

  Place find_place() const {
    const int columns = kAcross ? channels.columns : 1;
    const int64_t channel = (int64_t{blockIdx.x % channels.tiles} * columns + threadIdx.x % columns) * kOwn;
    return {blockIdx.x / channels.tiles, channel, static_cast<int>(threadIdx.x / columns),
            static_cast<int>(blockDim.x / columns), channel < channels.count};
  }

  int64_t offset_of(const Place& place, int64_t position) const {
    const int64_t first_row = place.sample * channels.rows;
    if constexpr (kAcross) return (first_row + position) * channels.count + place.channel;
    const int64_t packet = channels.packets_in_plane.peel(position);
    return ((first_row + position) * channels.count + place.channel) * channels.plane + packet * N;
  }

  template <class Use>
  void read(const Place& place, const Use& use) const {
    const auto load = [&](int64_t position) {
      const int64_t offset = offset_of(place, position);
      Loaded loaded = {Packet<T, N>::at(norm.input + offset), {}};
      if constexpr (kReadsGrad) loaded.g = Packet<T, N>::at(norm.grad + offset);
      return loaded;
    };
    for_each_loaded({int64_t{blockIdx.y} * place.peers + place.rank, channels.rows * channels.packets_in_plane,
                     int64_t{gridDim.y} * place.peers},
                    load, use);
  }

  Totals sum(const Place& place) const {
    Totals totals = {};
    if (!place.exists) return totals;
    typename Norm::Summer summers[kOwn];
    for_each_lane<kOwn>([&](int i) { summers[i] = norm.begin(place.sample, place.channel + i); });
    read(place, [&](int64_t position, const Loaded& loaded) {
      for_each_lane<N>([&](int lane) { summers[lane % kOwn].add(position, loaded.x[lane], loaded.g[lane]); });
    });
    for_each_lane<kOwn>([&](int i) { totals.of[i] = summers[i].total(); });
    return totals;
  }

  Totals* partial_of(const Place& place, int64_t part) const {
    const int64_t index = (place.sample * stage.parts + part) * channels.count + place.channel;
    return reinterpret_cast<Totals*>(stage.partial + index);
  }

  Totals gather(const Place& place) const {
    Totals totals = {};
    for (int part = place.rank; place.exists && part < stage.parts; part += place.peers) {
      totals = totals + *partial_of(place, part);
    }
    return totals;
  }

  // Over the threads of each column.
  Totals add_over_block(Totals totals) const {
    const int columns = kAcross ? channels.columns : 1;
    const auto add_over_warp = [&] {
      for (int flipped = columns; flipped < kWarpSize; flipped *= 2) totals = totals + shuffle_xor(totals, flipped);
    };
    add_over_warp();
    if (blockDim.x == kWarpSize) return totals;

    __shared__ Totals of_warps[kWarpSize * kMostColumns];
    const int lane = static_cast<int>(threadIdx.x % kWarpSize);
    if (lane < columns) of_warps[threadIdx.x / kWarpSize * columns + lane] = totals;
    __syncthreads();
    totals = {};
    for (unsigned i = lane; i < blockDim.x / kWarpSize * columns; i += kWarpSize) totals = totals + of_warps[i];
    add_over_warp();
    return totals;
  }

  void write(const Place& place, const Line<Number> (&lines)[kOwn]) const {
    read(place, [&](int64_t position, const Loaded& loaded) {
      const auto value = [&](int lane) {
        const Line<Number>& line = lines[lane % kOwn];
        const Number y = (loaded.x[lane] - line.centre) * line.slope + line.offset;
        return kReadsGrad ? y + loaded.g[lane] * line.of_grad : y;
      };
      Packet<T, N>::of(value).store(norm.out + offset_of(place, position));
    });
  }

  Channels channels;
  Stage stage;
  Norm norm;
};

}  // namespace oneflow::cuda
