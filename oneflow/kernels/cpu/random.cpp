#include <limits>
#include <numbers>
#include <optional>

#include "oneflow/base/philox.h"
#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/cpu/simd/math.h"
#include "oneflow/kernels/cpu/simd/philox.h"
#include "oneflow/kernels/cpu/simd/vector.h"
#include "oneflow/kernels/view.h"

// Element i of a random tensor is made from word i of its op's bits, whatever the threads and the instruction set.
namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

constexpr int64_t kBatch = 256;

template <class T>
using WordFor = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

// Elements of `out` that are neighbours in the whole tensor too.
struct Run {
  int64_t position;  // in the whole
  int64_t length;
};

Run run_from(int64_t index, const View& out, const Philox::Block* block) {
  Run run = {.position = 0, .length = out.numel() - index};
  if (block == nullptr) return {index, run.length};
  for (int64_t dim = std::ssize(out.shape) - 1, stride = 1, inner = 1; dim >= 0; --dim) {
    run.position += (block->start[dim] + index / inner % out.size(dim)) * stride;
    inner *= out.size(dim);
    stride *= block->whole[dim];
    if (inner != stride) run.length = std::min(run.length, inner - index % inner);
  }
  return run;
}

// Fills `out` a batch at a time with shape(words, values), which turns kBatch random words into as many values.
template <class T, class Shape>
void generate(Philox bits, const View& out, const Shape& shape) {
  using Word = WordFor<T>;
  constexpr int64_t kBlocks = kBatch * sizeof(Word) / 16;
  const auto make_batch = [&](int64_t batch, T* values) {
    uint64_t blocks[2 * kBlocks];
    philox_blocks<kBlocks>(bits, batch * kBlocks, blocks);
    Word words[kBatch];
    std::memcpy(words, blocks, sizeof(words));
    shape(words, values);
  };
  const int64_t count = out.numel();
  parallel_for(ceil_div(count, kBatch), grain_for(4 * kBatch), [&](int64_t begin, int64_t end) {
    const int64_t stop = std::min(end * kBatch, count);
    T values[kBatch];
    for (int64_t index = begin * kBatch, batch = -1; index < stop;) {
      const auto [position, length] = run_from(index, out, bits.block);
      if (std::exchange(batch, position / kBatch) != position / kBatch) make_batch(batch, values);
      const int64_t taken = std::min({length, stop - index, kBatch - position % kBatch});
      std::copy_n(values + position % kBatch, taken, out.data<T>() + index);
      index += taken;
    }
  });
}

// In [0, 1), on a grid of 2^-digits.
template <class T>
T unit_interval(WordFor<T> word, int digits = std::numeric_limits<T>::digits) {
  const auto top = static_cast<std::make_signed_t<WordFor<T>>>(word >> (8 * sizeof(word) - digits));
  return static_cast<T>(top) * (1 / static_cast<T>(int64_t{1} << digits));
}

}  // namespace

void random_uniform(Ints /*size*/, Philox bits, std::optional<DType> dtype, const View& out) {
  visit_floating(out.dtype, [&]<class T> {
    // No more digits than the final dtype holds, or rounding could give 1.
    const DType target = dtype.value_or(default_dtype());
    const int half_digits = target == DType::Float16 ? 11 : 8;
    const int digits = is_half(target) ? half_digits : std::numeric_limits<T>::digits;
    generate<T>(bits, out, [digits](const WordFor<T>* words, T* values) {
      for (int64_t i = 0; i < kBatch; ++i) values[i] = unit_interval<T>(words[i], digits);
    });
  });
}

// The Box-Muller transform: word i gives a radius and word i + kBatch / 2 an angle, and together both values.
void random_normal(Ints /*size*/, Philox bits, std::optional<DType> /*dtype*/, const View& out) {
  visit_floating(out.dtype, [&]<class T> {
    generate<T>(bits, out, [](const WordFor<T>* words, T* values) {
      for (int64_t i = 0; i < kBatch; ++i) values[i] = unit_interval<T>(words[i]);
      for (T *first = values, *second = values + kBatch / 2; second != values + kBatch;) {
        const Vec<T> radius = math::sqrt(T{-2} * math::log(T{1} - load(first)));
        const Vec<T> angle = 2 * std::numbers::pi_v<T> * load(second);
        store(std::exchange(first, first + kLanes<T>), radius * math::cos(angle));
        store(std::exchange(second, second + kLanes<T>), radius * math::sin(angle));
      }
    });
  });
}

void random_integers(int64_t low, int64_t high, Ints /*size*/, Philox bits, const View& out) {
  const uint64_t range = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  generate<int64_t>(bits, out, [&](const uint64_t* words, int64_t* values) {
    for (int64_t i = 0; i < kBatch; ++i) values[i] = low + static_cast<int64_t>((__uint128_t{words[i]} * range) >> 64);
  });
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
