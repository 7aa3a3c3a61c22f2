#pragma once

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include "oneflow/schema/op_def.h"

// Records what ran when, and on which thread. While it is off, a span costs the test of one flag.
namespace oneflow::profiler {

// A kernel is the GPU's part of the op around it.
enum class Category : uint8_t { Op, Instruction, Communication, Backward, User, Kernel };

struct Record {
  std::string name;
  Category category;
  int64_t thread;
  int64_t start_ns;  // on the steady clock
  int64_t end_ns;
  std::vector<Dims> shapes;  // of the tensor arguments
  int64_t bytes_before;      // that the whole process had allocated
  int64_t bytes_after;
  int64_t gpu_ns = 0;  // that an instruction took on its stream
};

struct alignas(4) Options {
  bool shapes = false;
  bool memory = false;
  bool gpu = false;
};

// Throws if a recording is under way.
void start(Options options);

// Returns the spans that have ended since start(), in the order of their ends. It waits for those on a GPU.
std::vector<Record> stop();

namespace detail {
inline std::atomic<bool> recording{false};
}

inline bool is_recording() { return detail::recording.load(std::memory_order_relaxed); }

// Records its own lifetime.
class Span {
 public:
  Span(const OpDef& op, Args args) {
    if (is_recording()) [[unlikely]] {
      open(op, args, Category::Op);
    }
  }
  // An instruction that runs directly inside the span of its own op adds nothing to it, and is left out.
  explicit Span(const Instruction& instruction) {
    if (is_recording()) [[unlikely]] {
      open(instruction);
    }
  }
  Span(std::string_view name, Category category) {
    if (is_recording()) [[unlikely]] {
      open(name, category);
    }
  }
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span() {
    if (open_ != nullptr) [[unlikely]] {
      close();
    }
  }

 private:
  struct Open;

  void open(const Instruction& instruction);
  void open(const OpDef& op, Args args, Category category);
  void open(std::string_view name, Category category);
  void close() noexcept;

  Open* open_ = nullptr;  // owned; a smart pointer's destructor would be one more call on the hot path
};

}  // namespace oneflow::profiler
