#include "oneflow/device/turn.h"

#include <pthread.h>

#include "oneflow/device/host.h"

namespace oneflow::host {
namespace {

uint32_t generation = 1;  // one more in a child than in its parent
[[maybe_unused]] const int counts_forks = pthread_atfork(nullptr, nullptr, [] { ++generation; });

}  // namespace

bool Turn::try_lock() { return taken_in_.exchange(generation, std::memory_order_acquire) != generation; }

void Turn::lock() {
  if (try_lock()) return;
  unlocked([this] {
    while (!try_lock()) taken_in_.wait(generation, std::memory_order_relaxed);
  });
}

void Turn::unlock() {
  taken_in_ = 0;
  taken_in_.notify_one();
}

}  // namespace oneflow::host
