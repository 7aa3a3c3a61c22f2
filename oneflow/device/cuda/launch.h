#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <typeinfo>

// A kernel is a struct whose fields are its arguments and whose operator() is what each thread does. It lies in a
// header that both the host's compiler and NVRTC read, and is passed by value as the one parameter, so the two sides
// cannot disagree about its arguments.
namespace oneflow::cuda {

inline constexpr int64_t kMostThreads = 1024;  // in a block

struct Extent {
  int64_t x = 1;
  int64_t y = 1;
  int64_t z = 1;
};

struct Grid {
  Extent blocks;
  Extent threads;
};

// Enough threads for `count` items, but at most `most`, which is itself a power of two.
inline int power_of_two_from(int64_t count, int64_t most) {
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(std::min(count, most))));
}

// Compiled for each device on its first launch there, or else read from the disk cache.
class Kernel {
 public:
  // `source` defines the struct `body`, and may include the project's device headers. There is one object for each
  // such pair, which lives for good.
  static const Kernel& of(std::string_view source, std::string_view body);
  static const Kernel& of(std::string_view header, const std::type_info& body);

  // On the current stream of the running op's device. An empty grid does nothing, and one beyond the limits throws.
  virtual void launch(const Grid& grid, const void* body, size_t bytes) const = 0;

 protected:
  ~Kernel() = default;
};

// The body names its header with `static constexpr const char* kHeader = __FILE__`.
template <class Body>
void launch(const Grid& grid, const Body& body) {
  static_assert(std::is_trivially_copyable_v<Body> && sizeof(Body) <= 4096);
  static const Kernel& kernel = Kernel::of(Body::kHeader, typeid(Body));
  kernel.launch(grid, &body, sizeof(Body));
}

}  // namespace oneflow::cuda
