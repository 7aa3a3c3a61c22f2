// Runs a grid one block at a time. A thread runs until it ends or has to wait, so a missing barrier shows. Only one
// that waits keeps its fiber, so a kernel without barriers or shuffles runs on a single one.
#undef _FORTIFY_SOURCE  // it forbids jumps between stacks
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <bit>
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <vector>

#include "driver.h"

extern "C" {
StandinCoordinates threadIdx, blockIdx, blockDim, gridDim;
}

namespace standin {
namespace {

constexpr size_t kStackBytes = 256 << 10;

struct Fiber {
  jmp_buf registers;
  bool started = false;
  int thread = 0;
  StandinCoordinates index = {};
  unsigned long long* exchanged = nullptr;
};

struct Warp {
  unsigned waiting = 0;
  unsigned named[32];
  unsigned long long values[32];
  Fiber* fibers[32];
};

// One grid runs at a time.
const Launch* launch;
char* const stacks = static_cast<char*>(mmap(nullptr, kMaxThreads* kStackBytes, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
Fiber fibers[kMaxThreads];
Fiber* running;
jmp_buf scheduler;
char failure[300];
Range readable[2];  // the allocations last touched

struct Block {
  int size;
  bool backwards;
  int begun = 0;
  int ended = 0;
  int fibers_taken = 0;
  std::vector<Fiber*> ready = {};
  std::vector<Fiber*> at_barrier = {};
  const void* barrier = nullptr;
  int votes = 0;
  int last_votes = 0;
  Warp warps[kMaxThreads / 32] = {};
}* block;

[[gnu::noinline]] void yield() {
  if (_setjmp(running->registers) == 0) _longjmp(scheduler, 1);
}

template <class... Values>
[[noreturn]] void fail(const char* format, Values... values) {
  const int length = std::snprintf(failure, sizeof failure, "thread %d of block (%u, %u, %u) ", running->thread,
                                   blockIdx.x, blockIdx.y, blockIdx.z);
  std::snprintf(failure + length, sizeof failure - length, format, values...);
  _longjmp(scheduler, 1);
}

void run_threads() {
  for (;; yield()) {
    while (block->begun < block->size) {
      const int order = block->begun++;
      const unsigned thread = running->thread = block->backwards ? block->size - 1 - order : order;
      threadIdx =
          running->index = {thread % blockDim.x, thread / blockDim.x % blockDim.y, thread / blockDim.x / blockDim.y};
      launch->entry->run(launch->arguments);
      ++block->ended;
    }
  }
}

[[gnu::noinline]] void start(Fiber& fiber) {
  fiber.started = true;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = stacks + (&fiber - fibers) * kStackBytes, .ss_flags = 0, .ss_size = kStackBytes};
  makecontext(&context, run_threads, 0);
  setcontext(&context);
}

[[gnu::noinline]] void resume(Fiber* fiber) {
  running = fiber;
  threadIdx = fiber->index;
  if (_setjmp(scheduler) != 0) return;
  if (!running->started) start(*running);
  _longjmp(running->registers, 1);
}

void run_block(Block& state) {
  block = &state;
  std::memset(reinterpret_cast<void*>(launch->static_shared.start), 0xFF, launch->static_shared.bytes);
  while (state.ended < state.size && failure[0] == '\0') {
    if (!state.ready.empty()) {
      Fiber* next = state.ready.back();
      state.ready.pop_back();
      resume(next);
    } else if (state.begun < state.size) {
      resume(&fibers[state.fibers_taken++]);
    } else {
      std::snprintf(failure, sizeof failure,
                    "of %d threads, %d have ended, %zu wait at a barrier and the rest in a warp", state.size,
                    state.ended, state.at_barrier.size());
    }
  }
  if (failure[0] == '\0') return;
  for (Fiber& fiber : fibers) fiber.started = false;
  const std::string reason = failure;
  failure[0] = '\0';
  throw Refusal{CUDA_ERROR_LAUNCH_FAILED, reason};
}

[[gnu::noinline]] void check_elsewhere(uintptr_t address, size_t bytes, bool write) {
  if (launch->static_shared.holds(address, bytes)) return;
  if (!write && launch->image.holds(address, bytes)) return;
  for (const StandinCoordinates* builtin : {&threadIdx, &blockIdx, &blockDim, &gridDim}) {
    if (!write && Range{reinterpret_cast<uintptr_t>(builtin), sizeof *builtin}.holds(address, bytes)) return;
  }
  const char* verb = write ? "writes" : "reads";
  const Allocation* found = allocation_at(address);
  if (found == nullptr) fail("%s %zu bytes at %#zx, which is not the GPU's memory", verb, bytes, address);
  if (!found->holds(address, bytes)) {
    fail("%s %zu bytes at offset %zu of an allocation of %zu", verb, bytes, address - found->start, found->bytes);
  }
  if (found->device != kHost && !has_peer_access(launch->device, found->device)) {
    fail("on device %d %s the memory of device %d", launch->device, verb, found->device);
  }
  readable[1] = readable[0];
  readable[0] = *found;
}

[[gnu::always_inline]] inline void check(uintptr_t address, size_t bytes, bool write) {
  if (address - reinterpret_cast<uintptr_t>(stacks) < kMaxThreads * kStackBytes) return;
  if (!readable[0].holds(address, bytes) && !readable[1].holds(address, bytes)) check_elsewhere(address, bytes, write);
}

struct SourceLocation {
  const char* file;
  unsigned line;
};

}  // namespace

// Blocks and threads run in either direction by turns, since a GPU promises no order.
void run_grid(const Launch& given) {
  launch = &given;
  gridDim = given.blocks;
  blockDim = given.threads;
  readable[0] = readable[1] = {};
  count("grids");
  const bool backwards = counted("grids") % 2 == 0;
  const uint64_t blocks = uint64_t{gridDim.x} * gridDim.y * gridDim.z;
  for (uint64_t order = 0; order < blocks; ++order) {
    const uint64_t index = backwards ? blocks - 1 - order : order;
    blockIdx = {static_cast<unsigned>(index % gridDim.x), static_cast<unsigned>(index / gridDim.x % gridDim.y),
                static_cast<unsigned>(index / gridDim.x / gridDim.y)};
    Block state{static_cast<int>(blockDim.x * blockDim.y * blockDim.z), backwards};
    run_block(state);
  }
}

extern "C" {

int standin_barrier(int predicate) {
  const void* here = __builtin_return_address(0);
  if (!block->at_barrier.empty() && block->barrier != here) fail("%s", "waits at another barrier than the others");
  block->barrier = here;
  block->votes += predicate != 0;
  block->at_barrier.push_back(running);
  if (std::ssize(block->at_barrier) == block->size) {
    block->ready.assign(block->at_barrier.rbegin(), block->at_barrier.rend());
    block->at_barrier.clear();
    block->last_votes = block->votes;
    block->votes = 0;
  }
  yield();
  return block->last_votes;
}

void standin_exchange(unsigned lanes, unsigned long long value, unsigned long long* values) {
  const int lane = running->thread % 32;
  const int present = std::min(32, block->size - (running->thread - lane));
  lanes &= ~0U >> (32 - present);
  if ((lanes >> lane & 1) == 0) fail("is not among the lanes %#x that it names", lanes);
  Warp& warp = block->warps[running->thread / 32];
  warp.waiting |= 1U << lane;
  warp.named[lane] = lanes;
  warp.values[lane] = value;
  warp.fibers[lane] = running;
  running->exchanged = values;
  if ((warp.waiting & lanes) == lanes) {
    unsigned long long all[32];
    for (int i = 0; i < 32; ++i) all[i] = (lanes >> i & 1) != 0 ? warp.values[i] : ~0ULL;
    for (int order = 0; order < 32; ++order) {
      const int i = block->backwards ? order : 31 - order;
      if ((lanes >> i & 1) == 0) continue;
      if (warp.named[i] != lanes) fail("names the lanes %#x, but lane %d names %#x", lanes, i, warp.named[i]);
      std::memcpy(warp.fibers[i]->exchanged, all, sizeof all);
      block->ready.push_back(warp.fibers[i]);
    }
    warp.waiting &= ~lanes;
  }
  yield();
}

// What the sanitizers' instrumentation calls.
#define CHECKED_ACCESS(bytes)                                                            \
  void __asan_load##bytes##_noabort(uintptr_t address) { check(address, bytes, false); } \
  void __asan_store##bytes##_noabort(uintptr_t address) { check(address, bytes, true); }
CHECKED_ACCESS(1)
CHECKED_ACCESS(2)
CHECKED_ACCESS(4)
CHECKED_ACCESS(8)
CHECKED_ACCESS(16)
void __asan_loadN_noabort(uintptr_t address, size_t bytes) { check(address, bytes, false); }
void __asan_storeN_noabort(uintptr_t address, size_t bytes) { check(address, bytes, true); }
void __asan_handle_no_return() {}

void __ubsan_handle_type_mismatch_v1(const SourceLocation* at, uintptr_t address) {
  fail("uses the misaligned address %#zx at %s:%u", address, at->file, at->line);
}

void __ubsan_handle_out_of_bounds(const SourceLocation* at, uintptr_t index) {
  fail("indexes an array with %zd at %s:%u", index, at->file, at->line);
}
}

}  // namespace standin
