#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <string>

#include "module.h"
#include "standin.h"

// The stand-in driver: two devices whose memory is the host's. It refuses more than a real driver does, never less.
namespace standin {

inline constexpr int kDevices = 2;
inline constexpr int kHost = -1;
inline constexpr int kMaxThreads = 1024;
inline constexpr size_t kDefaultSharedBytes = 48 << 10;

// Thrown inside a call to make it return the status. With a reason it is also a violation.
struct Refusal {
  CUresult status;
  std::string reason = {};
};

inline void expect(bool condition, CUresult status, const char* reason = "") {
  if (!condition) throw Refusal{status, reason};
}

enum class Needs : uint8_t { Nothing, Driver, Context };

// Every entry point runs through this, one at a time.
CUresult serve(const char* call, Needs needs, const std::function<void()>& body);
#define SERVE(needs, ...) return standin::serve(__func__, standin::Needs::needs, [&] { __VA_ARGS__; })

void count(const std::string& counter, int64_t amount = 1);
int64_t counted(const std::string& counter);
bool has_peer_access(int device, int peer);
int device_of(CUcontext context);

struct Range {
  uintptr_t start = 0;
  size_t bytes = 0;

  bool holds(uintptr_t address, size_t size) const { return address >= start && address + size <= start + bytes; }
};

struct Allocation : Range {
  int device = kHost;  // the host's are the pinned ones
};

const Allocation* allocation_at(uintptr_t address);
// Lets the calling thread touch device memory, which is otherwise a segmentation fault.
void open_device_memory(bool open);

// These throw Refusals.
void submit(CUstream stream, const char* kind, std::function<void()> work);
void synchronize(CUstream stream);
void synchronize_device(int device);
bool is_capturing(CUstream stream);
void forbid_during_capture();

struct Launch {
  const StandinEntry* entry;
  int device;
  StandinCoordinates blocks;
  StandinCoordinates threads;
  Range image;
  Range static_shared;
  void** arguments;
};

// Throws the first thing that the kernel does wrong.
void run_grid(const Launch& launch);

}  // namespace standin
