// Allocations and copies. No address is ever used twice, so that a freed one stays invalid.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "driver.h"

namespace standin {
namespace {

constexpr size_t kCapacity = size_t{4} << 30;
constexpr size_t kGarbageBytes = 32 << 20;

auto& allocations = *new std::map<uintptr_t, Allocation>;
size_t limit = kCapacity;
size_t used[kDevices];
// On a processor without protection keys this is -1, and the host's accesses go unnoticed.
const int protection_key = pkey_alloc(0, PKEY_DISABLE_ACCESS);

void* pointer(uintptr_t address) { return reinterpret_cast<void*>(address); }
uintptr_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

uintptr_t allocate(size_t bytes, int device) {
  forbid_during_capture();
  expect(bytes > 0, CUDA_ERROR_INVALID_VALUE, "an allocation of no bytes");
  expect(device == kHost || (bytes <= limit && used[device] + bytes <= limit), CUDA_ERROR_OUT_OF_MEMORY);
  void* block = mmap(nullptr, bytes + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  expect(block != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
  std::memset(block, 0xFF, std::min(bytes, kGarbageBytes));  // a NaN in every floating type
  if (device != kHost) {
    if (protection_key >= 0) pkey_mprotect(block, bytes, PROT_READ | PROT_WRITE, protection_key);
    used[device] += bytes;
  }
  allocations[address_of(block)] = {{address_of(block), bytes}, device};
  count(device == kHost ? "pinned_allocations" : "allocations");
  return address_of(block);
}

void release(uintptr_t start, bool pinned) {
  forbid_during_capture();
  const auto found = allocations.find(start);
  expect(found != allocations.end() && (found->second.device == kHost) == pinned, CUDA_ERROR_INVALID_VALUE,
         "no such allocation");
  const Allocation block = found->second;
  for (int device = 0; device < kDevices; ++device) {
    if (pinned || device == block.device) synchronize_device(device);
  }
  constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
  expect(mmap(pointer(start), block.bytes + 1, PROT_NONE, kFlags, -1, 0) != MAP_FAILED, CUDA_ERROR_OPERATING_SYSTEM,
         "the block cannot be unmapped");
  if (!pinned) used[block.device] -= block.bytes;
  allocations.erase(found);
  count(pinned ? "pinned_frees" : "frees");
}

struct Side {
  int device;
  bool pageable;
};

Side side_of(uintptr_t start, size_t bytes) {
  const Allocation* block = allocation_at(start);
  if (block == nullptr) return {kHost, true};
  expect(block->holds(start, bytes), CUDA_ERROR_INVALID_VALUE, "the bytes reach beyond their allocation");
  return {block->device, false};
}

void expect_on(bool device, uintptr_t address) {
  expect((side_of(address, 0).device != kHost) == device, CUDA_ERROR_INVALID_VALUE,
         "a pointer is on the wrong side for this copy");
}

// Pageable memory is read at once, and the host waits until it is written. Pinned memory is left for the stream.
void copy(uintptr_t target, uintptr_t source, size_t bytes, CUstream stream) {
  if (bytes == 0) return;
  const Side to = side_of(target, bytes);
  const Side from = side_of(source, bytes);
  expect(!(to.pageable || from.pageable) || !is_capturing(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
         "a captured copy of pageable memory");
  expect(target + bytes <= source || source + bytes <= target, CUDA_ERROR_INVALID_VALUE, "a copy overlaps itself");
  std::shared_ptr<std::vector<char>> staged;
  if (from.pageable) {
    const char* first = static_cast<char*>(pointer(source));
    staged = std::make_shared<std::vector<char>>(first, first + bytes);
  }
  const char* kind = from.device == kHost ? "copies_to_device" : "copies";
  if (to.device == kHost) kind = "copies_to_host";
  submit(stream, kind, [=] {
    expect((to.pageable || allocation_at(target)) && (staged || allocation_at(source)), CUDA_ERROR_LAUNCH_FAILED,
           "the memory has been freed");
    std::memcpy(pointer(target), staged ? staged->data() : pointer(source), bytes);
  });
  if (to.device == kHost) count("bytes_to_host", static_cast<int64_t>(bytes));
  if (to.pageable) synchronize(stream);
}

}  // namespace

const Allocation* allocation_at(uintptr_t address) {
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return nullptr;
  const Allocation& block = (--after)->second;
  return block.holds(address, 0) ? &block : nullptr;
}

void open_device_memory(bool open) {
  if (protection_key >= 0) pkey_set(protection_key, open ? 0 : PKEY_DISABLE_ACCESS);
}

bool on_current_device(const void* start, size_t bytes) {
  return serve(__func__, Needs::Context, [&] {
           const Allocation* block = allocation_at(address_of(start));
           expect(block != nullptr && block->device == current_device() && block->holds(address_of(start), bytes),
                  CUDA_ERROR_INVALID_VALUE);
         }) == CUDA_SUCCESS;
}

// For each device. Zero restores the default.
extern "C" void standin_set_memory_limit(size_t bytes) { limit = bytes == 0 ? kCapacity : bytes; }
extern "C" size_t standin_memory_used(int device) { return used[device]; }

}  // namespace standin

using namespace standin;

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*device*/) { SERVE(Driver, *bytes = limit); }

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  SERVE(Context, *total = limit, *free = limit - std::min(limit, used[current_device()]));
}

CUresult cuMemAlloc(CUdeviceptr* block, size_t bytes) { SERVE(Context, *block = allocate(bytes, current_device())); }
CUresult cuMemFree(CUdeviceptr block) { SERVE(Context, release(block, false)); }
CUresult cuMemFreeHost(void* block) { SERVE(Context, release(address_of(block), true)); }

CUresult cuMemHostAlloc(void** block, size_t bytes, unsigned /*flags*/) {
  SERVE(Context, *block = pointer(allocate(bytes, kHost)));
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* mapped, void* block, unsigned /*flags*/) {
  SERVE(Context, {
    expect(!side_of(address_of(block), 0).pageable, CUDA_ERROR_INVALID_VALUE);
    *mapped = address_of(block);
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, size_t bytes, CUstream stream) {
  SERVE(Context, expect_on(true, target), expect_on(false, address_of(source)),
        copy(target, address_of(source), bytes, stream));
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, size_t bytes, CUstream stream) {
  SERVE(Context, expect_on(false, address_of(target)), expect_on(true, source),
        copy(address_of(target), source, bytes, stream));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream) {
  SERVE(Context, expect_on(true, target), expect_on(true, source), copy(target, source, bytes, stream));
}

CUresult cuMemcpyPeerAsync(CUdeviceptr target, CUcontext to, CUdeviceptr source, CUcontext from, size_t bytes,
                           CUstream stream) {
  SERVE(Context, {
    expect(side_of(target, bytes).device == device_of(to) && side_of(source, bytes).device == device_of(from),
           CUDA_ERROR_INVALID_VALUE, "a pointer is not of its context");
    expect(!is_capturing(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a peer copy cannot be captured");
    copy(target, source, bytes, stream);
  });
}
