// Loads what the stand-in's NVRTC has compiled, and checks each launch against an H100's limits.
#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "driver.h"

struct CUmod_st {
  int device;
  void* library;
  std::string program;
  standin::Range image;
  size_t static_shared_bytes;
};

struct CUfunc_st {
  CUmodule module;
  const StandinEntry* entry;
  bool has_run = false;
};

// The ABI's way to a module's thread-local block, which it allocates on first use.
extern "C" void* __tls_get_addr(const size_t* module_and_offset);

namespace standin {
namespace {

constexpr size_t kMaxArgumentBytes = 4096;

void* open_library(const void* image, size_t bytes) {
  static int serial = 0;  // the loader takes a name that it has seen for the same library
  const char* folder = std::getenv("STANDIN_PROGRAMS");
  const std::string path = (folder != nullptr ? folder : P_tmpdir) + ("/loading-" + std::to_string(getpid())) + "-" +
                           std::to_string(serial++);
  std::FILE* file = std::fopen(path.c_str(), "wb");
  expect(file != nullptr, CUDA_ERROR_INVALID_IMAGE, "STANDIN_PROGRAMS cannot be written to");
  std::fwrite(image, 1, bytes, file);
  std::fclose(file);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  unlink(path.c_str());
  if (library == nullptr) throw Refusal{CUDA_ERROR_INVALID_IMAGE, dlerror()};
  return library;
}

CUmodule load(const void* image) {
  const auto* header = static_cast<const Elf64_Ehdr*>(image);
  expect(std::memcmp(image, ELFMAG, SELFMAG) == 0 && header->e_type == ET_DYN, CUDA_ERROR_INVALID_IMAGE);
  void* library = open_library(image, header->e_shoff + size_t{header->e_shnum} * header->e_shentsize);
  link_map* loaded = nullptr;
  dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
  CUmod_st module{
      current_device(), library, static_cast<char*>(dlsym(library, "standin_program")), {loaded->l_addr}, 0};
  const auto* segments = reinterpret_cast<const Elf64_Phdr*>(static_cast<const char*>(image) + header->e_phoff);
  for (const Elf64_Phdr* segment = segments; segment != segments + header->e_phnum; ++segment) {
    if (segment->p_type == PT_LOAD) module.image.bytes = segment->p_vaddr + segment->p_memsz;
    if (segment->p_type == PT_TLS) module.static_shared_bytes = segment->p_memsz;
  }
  expect(module.static_shared_bytes <= kDefaultSharedBytes, CUDA_ERROR_INVALID_IMAGE, "too much static shared memory");
  count("modules");
  return new CUmod_st(module);
}

Range static_shared_of(const CUmod_st& module) {
  if (module.static_shared_bytes == 0) return {};
  size_t index[2] = {};
  dlinfo(module.library, RTLD_DI_TLS_MODID, index);
  return {reinterpret_cast<uintptr_t>(__tls_get_addr(index)), module.static_shared_bytes};
}

// Tells the sweep with the real NVRTC which programs ran.
void log_launch(CUfunction function) {
  if (std::exchange(function->has_run, true)) return;
  const char* path = std::getenv("STANDIN_LAUNCHES");
  if (std::FILE* log = path != nullptr ? std::fopen(path, "a") : nullptr) {
    std::fprintf(log, "%s\n", function->module->program.c_str());
    std::fclose(log);
  }
}

struct Arguments {
  alignas(64) char bytes[kMaxArgumentBytes];
  void* starts[16];
};

// The host may change its arguments as soon as the launch returns.
std::shared_ptr<Arguments> copy_arguments(const StandinEntry& entry, void** given) {
  auto arguments = std::make_shared<Arguments>();
  size_t offset = 0;
  for (int i = 0; i < entry.parameter_count; ++i) {
    const size_t bytes = entry.parameter_bytes[i];
    expect(offset + bytes <= kMaxArgumentBytes, CUDA_ERROR_INVALID_VALUE, "the arguments are too large");
    arguments->starts[i] = std::memcpy(arguments->bytes + offset, given[i], bytes);
    offset += (bytes + 15) / 16 * 16;
  }
  return arguments;
}

void launch(CUfunction function, StandinCoordinates blocks, StandinCoordinates threads, CUstream stream,
            const std::shared_ptr<Arguments>& arguments) {
  const CUmod_st& module = *function->module;
  const uint64_t thread_count = uint64_t{threads.x} * threads.y * threads.z;
  expect(module.device == current_device(), CUDA_ERROR_INVALID_HANDLE, "the function is of another context");
  expect(blocks.x - 1 < INT32_MAX && blocks.y - 1 < 65535 && blocks.z - 1 < 65535, CUDA_ERROR_INVALID_VALUE,
         "the grid is empty or too large");
  expect(thread_count - 1 < static_cast<uint64_t>(function->entry->max_threads) && threads.z <= 64,
         CUDA_ERROR_INVALID_VALUE, "the block is empty or too large");
  log_launch(function);
  submit(stream, "launches", [=, &module] {
    try {
      run_grid(
          {function->entry, module.device, blocks, threads, module.image, static_shared_of(module), arguments->starts});
    } catch (Refusal& refusal) {
      refusal.reason += ", in $STANDIN_PROGRAMS/" + module.program + "/source.cu";
      throw;
    }
  });
}

}  // namespace
}  // namespace standin

using namespace standin;

CUresult cuModuleLoadData(CUmodule* module, const void* image) { SERVE(Context, *module = load(image)); }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  SERVE(Context, {
    const void* entry = dlsym(module->library, (std::string("standin_entry_") + name).c_str());
    expect(entry != nullptr, CUDA_ERROR_NOT_FOUND, "no such kernel");
    *function = new CUfunc_st{module, static_cast<const StandinEntry*>(entry)};
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction function) {
  SERVE(Context, {
    expect(which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CUDA_ERROR_INVALID_VALUE,
           "the stand-in lacks this attribute");
    *value = function->entry->max_threads;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  SERVE(Context, {
    expect(shared_bytes == 0 && extra == nullptr, CUDA_ERROR_INVALID_VALUE,
           "the stand-in lacks dynamic shared memory and packed arguments");
    launch(function, {blocks_x, blocks_y, blocks_z}, {threads_x, threads_y, threads_z}, stream,
           copy_arguments(*function->entry, arguments));
  });
}
