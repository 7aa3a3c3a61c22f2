#include "oneflow/device/cuda/libraries.h"

#include <cublasLt.h>
#include <cuda.h>
#include <cudnn.h>
#include <dlfcn.h>
#include <link.h>
#include <nccl.h>
#include <nvrtc.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <sstream>
#include <vector>

#include "oneflow/base/error.h"
#include "oneflow/base/immortal.h"
#include "oneflow/device/cuda_settings.h"

namespace oneflow::cuda {
namespace {

namespace fs = std::filesystem;

struct Source {
  const char* title;
  const char* file;
  const char* wheel_folder;
  const char* remedy;
};

constexpr std::array<Source, 5> kSources = {{
    {"the NVIDIA driver", "libcuda.so.1", nullptr,
     "Install release 580 or later of the driver; a container must also be given the GPU"},
    {"NVRTC", "libnvrtc.so.13", "nvidia/cu13/lib", "Run: pip install 'nvidia-cuda-nvrtc>=13,<14'"},
    {"cuBLAS", "libcublasLt.so.13", "nvidia/cu13/lib", "Run: pip install 'nvidia-cublas>=13.1,<14'"},
    {"cuDNN", "libcudnn.so.9", "nvidia/cudnn/lib", "Run: pip install 'nvidia-cudnn-cu13>=9.19,<9.30'"},
    {"NCCL", "libnccl.so.2", "nvidia/nccl/lib", "Run: pip install 'nvidia-nccl-cu13>=2.28'"},
}};

const Source& source_of(Library library) { return kSources[static_cast<size_t>(library)]; }

std::vector<fs::path> folders_in(const char* variable) {
  const char* value = std::getenv(variable);
  std::istringstream list(value == nullptr ? "" : value);
  std::vector<fs::path> folders;
  for (std::string folder; std::getline(list, folder, ':');) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

std::vector<fs::path> installed_folders(const Source& source) {
  std::vector<fs::path> folders;
  if (source.wheel_folder == nullptr) return folders;
  for (const std::string& packages : settings().package_folders) {
    folders.push_back(fs::path(packages) / source.wheel_folder);
  }
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    for (const fs::path& toolkit : folders_in(variable)) folders.push_back(toolkit / "lib64");
  }
  folders.emplace_back("/usr/local/cuda/lib64");
  return folders;
}

void* open_from(const std::vector<fs::path>& folders, const Source& source) {
  for (const fs::path& folder : folders) {
    std::error_code ignored;
    if (!fs::exists(folder / source.file, ignored)) continue;
    void* handle = dlopen((folder / source.file).c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle == nullptr) fail("oneflow needs ", source.title, ", which does not load: ", dlerror());
    return handle;
  }
  return nullptr;
}

// A copy that the process already has comes before those installed, since the parts of two versions do not mix.
void* open_library(const Source& source) {
  void* handle = open_from(folders_in("ONEFLOW_CUDA_LIBRARY_PATH"), source);
  if (handle == nullptr) handle = dlopen(source.file, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) handle = open_from(installed_folders(source), source);
  if (handle == nullptr) handle = dlopen(source.file, RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr)
    fail("oneflow needs ", source.title, ", which was not found (", dlerror(), "). ", source.remedy);
  return handle;
}

// NVRTC opens its other half by name alone, which the loader does not find in a wheel unless it is already open.
void open_nvrtc_builtins(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored)) {
    if (file.filename().string().starts_with("libnvrtc-builtins.so.13")) dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  }
}

struct Opened {
  void* handle = nullptr;
  std::string path;
};

const Opened& opened(Library library) {
  static std::recursive_mutex mutex;
  static auto& all = immortal<std::array<Opened, kSources.size()>>();
  const std::scoped_lock lock(mutex);
  Opened& entry = all[static_cast<size_t>(library)];
  if (entry.handle != nullptr) return entry;
  if (library == Library::cudnn) {  // whose engines open these two by name
    opened(Library::nvrtc);
    opened(Library::cublas_lt);
  }
  void* handle = open_library(source_of(library));
  const link_map* map = nullptr;
  if (dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) fail("cannot locate a library: ", dlerror());
  entry = {handle, map->l_name};
  if (library == Library::nvrtc) open_nvrtc_builtins(fs::path(entry.path).parent_path());
  return entry;
}

std::string with_details(const char* status, const char* details) {
  return details == nullptr || *details == '\0' ? status : concat(status, " (", details, ")");
}

std::string ask_about(Library library, int status) {
  switch (library) {
    case Library::driver: {
      const char* name = nullptr;
      const char* details = nullptr;
      ONEFLOW_CUDA_TRY(driver, cuGetErrorName, static_cast<CUresult>(status), &name);
      ONEFLOW_CUDA_TRY(driver, cuGetErrorString, static_cast<CUresult>(status), &details);
      return name == nullptr ? concat("status ", status) : with_details(name, details);
    }
    case Library::nvrtc: return ONEFLOW_CUDA_TRY(nvrtc, nvrtcGetErrorString, static_cast<nvrtcResult>(status));
    case Library::cublas_lt:
      return ONEFLOW_CUDA_TRY(cublas_lt, cublasLtGetStatusName, static_cast<cublasStatus_t>(status));
    case Library::cudnn: {
      std::array<char, 1024> details{};
      ONEFLOW_CUDA_TRY(cudnn, cudnnGetLastErrorString, details.data(), details.size());
      return with_details(ONEFLOW_CUDA_TRY(cudnn, cudnnGetErrorString, static_cast<cudnnStatus_t>(status)),
                          details.data());
    }
    case Library::nccl: break;
  }
  return with_details(ONEFLOW_CUDA_TRY(nccl, ncclGetErrorString, static_cast<ncclResult_t>(status)),
                      ONEFLOW_CUDA_TRY(nccl, ncclGetLastError, nullptr));
}

}  // namespace

void* find_symbol(Library library, const char* name) {
  const Source& source = source_of(library);
  void* symbol = dlsym(opened(library).handle, name);
  require(symbol != nullptr, path_of(library), " is too old, as it lacks ", name, ". ", source.remedy);
  return symbol;
}

const std::string& path_of(Library library) { return opened(library).path; }

int64_t version_of(Library library) {
  int version = 0;
  int minor = 0;
  switch (library) {
    case Library::driver: ONEFLOW_CUDA_CALL(driver, cuDriverGetVersion, &version); break;
    case Library::nvrtc: ONEFLOW_CUDA_CALL(nvrtc, nvrtcVersion, &version, &minor); return version * 1000 + minor * 10;
    case Library::cublas_lt: return ONEFLOW_CUDA_TRY(cublas_lt, cublasLtGetVersion);
    case Library::cudnn: return ONEFLOW_CUDA_TRY(cudnn, cudnnGetVersion);
    case Library::nccl: ONEFLOW_CUDA_CALL(nccl, ncclGetVersion, &version); break;
  }
  return version;
}

std::string describe_status(Library library, int status) {
  try {
    return ask_about(library, status);
  } catch (const Error&) {
    return concat("status ", status);
  }
}

void fail_call(Library library, const char* call, int status) {
  fail("CUDA error: ", call, " failed with ", describe_status(library, status));
}

}  // namespace oneflow::cuda
