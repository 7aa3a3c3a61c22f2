#include "oneflow/kernels/openblas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

#include <array>
#include <atomic>
#include <mutex>
#include <string>

#include "oneflow/base/error.h"

namespace oneflow::kernels::openblas {
namespace {

#ifdef __APPLE__
constexpr std::string_view kLibrary = "_libs/libscipy_openblas.dylib";
#else
constexpr std::string_view kLibrary = "_libs/libscipy_openblas.so";
#endif

// The values of the CBLAS standard.
constexpr int kRowMajor = 101;
constexpr int kAsStored = 111;
constexpr int kTransposed = 112;

using Dgemm = void(int order, int a_form, int b_form, int m, int n, int k, double alpha, const double* a, int a_stride,
                   const double* b, int b_stride, double beta, double* c, int c_stride);

// Every caller holds a seat. OpenBLAS has buffers for only so many, and a fork takes all the seats, so that the child
// never inherits one of the library's locks.
struct alignas(64) Seat : std::mutex {};  // a cache line each
std::array<Seat, 64> seats;

std::string library_path() {
  Dl_info self{};
  require(dladdr(&seats, &self) != 0, "cannot load OpenBLAS: the package's own folder is unknown");
  const std::string_view module = self.dli_fname;
  return concat(module.substr(0, module.rfind('/') + 1), kLibrary);
}

// As it loads, OpenBLAS starts a thread for each CPU that the loading thread may use, so it is shown only one.
// Its environment variables would do the same, but other libraries read them too.
void* open_without_threads(const std::string& path) {
#ifdef __linux__
  cpu_set_t allowed;
  cpu_set_t current;
  CPU_ZERO(&current);
  CPU_SET(sched_getcpu(), &current);
  const bool pinned =
      sched_getaffinity(0, sizeof(allowed), &allowed) == 0 && sched_setaffinity(0, sizeof(current), &current) == 0;
#endif
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);  // local, to stay apart from NumPy's and SciPy's
#ifdef __linux__
  if (pinned) sched_setaffinity(0, sizeof(allowed), &allowed);
#endif
  if (library == nullptr)
    fail("cannot load OpenBLAS, which float64 products and linalg need; reinstall oneflow (", dlerror(), ")");
  return library;
}

template <class Function>
Function* symbol_of(void* library, const char* name) {
  void* address = dlsym(library, name);
  require(address != nullptr, "the package's OpenBLAS has no ", name, "; reinstall oneflow");
  return reinterpret_cast<Function*>(address);
}

void* library() {
  static void* const loaded = [] {
    void* opened = open_without_threads(library_path());
    symbol_of<void(int)>(opened, "scipy_openblas_set_num_threads")(1);
    return opened;
  }();
  return loaded;
}

int form_of(Operand operand) { return operand.transposed ? kTransposed : kAsStored; }

}  // namespace

std::mutex& seat_of_this_thread() {
  static std::atomic<size_t> threads = [] {
    const auto take_all = [] {
      for (std::mutex& seat : seats) seat.lock();
    };
    const auto leave_all = [] {
      for (std::mutex& seat : seats) seat.unlock();
    };
    pthread_atfork(take_all, leave_all, leave_all);
    return size_t{0};
  }();
  thread_local const size_t seat = threads++ % seats.size();
  return seats[seat];
}

void dgemm(int m, int n, int k, Operand a, Operand b, double beta, double* c, int c_row_stride) {
  const std::scoped_lock seated(seat_of_this_thread());
  static auto* const multiply = symbol_of<Dgemm>(library(), "scipy_cblas_dgemm");
  multiply(kRowMajor, form_of(a), form_of(b), m, n, k, 1.0, a.data, a.row_stride, b.data, b.row_stride, beta, c,
           c_row_stride);
}

void* find_routine(std::string_view prefix, std::string_view name) {
  const std::scoped_lock seated(seat_of_this_thread());
  return symbol_of<void>(library(), concat("scipy_", prefix, name, "_").c_str());
}

}  // namespace oneflow::kernels::openblas
