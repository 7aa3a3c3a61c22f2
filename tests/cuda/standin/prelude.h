// What NVRTC has built in, for the host's compiler. Overloads are CUDA's, so that what it rejects is rejected here.
#include "module.h"

#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
// One thread of the host runs a whole block, and the driver finds a module's shared memory as its thread-local data.
#define __shared__ thread_local
#define STANDIN_INLINE [[gnu::always_inline]] inline

using size_t = decltype(sizeof(0));
using ptrdiff_t = long;

extern "C" const StandinCoordinates threadIdx, blockIdx, blockDim, gridDim;

inline void* operator new(size_t, void* place) noexcept { return place; }
extern "C" void* memcpy(void*, const void*, size_t) noexcept;
extern "C" void* memset(void*, int, size_t) noexcept;
extern "C" int printf(const char*, ...);

// NVRTC has this one standard header's class of its own.
namespace std {
template <class T>
class initializer_list {
  const T* first_;
  size_t size_;

 public:
  constexpr const T* begin() const { return first_; }
  constexpr const T* end() const { return first_ + size_; }
  constexpr size_t size() const { return size_; }
};
}  // namespace std

namespace standin {

template <auto kKernel, class Signature = decltype(kKernel)>
struct Entry;

template <auto kKernel, class... Parameters>
struct Entry<kKernel, void (*)(Parameters...)> {
  template <size_t... kIndices>
  [[gnu::no_sanitize_address]] static void run(void** arguments) {
    kKernel(*static_cast<Parameters*>(arguments[kIndices])...);
  }
  // Without launch bounds, a real kernel may take so many registers that larger blocks do not fit.
  static constexpr StandinEntry describe(int max_threads = 512) {
    return {run<__integer_pack(sizeof...(Parameters))...>, max_threads, sizeof...(Parameters), {sizeof(Parameters)...}};
  }
};

inline int lane() { return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32; }

template <class T>
T replace(T* target, T value) {
  const T old = *target;
  *target = value;
  return old;
}

}  // namespace standin

STANDIN_INLINE void __syncthreads() { standin_barrier(0); }
STANDIN_INLINE int __syncthreads_or(int predicate) { return standin_barrier(predicate) != 0; }
inline void __threadfence_system() {}

inline unsigned __shfl_xor_sync(unsigned lanes, unsigned value, int flipped) {
  unsigned long long values[32];
  standin_exchange(lanes, value, values);
  return values[standin::lane() ^ flipped];
}

#define STANDIN_ADD(T) \
  inline T atomicAdd(T* target, T value) { return standin::replace<T>(target, *target + value); }
#define STANDIN_SWAP(T) \
  inline T atomicCAS(T* target, T seen, T value) { return standin::replace(target, *target == seen ? value : *target); }
STANDIN_ADD(int)
STANDIN_ADD(unsigned)
STANDIN_ADD(unsigned long long)
STANDIN_ADD(float)
STANDIN_ADD(double)
STANDIN_SWAP(int)
STANDIN_SWAP(unsigned)
STANDIN_SWAP(unsigned long long)

inline unsigned __umulhi(unsigned left, unsigned right) { return 1ULL * left * right >> 32; }
inline unsigned long long __umul64hi(unsigned long long left, unsigned long long right) {
  return static_cast<unsigned __int128>(left) * right >> 64;
}

// The rest of the mathematics comes through <cmath>.
inline float __expf(float x) { return __builtin_expf(x); }
