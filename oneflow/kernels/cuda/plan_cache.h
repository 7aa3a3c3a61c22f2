#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "oneflow/base/immortal.h"
#include "oneflow/base/small_vector.h"
#include "oneflow/device/cuda/context.h"

// Asking a library how to compute something costs far more than launching it, so each answer is kept.
namespace oneflow::cuda {

// Every number that the answer depends on.
using PlanKey = SmallVector<int64_t, 40>;

// The largest power of two, up to `limit`, that divides an address.
inline int64_t alignment_of(const void* address, int64_t limit) {
  const auto bits = reinterpret_cast<int64_t>(address) | limit;
  return bits & -bits;
}

// A library's handle and plans for one device. Plans are not safe to share, so its user holds the lock until the work
// is queued.
template <class Handle, class Plan>
class PlanCache {
 public:
  // Never destroyed: at exit, the libraries may be gone first.
  static PlanCache& of_running_op() {
    static auto& caches = immortal<std::array<PlanCache, kMaxDevices>>();
    return caches[running_op().device];
  }

  // A key that is new gets a default Plan.
  Plan& operator[](const PlanKey& key) {
    if (entries_.size() >= kCapacity && !running_op().capturing) {
      std::erase_if(entries_, [](const auto& item) { return !item.second.captured; });
    }
    Entry& entry = entries_[key];
    entry.captured |= running_op().capturing;
    return entry.plan;
  }

  std::mutex mutex;
  Handle handle = nullptr;

 private:
  static constexpr size_t kCapacity = 16384;

  struct Entry {
    Plan plan;
    bool captured = false;  // a CUDA Graph may launch code that the plan owns
  };

  struct Hash {
    size_t operator()(const PlanKey& key) const {
      uint64_t hash = 0;
      for (const int64_t word : key) hash = (hash ^ word) * 0x9E3779B97F4A7C15;
      return hash;
    }
  };

  std::unordered_map<PlanKey, Entry, Hash> entries_;
};

}  // namespace oneflow::cuda
