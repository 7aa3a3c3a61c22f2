#pragma once

#include <algorithm>
#include <cstdint>

#include "oneflow/kernels/cuda/packet.cuh"
#include "oneflow/kernels/portable/number.cuh"
#include "oneflow/kernels/portable/optimizers/element.cuh"

// The kernel that runs a Rule of portable/optimizers. It steps many parameters, whose addresses come with the launch.
namespace oneflow::cuda {

// A parameter's tensors, all dense and laid out alike.
template <class Rule>
struct StepEntry {
  void* lists[Rule::kLists];  // null for an optional one
  float* scalars[Rule::kScalars];
  const bool* selection;  // or null for all elements
  int64_t count;
  int first_block;
  bool is_aligned;
};

template <class Rule, class T>
struct Step {
  static constexpr const char* kHeader = Rule::kHeader;
  static constexpr int kThreads = 256;
  static constexpr int kLanes = kPacketBytes / sizeof(Wide<T>);
  static constexpr int64_t kBlockElements = int64_t{8} * kThreads * kLanes;

  using Entry = StepEntry<Rule>;
  using Values = Packet<T, kLanes>;
  static constexpr int kMostEntries = (4000 - sizeof(Rule)) / sizeof(Entry);

  void operator()() const {
    if (skip != 0) return;
    if (advances) {
      if (static_cast<int>(threadIdx.x) < size) rule.advance(entries[threadIdx.x].scalars);
      return;
    }
    const Entry& entry = find_entry();
    // Powers in double are too dear for every thread to compute.
    using Update = decltype(rule.template at<Wide<T>>(nullptr));
    __shared__ Update prepared;
    if (threadIdx.x == 0) prepared = rule.template at<Wide<T>>(entry.scalars);
    __syncthreads();
    const Update update = prepared;

    const int64_t begin = (blockIdx.x - entry.first_block) * kBlockElements;
    const int64_t end = std::min(entry.count, begin + kBlockElements);
    for (const int64_t first : kernels::Range{begin + threadIdx.x * kLanes, end, int64_t{kThreads} * kLanes}) {
      update_packet(entry, update, first, static_cast<int>(std::min<int64_t>(kLanes, end - first)));
    }
  }

  const Entry& find_entry() const {
    int low = 0;
    for (int high = size; high - low > 1;) {
      const int middle = (low + high) / 2;
      (entries[middle].first_block <= static_cast<int>(blockIdx.x) ? low : high) = middle;
    }
    return entries[low];
  }

  template <class Update>
  static void update_packet(const Entry& entry, const Update& update, int64_t first, int count) {
    unsigned chosen = (1U << count) - 1;
    for (int lane = 0; entry.selection != nullptr && lane < count; ++lane) {
      if (!entry.selection[first + lane]) chosen ^= 1U << lane;
    }
    if (chosen == 0) return;
    const bool is_whole = entry.is_aligned && chosen == (1U << kLanes) - 1;
    const auto for_each_chosen = [&](const auto& body) {
      for_each_lane<kLanes>([&](int lane) {
        if ((chosen >> lane & 1) != 0) body(lane);
      });
    };

    Values packets[Rule::kLists] = {};
    unsigned given = 0;
    for_each_lane<Rule::kLists>([&](int list) {
      if (entry.lists[list] == nullptr) return;
      given |= 1U << list;
      const T* source = static_cast<const T*>(entry.lists[list]) + first;
      if (is_whole) {
        packets[list] = Values::at(source);
      } else {
        for_each_chosen([&](int lane) { packets[list].items[lane] = source[lane]; });
      }
    });
    for_each_lane<kLanes>([&](int lane) {
      kernels::optimizers::Element<Wide<T>, Rule::kLists> element = {{}, given};
      for_each_lane<Rule::kLists>([&](int list) { element[list] = packets[list][lane]; });
      update(element);
      for_each_lane<Rule::kLists>([&](int list) { packets[list].items[lane] = convert<T>(element[list]); });
    });
    for_each_lane<Rule::kLists>([&](int list) {
      if (((given & ~Rule::kReadOnly) >> list & 1) == 0) return;
      T* target = static_cast<T*>(entry.lists[list]) + first;
      if (is_whole) return packets[list].store(target);
      for_each_chosen([&](int lane) { target[lane] = packets[list].items[lane]; });
    });
  }

  Rule rule;
  kernels::Number<double> skip;
  bool advances;  // a launch of its own, since every block reads the scalars
  int size;
  Entry entries[kMostEntries];
};

}  // namespace oneflow::cuda
