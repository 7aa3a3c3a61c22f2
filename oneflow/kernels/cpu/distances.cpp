#include <algorithm>
#include <cmath>
#include <cstring>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/cpu/gemm/float64.h"
#include "oneflow/kernels/cpu/gemm/pack.h"
#include "oneflow/kernels/cpu/panel.h"
#include "oneflow/kernels/cpu/simd/loop.h"
#include "oneflow/kernels/cpu/simd/math.h"
#include "oneflow/kernels/view.h"

namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

// A task pairs so many rows of the first matrix, which stay in cache, with all of the second, a few at a time.
constexpr int64_t kBand = 16;
constexpr int64_t kAtOnce = 4;
constexpr int64_t kShortLength = 128;

// A norm folds term(difference) with combine(), from zero on, and finishes with root().
template <class T, class Term, class Combine, class Root>
[[gnu::flatten]] void measure_band(const T* first, int64_t rows, const T* second, int64_t others, int64_t length,
                                   T* out, Term term, Combine combine, Root root) {
  for (int64_t other = 0; other < others; other += kAtOnce) {
    const int64_t count = std::min(kAtOnce, others - other);
    const T* partners[kAtOnce];
    for (int64_t i = 0; i < kAtOnce; ++i) partners[i] = second + (other + std::min(i, count - 1)) * length;
    for (int64_t row = 0; row < rows; ++row) {
      Vec<T> totals[kAtOnce] = {};
      for_each_vector<T>(0, length, [&](auto lanes) {
        const Vec<T> own = lanes.load(first + row * length);
        for (int64_t i = 0; i < kAtOnce; ++i) totals[i] = combine(totals[i], term(own - lanes.load(partners[i])));
      });
      T results[kAtOnce];
      for (int64_t i = 0; i < kAtOnce; ++i) results[i] = root(fold_lanes(totals[i], combine));
      for (int64_t i = 0; i < count; ++i) out[row * others + other + i] = results[i];
    }
  }
}

// The same for short rows, which would spend most of their time on folding lanes. Here each lane has its own partner,
// from `second` transposed and padded.
template <class T, class Term, class Combine, class Root>
[[gnu::flatten]] void measure_short_band(const T* first, int64_t rows, const Panel<T>& second, int64_t others,
                                         int64_t length, T* out, Term term, Combine combine, Root root) {
  constexpr int64_t kPartners = kAtOnce * kLanes<T>;
  for (int64_t other = 0; other < others; other += kPartners) {
    for (int64_t row = 0; row < rows; ++row) {
      Vec<T> totals[kAtOnce] = {};
      for (int64_t k = 0; k < length; ++k) {
        for (int64_t i = 0; i < kAtOnce; ++i) {
          totals[i] = combine(totals[i], term(first[row * length + k] - second.vector(k, other + i * kLanes<T>)));
        }
      }
      T results[kPartners];
      std::memcpy(results, totals, sizeof(results));
      std::transform(results, results + std::min(kPartners, others - other), out + row * others + other, root);
    }
  }
}

template <class T, class Use>
void with_norm(T p, const Use& use) {
  using V = Vec<T>;
  const auto add = [](V a, V b) { return a + b; };
  const auto larger = [](V a, V b) { return ((a > b) | (a != a)) ? a : b; };  // NOLINT(misc-redundant-expression)
  const auto magnitude = [](V gap) { return math::abs(gap); };
  const auto as_is = [](T total) { return total; };
  if (p == 0) return use([](V gap) { return gap != 0 ? splat(T{1}) : V{}; }, add, as_is);
  if (p == 1) return use(magnitude, add, as_is);
  if (p == 2) return use([](V gap) { return gap * gap; }, add, [](T total) { return std::sqrt(total); });
  if (std::isinf(p)) return use(magnitude, larger, as_is);
  use([p](V gap) { return math::pow(math::abs(gap), splat(p)); }, add, [p](T total) { return std::pow(total, 1 / p); });
}

}  // namespace

void row_distances(const View& first, const View& second, double p, const View& out) {
  const int64_t rows = first.size(-2);
  const int64_t others = second.size(-2);
  const int64_t length = first.size(-1);
  const int64_t bands = ceil_div(rows, kBand);
  const int64_t tasks = out.numel() / (rows * others) * bands;
  visit_floating(out.dtype, [&]<class T> {
    const bool are_short = length <= kShortLength && others >= kAtOnce * kLanes<T> && rows >= kBand;
    parallel_for(tasks, grain_for(std::min(rows, kBand) * others * (length + 1)), [&](int64_t begin, int64_t end) {
      const Panel<T> transposed(are_short ? length : 0, round_up(others, kAtOnce * kLanes<T>));
      for (int64_t task = begin; task < end; ++task) {
        const int64_t matrix = task / bands;
        const int64_t start = task % bands * kBand;
        const int64_t count = std::min(kBand, rows - start);
        const T* band = first.data<T>() + (matrix * rows + start) * length;
        const T* partners = second.data<T>() + matrix * others * length;
        T* distances = out.data<T>() + (matrix * rows + start) * others;
        if (are_short && (task == begin || start == 0)) {
          copy_matrix(length, others, Matrix<const T>{partners, 1, length}, transposed.matrix());
        }
        with_norm(static_cast<T>(p), [&](auto... norm) {
          if (are_short) return measure_short_band(band, count, transposed, others, length, distances, norm...);
          measure_band(band, count, partners, others, length, distances, norm...);
        });
      }
    });
  });
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
