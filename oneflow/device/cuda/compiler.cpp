#include "oneflow/device/cuda/compiler.h"

#include <nvrtc.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <vector>

#include "oneflow/base/error.h"
#include "oneflow/device/cuda/disk_cache.h"
#include "oneflow/device/cuda/libraries.h"

namespace oneflow::cuda {
namespace {

// The headers that a program reaches, as NVRTC takes them. A change to any other leaves its cached code valid.
struct Includes {
  std::vector<const char*> names;
  std::vector<const char*> texts;

  void add_from(std::string_view text) {
    constexpr std::string_view kDirective = "#include ";
    for (size_t start = text.find(kDirective); start != std::string_view::npos; start = text.find(kDirective)) {
      text.remove_prefix(std::min(start + kDirective.size() + 1, text.size()));
      const std::string_view name = text.substr(0, text.find_first_of("\">"));
      for (const Header& header : device_headers()) {
        if (header.name != name || std::ranges::count(names, header.name) != 0) continue;
        names.push_back(header.name);
        texts.push_back(header.text);
        add_from(header.text);
      }
    }
  }
};

// NVRTC does not tell its patch releases apart, but their sizes do.
std::string compiler_identity() {
  std::error_code ignored;
  return concat(version_of(Library::nvrtc), " ", std::filesystem::file_size(path_of(Library::nvrtc), ignored));
}

// The device's own architecture, or the newest before it if NVRTC is older than the device.
int architecture_for(const Properties& device) {
  int count = 0;
  ONEFLOW_CUDA_CALL(nvrtc, nvrtcGetNumSupportedArchs, &count);
  std::vector<int> known(count);
  ONEFLOW_CUDA_CALL(nvrtc, nvrtcGetSupportedArchs, known.data());
  std::erase_if(known, [&](int architecture) { return architecture > device.major * 10 + device.minor; });
  require(!known.empty(), "CUDA 13 does not support the ", device.name, ", whose compute capability is ", device.major,
          ".", device.minor);
  return std::ranges::max(known);
}

std::string log_of(nvrtcProgram program) {
  size_t size = 0;
  ONEFLOW_CUDA_CALL(nvrtc, nvrtcGetProgramLogSize, program, &size);
  std::vector<char> log(size + 1);
  ONEFLOW_CUDA_CALL(nvrtc, nvrtcGetProgramLog, program, log.data());
  return log.data();
}

std::string run_nvrtc(const std::string& source, const Includes& includes, std::span<const char* const> options,
                      bool to_cubin) {
  nvrtcProgram program = nullptr;
  ONEFLOW_CUDA_CALL(nvrtc, nvrtcCreateProgram, &program, source.c_str(), "kernel.cu", includes.names.size(),
                    includes.texts.data(), includes.names.data());
  const std::unique_ptr<nvrtcProgram, nvrtcResult (*)(nvrtcProgram*)> owner(
      &program, ONEFLOW_CUDA_FUNCTION(nvrtc, nvrtcDestroyProgram));
  const nvrtcResult status = ONEFLOW_CUDA_TRY(nvrtc, nvrtcCompileProgram, program, options.size(), options.data());
  if (status != NVRTC_SUCCESS) {
    fail("a CUDA kernel does not compile: ", describe_status(Library::nvrtc, status), "\n", log_of(program), "\n",
         source);
  }
  size_t size = 0;
  std::string code;
  if (to_cubin) {
    ONEFLOW_CUDA_CALL(nvrtc, nvrtcGetCUBINSize, program, &size);
    code.resize(size);
    ONEFLOW_CUDA_CALL(nvrtc, nvrtcGetCUBIN, program, code.data());
  } else {
    ONEFLOW_CUDA_CALL(nvrtc, nvrtcGetPTXSize, program, &size);
    code.resize(size);
    ONEFLOW_CUDA_CALL(nvrtc, nvrtcGetPTX, program, code.data());
  }
  return code;
}

}  // namespace

std::string compile(const std::string& source, const Properties& device) {
  const int architecture = architecture_for(device);
  // A device that NVRTC does not know gets PTX, which its driver translates.
  const bool to_cubin = architecture == device.major * 10 + device.minor;
  const std::string target = concat("--gpu-architecture=", to_cubin ? "sm_" : "compute_", architecture);
  std::vector options = {"-std=c++20", "-default-device", target.c_str()};
  Includes includes;
  includes.add_from(source);

  std::string key = concat(compiler_identity(), "\n", source);
  for (const char* option : options) key += concat("\n", option);
  for (const char* text : includes.texts) key += concat("\n", text);
  if (auto cached = disk_cache::read(key)) return *std::move(cached);
  options.push_back("--no-cache");  // the driver would keep a second copy
  std::string code = run_nvrtc(source, includes, options, to_cubin);
  disk_cache::write(key, code);
  return code;
}

}  // namespace oneflow::cuda
