// Devices, contexts and errors, and what tests read.
#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "driver.h"

struct CUctx_st {
  int device;
  bool reaches_peer = false;
};

namespace standin {
namespace {

std::recursive_mutex mutex;
bool initialized = false;
bool forked = false;
CUctx_st contexts[kDevices] = {{0}, {1}};
thread_local CUcontext current = nullptr;
// Never destroyed, since the plugin may call while the process exits.
auto& counters = *new std::map<std::string, int64_t>;
auto& violations = *new std::string;
auto& last_refusal = *new Refusal{CUDA_SUCCESS};

int device_count() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible == nullptr) return kDevices;
  if (*visible == '\0' || *visible == '-') return 0;
  return std::strchr(visible, ',') != nullptr ? kDevices : 1;
}

int checked(CUdevice device) {
  expect(device >= 0 && device < device_count(), CUDA_ERROR_INVALID_DEVICE);
  return device;
}

// An H100's, but by default with few multiprocessors, so that small tensors are shared out as large ones are.
int attribute(CUdevice_attribute which) {
  const char* multiprocessors = std::getenv("STANDIN_MULTIPROCESSORS");
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return 9;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return 0;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return multiprocessors != nullptr ? std::stoi(multiprocessors) : 2;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return 2048;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return 227 << 10;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return 50 << 20;
    default: throw Refusal{CUDA_ERROR_INVALID_VALUE, "the stand-in lacks attribute " + std::to_string(which)};
  }
}

const char* name_of(CUresult status) {
#define NAME(status) \
  case status: return #status
  switch (status) {
    NAME(CUDA_SUCCESS);
    NAME(CUDA_ERROR_INVALID_VALUE);
    NAME(CUDA_ERROR_OUT_OF_MEMORY);
    NAME(CUDA_ERROR_NOT_INITIALIZED);
    NAME(CUDA_ERROR_NO_DEVICE);
    NAME(CUDA_ERROR_INVALID_DEVICE);
    NAME(CUDA_ERROR_INVALID_IMAGE);
    NAME(CUDA_ERROR_INVALID_CONTEXT);
    NAME(CUDA_ERROR_INVALID_HANDLE);
    NAME(CUDA_ERROR_ILLEGAL_STATE);
    NAME(CUDA_ERROR_NOT_FOUND);
    NAME(CUDA_ERROR_NOT_READY);
    NAME(CUDA_ERROR_LAUNCH_FAILED);
    NAME(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    NAME(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    NAME(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    NAME(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    NAME(CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
    NAME(CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    NAME(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    NAME(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    NAME(CUDA_ERROR_CAPTURED_EVENT);
    default: return "CUDA_ERROR_UNKNOWN";
  }
}

}  // namespace

CUresult serve(const char* call, Needs needs, const std::function<void()>& body) {
  if (forked && needs != Needs::Nothing) return CUDA_ERROR_NOT_INITIALIZED;
  const std::scoped_lock lock(mutex);
  try {
    expect(needs == Needs::Nothing || initialized, CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
    expect(needs != Needs::Context || current != nullptr, CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    body();
    return CUDA_SUCCESS;
  } catch (const Refusal& refusal) {
    if (!refusal.reason.empty()) violation(call + (": " + refusal.reason));
    last_refusal = refusal;
    return refusal.status;
  }
}

void violation(const std::string& message) {
  const std::scoped_lock lock(mutex);
  std::fprintf(stderr, "stand-in: %s\n", message.c_str());
  violations += message + "\n";
}

void count(const std::string& counter, int64_t amount) { counters[counter] += amount; }
int64_t counted(const std::string& counter) { return counters[counter]; }
int current_device() { return current != nullptr ? current->device : kHost; }
int device_of(CUcontext context) { return context->device; }
bool has_peer_access(int device, int peer) { return device == peer || contexts[device].reaches_peer; }

extern "C" {

int64_t standin_counter(const char* name) {
  const std::scoped_lock lock(mutex);
  return counted(name);
}

void standin_reset_counters() {
  const std::scoped_lock lock(mutex);
  counters.clear();
}

const char* standin_take_violations() {
  const std::scoped_lock lock(mutex);
  thread_local std::string taken;
  taken = std::exchange(violations, {});
  return taken.c_str();
}
}

}  // namespace standin

using namespace standin;

CUresult cuInit(unsigned flags) {
  SERVE(Nothing, {
    expect(!forked, CUDA_ERROR_NOT_INITIALIZED);
    expect(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    expect(device_count() > 0, CUDA_ERROR_NO_DEVICE);
    if (std::exchange(initialized, true)) return;
    pthread_atfork(nullptr, nullptr, [] {
      forked = true;
      new (&mutex) std::recursive_mutex;
    });
  });
}

CUresult cuDriverGetVersion(int* version) { SERVE(Nothing, *version = 13000); }
CUresult cuGetErrorName(CUresult status, const char** name) { SERVE(Nothing, *name = name_of(status)); }

CUresult cuGetErrorString(CUresult status, const char** text) {
  SERVE(Nothing, {
    thread_local std::string reason;
    reason = status == last_refusal.status && !last_refusal.reason.empty() ? last_refusal.reason : name_of(status);
    *text = reason.c_str();
  });
}

CUresult cuDeviceGetCount(int* count) { SERVE(Driver, *count = device_count()); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { SERVE(Driver, *device = checked(ordinal)); }

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  SERVE(Driver, checked(device), std::snprintf(name, size, "Stand-in (not a GPU)"));
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  SERVE(Driver, checked(device), *value = attribute(which));
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  SERVE(Driver, *can = checked(device) != checked(peer));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  SERVE(Driver, *context = &contexts[checked(device)]);
}

CUresult cuCtxSetCurrent(CUcontext context) { SERVE(Driver, current = context); }
CUresult cuCtxGetCurrent(CUcontext* context) { SERVE(Driver, *context = current); }

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned /*flags*/) {
  SERVE(Context, {
    expect(peer != current, CUDA_ERROR_INVALID_DEVICE, "a context is not its own peer");
    expect(!std::exchange(current->reaches_peer, true), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  });
}
