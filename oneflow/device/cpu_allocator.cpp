#include "oneflow/device/cpu_allocator.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <map>
#include <mutex>
#include <new>
#include <utility>

#include "oneflow/base/error.h"
#include "oneflow/base/free_ranges.h"
#include "oneflow/base/immortal.h"

namespace oneflow::cpu_allocator {
namespace {

constexpr size_t kLargestSmallBlock = size_t{32} << 10;
constexpr size_t kCachedBytesPerSmallSize = size_t{2} << 20;
constexpr size_t kLargeBlockStep = 1024;
constexpr size_t kHugePage = size_t{2} << 20;
// Only touched pages cost memory, and large segments let freed neighbours merge.
constexpr size_t kSegmentBytes = size_t{256} << 20;

// The address sanitizer sees an overrun, or a use after release, only in a block that came from malloc just so.
#ifdef __SANITIZE_ADDRESS__
constexpr bool kCaches = false;
#else
constexpr bool kCaches = true;
#endif

constexpr size_t align_up(size_t bytes, size_t step) { return (bytes + step - 1) / step * step; }

// Blocks of power-of-two sizes, in free lists threaded through the blocks themselves.
class SmallBlocks {
 public:
  void* take(size_t bytes) {
    FreeList& list = lists_[std::bit_width(bytes)];
    if (list.head == nullptr) {
      void* block = std::aligned_alloc(kAlignment, bytes);
      if (block != nullptr) reserved_ += bytes;
      return block;
    }
    list.bytes -= bytes;
    return std::exchange(list.head, list.head->next);
  }

  void give_back(void* block, size_t bytes) {
    FreeList& list = lists_[std::bit_width(bytes)];
    if (list.bytes >= kCachedBytesPerSmallSize) {
      reserved_ -= bytes;
      std::free(block);
      return;
    }
    list.bytes += bytes;
    list.head = new (block) Link{list.head};
  }

  void release_cache() {
    for (FreeList& list : lists_) {
      while (list.head != nullptr) std::free(std::exchange(list.head, list.head->next));
      reserved_ -= std::exchange(list.bytes, 0);
    }
  }

  size_t reserved() const { return reserved_; }

 private:
  struct Link {
    Link* next;
  };
  struct FreeList {
    Link* head = nullptr;
    size_t bytes = 0;
  };

  std::array<FreeList, std::bit_width(kLargestSmallBlock) + 1> lists_;
  size_t reserved_ = 0;
};

// Best fit with splitting and merging, inside mapped segments.
class LargeBlocks {
 public:
  void* take(size_t bytes) {
    if (const std::optional<std::byte*> block = gaps_.take(bytes)) return *block;
    unmap_idle_segments(0);  // they are all too small, so let the new one replace them
    if (!map_segment(std::max(bytes, kSegmentBytes))) map_segment(bytes);
    return gaps_.take(bytes).value_or(nullptr);
  }

  void give_back(std::byte* block, size_t bytes) {
    gaps_.give_back(block, bytes, [this](std::byte* address) { return segments_.contains(address); });
    if (gaps_.total() > cache_limit_) unmap_idle_segments(cache_limit_);
  }

  void release_cache() {
    unmap_idle_segments(0);
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    for (const auto& [start, size] : gaps_.ranges()) {
      const size_t lead = -reinterpret_cast<uintptr_t>(start) % page;
      if (size >= lead + page) madvise(start + lead, (size - lead) / page * page, MADV_DONTNEED);
    }
  }

  size_t reserved() const { return reserved_; }

 private:
  bool map_segment(size_t wanted) {
    const size_t bytes = align_up(wanted, kHugePage);
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return false;
#ifdef MADV_HUGEPAGE
    madvise(start, bytes, MADV_HUGEPAGE);
#endif
    segments_.emplace(static_cast<std::byte*>(start), bytes);
    gaps_.add(static_cast<std::byte*>(start), bytes);
    reserved_ += bytes;
    return true;
  }

  void unmap_idle_segments(size_t bytes_to_keep) {
    std::erase_if(segments_, [&](const auto& segment) {
      const auto [start, bytes] = segment;
      if (gaps_.total() <= bytes_to_keep || !gaps_.has(start, bytes)) return false;
      gaps_.remove(start, bytes);
      munmap(start, bytes);
      reserved_ -= bytes;
      return true;
    });
  }

  static size_t configured_cache_limit() {
    if (const char* megabytes = std::getenv("ONEFLOW_CPU_CACHE_MB")) return std::strtoull(megabytes, nullptr, 10) << 20;
    return static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(sysconf(_SC_PAGESIZE)) / 4;
  }

  std::map<std::byte*, size_t> segments_;
  FreeRanges<std::byte*, size_t> gaps_;
  size_t reserved_ = 0;
  size_t cache_limit_ = configured_cache_limit();
};

struct Heap {
  std::mutex mutex;
  SmallBlocks small;
  LargeBlocks large;
  size_t allocated = 0;
  size_t peak_allocated = 0;

  void* take(size_t bytes) {
    if (!kCaches) return operator new(bytes, std::align_val_t{kAlignment}, std::nothrow);
    return bytes <= kLargestSmallBlock ? small.take(bytes) : large.take(bytes);
  }
  void release_cache() {
    small.release_cache();
    large.release_cache();
  }
};

// Never destroyed, since tensors may outlive static destructors. Locked across fork, so the child finds it whole.
Heap& heap() noexcept {
  static Heap* const instance = [] {
    const auto unlock = [] { instance->mutex.unlock(); };
    pthread_atfork([] { instance->mutex.lock(); }, unlock, unlock);
    return &immortal<Heap>();
  }();
  return *instance;
}

// Made as the library loads, since another thread could fork while a first call was halfway.
[[maybe_unused]] const Heap& early_heap = heap();

size_t block_size(size_t bytes) {
  if (!kCaches) return bytes;
  return bytes <= kLargestSmallBlock ? std::bit_ceil(std::max(bytes, kAlignment)) : align_up(bytes, kLargeBlockStep);
}

}  // namespace

void* allocate(size_t bytes) {
  require(bytes < (size_t{1} << 62), "out of memory: cannot allocate ", bytes, " bytes");
  Heap& memory = heap();
  const size_t size = block_size(bytes);
  const std::scoped_lock lock(memory.mutex);
  void* block = memory.take(size);
  if (block == nullptr) {
    memory.release_cache();
    block = memory.take(size);
  }
  require(block != nullptr, "out of memory: cannot allocate ", bytes, " bytes, with ", memory.allocated, " in use");
  memory.allocated += size;
  memory.peak_allocated = std::max(memory.peak_allocated, memory.allocated);
  return block;
}

void deallocate(void* block, size_t bytes) noexcept {
  Heap& memory = heap();
  const size_t size = block_size(bytes);
  const std::scoped_lock lock(memory.mutex);
  memory.allocated -= size;
  if (!kCaches) {
    operator delete(block, std::align_val_t{kAlignment});
  } else if (size <= kLargestSmallBlock) {
    memory.small.give_back(block, size);
  } else {
    memory.large.give_back(static_cast<std::byte*>(block), size);
  }
}

void release_cache() {
  const std::scoped_lock lock(heap().mutex);
  heap().release_cache();
}

Stats stats() {
  Heap& memory = heap();
  const std::scoped_lock lock(memory.mutex);
  return {.allocated = static_cast<int64_t>(memory.allocated),
          .peak_allocated = static_cast<int64_t>(memory.peak_allocated),
          .reserved = static_cast<int64_t>(memory.small.reserved() + memory.large.reserved())};
}

}  // namespace oneflow::cpu_allocator
