#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "protocol.h"

// Serves calls to the real cuDNN, which plans for an H100 that it is only told about.
namespace {

using standin::CudnnCall;

// A release may want more keys, and ignores those it does not know.
constexpr char kH100[] = R"({
  "deviceName": "NVIDIA H100 80GB HBM3", "deviceVer": 900, "driverVer": 13000, "cudaDeviceId": 0, "pciDeviceId": 0,
  "multiProcessorCount": 132, "warpSize": 32, "maxCtasPerSM": 32, "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048,
  "maxGridSize": [2147483647, 65535, 65535], "maxBlockSize": [1024, 1024, 64],
  "regsPerBlock": 65536, "maxRegistersPerSM": 65536,
  "maxSharedMemoryPerBlock": 49152, "maxSharedMemoryPerBlockOptin": 232448, "reservedSharedMemoryPerBlock": 1024,
  "totalGlobalMem": 85000000000, "l2CacheSize": 52428800, "smClockRateKHz": 1980000, "memClockRateKHz": 2619000,
  "memoryBusWidth": 5120, "isTccDriver": 0, "supportCoopLaunch": 1})";

cudnnBackendDescriptor_t describe_device() {
  cudnnBackendDescriptor_t device = nullptr;
  if (cudnnBackendCreateDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &device) ||
      cudnnBackendSetAttribute(device, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, sizeof(kH100),
                               kH100) ||
      cudnnBackendFinalize(device)) {
    char reason[1024] = {};
    cudnnGetLastErrorString(reason, sizeof(reason));
    std::fprintf(stderr, "cuDNN %zu refuses the description of the H100 (%s). CUDNN_LOGLEVEL_DBG=1 tells more.\n",
                 cudnnGetVersion(), reason);
    std::abort();
  }
  return device;
}

// What would learn of the device from a handle is given its description.
cudnnStatus_t create(cudnnBackendDescriptorType_t type, cudnnBackendDescriptor_t& descriptor) {
  static auto* const device = describe_device();
  const cudnnStatus_t status = cudnnBackendCreateDescriptor(type, &descriptor);
  const bool is_plan = type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;
  if (status || (!is_plan && type != CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)) return status;
  return cudnnBackendSetAttribute(descriptor,
                                  is_plan ? CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP : CUDNN_ATTR_ENGINEHEUR_DEVICEPROP,
                                  CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, static_cast<const void*>(&device));
}

cudnnStatus_t serve(CudnnCall& call, std::vector<char>& elements) {
  const auto name = static_cast<cudnnBackendAttributeName_t>(call.name);
  char* data = elements.empty() ? nullptr : elements.data();
  switch (call.function) {
    using enum CudnnCall::Function;
    case Create: return create(static_cast<cudnnBackendDescriptorType_t>(call.name), call.descriptor);
    case Destroy: return cudnnBackendDestroyDescriptor(call.descriptor);
    case Set: return cudnnBackendSetAttribute(call.descriptor, name, call.type, call.count, data);
    case Finalize: return cudnnBackendFinalize(call.descriptor);
    case Get: return cudnnBackendGetAttribute(call.descriptor, name, call.type, call.count, &call.count, data);
    case LastError: cudnnGetLastErrorString(data, elements.size());
  }
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace

int main() {
  CudnnCall call;
  std::vector<char> elements;
  while (standin::receive_call(STDIN_FILENO, call, elements)) {
    call.status = serve(call, elements);
    standin::send_call(STDIN_FILENO, call, elements);
  }
}
