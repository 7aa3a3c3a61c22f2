#include "oneflow/device/cuda/launch.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <map>
#include <memory>
#include <mutex>

#include "oneflow/base/immortal.h"
#include "oneflow/device/cuda/compiler.h"
#include "oneflow/device/cuda/context.h"
#include "oneflow/device/cuda/faults.h"
#include "oneflow/device/cuda/libraries.h"

namespace oneflow::cuda {
namespace {

constexpr Extent kLargestGrid = {2147483647, 65535, 65535};
constexpr Extent kLargestBlock = {kMostThreads, kMostThreads, 64};

bool is_empty(const Extent& extent) { return extent.x == 0 || extent.y == 0 || extent.z == 0; }

bool fits(const Extent& extent, const Extent& largest) {
  return extent.x > 0 && extent.y > 0 && extent.z > 0 && extent.x <= largest.x && extent.y <= largest.y &&
         extent.z <= largest.z;
}

// What a profiler calls the kernel: the words of its body's name, without their namespaces.
std::string entry_name(std::string_view body) {
  std::string name = "run_";
  for (const char letter : body.substr(0, 400)) {
    if (letter == ':') {
      name.resize(name.rfind('_') + 1);
    } else if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      name += letter;
    } else if (!name.ends_with('_')) {
      name += '_';
    }
  }
  return name;
}

// A kernel as one device has loaded it.
struct Function {
  CUfunction handle = nullptr;
  int most_threads = 0;
};

class CompiledKernel final : public Kernel {
 public:
  CompiledKernel(std::string_view source, std::string_view body) : source_(source), body_(body) {}

  void launch(const Grid& grid, const void* body, size_t bytes) const override {
    const auto& [blocks, threads] = grid;
    if (is_empty(blocks)) return;
    const int64_t thread_count = threads.x * threads.y * threads.z;
    require(fits(blocks, kLargestGrid) && fits(threads, kLargestBlock) && thread_count <= kMostThreads,
            "a GPU cannot run ", blocks.x, " x ", blocks.y, " x ", blocks.z, " blocks of ", threads.x, " x ", threads.y,
            " x ", threads.z, " threads");
    const RunningOp& op = running_op();
    enter_context(op.device);
    const Function* function = &loaded(op, bytes, false);
    if (thread_count > function->most_threads) function = &loaded(op, bytes, true);

    void* parameter = const_cast<void*>(body);
    ONEFLOW_CUDA_CALL(driver, cuLaunchKernel, function->handle, blocks.x, blocks.y, blocks.z, threads.x, threads.y,
                      threads.z, /*sharedMemBytes=*/0, op.stream, &parameter, nullptr);
    static const bool kBlocks = is_switched_on("CUDA_LAUNCH_BLOCKING");
    if (kBlocks && !op.capturing) {
      ONEFLOW_CUDA_CALL(driver, cuStreamSynchronize, op.stream);
      throw_reported(op.device);
    }
  }

 private:
  // Left to itself the compiler may take so many registers that a large block has too few. A kernel that turns out so
  // is compiled once more, `bounded`.
  const Function& loaded(const RunningOp& op, size_t bytes, bool bounded) const {
    std::atomic<const Function*>& slot = functions_[bounded][op.device];
    if (const Function* known = slot) return *known;
    const std::scoped_lock lock(mutex_);
    if (slot == nullptr) slot = new Function(load(*op.properties, bytes, bounded));
    return *slot;
  }

  Function load(const Properties& device, size_t bytes, bool bounded) const {
    const std::string name = entry_name(body_);
    const std::string bound = bounded ? concat("__launch_bounds__(", kMostThreads, ") ") : "";
    const std::string code =
        compile(concat(source_, "\nextern \"C\" __global__ void ", bound, name, "(const __grid_constant__ ", body_,
                       " body) {\n  static_assert(sizeof(body) == ", bytes, ");\n  body();\n}\n"),
                device);
    CUmodule module = nullptr;
    ONEFLOW_CUDA_CALL(driver, cuModuleLoadData, &module, code.c_str());
    CUfunction handle = nullptr;
    ONEFLOW_CUDA_CALL(driver, cuModuleGetFunction, &handle, module, name.c_str());
    int most_threads = 0;
    ONEFLOW_CUDA_CALL(driver, cuFuncGetAttribute, &most_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, handle);
    return {handle, most_threads};
  }

  std::string source_;
  std::string body_;
  mutable std::mutex mutex_;
  mutable std::array<std::array<std::atomic<const Function*>, kMaxDevices>, 2> functions_{};
};

}  // namespace

const Kernel& Kernel::of(std::string_view source, std::string_view body) {
  static std::mutex mutex;
  static auto& kernels = immortal<std::map<std::string, CompiledKernel>>();
  const std::scoped_lock lock(mutex);
  return kernels.try_emplace(concat(body, "\n", source), source, body).first->second;
}

const Kernel& Kernel::of(std::string_view header, const std::type_info& body) {
  const std::span headers = device_headers();
  const auto embedded = std::ranges::find_if(headers, [&](const Header& each) { return header.ends_with(each.name); });
  require(embedded != headers.end(), header, " is not among the device headers");
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(body.name(), nullptr, nullptr, nullptr), free);
  require(name != nullptr, "cannot spell the kernel ", body.name());
  return of(concat("#include \"", embedded->name, "\"\n"), name.get());
}

}  // namespace oneflow::cuda
