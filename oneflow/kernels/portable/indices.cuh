#pragma once

#include <algorithm>
#include <cstdint>

// From the number of an element to its place. All of these are plain values, which a body can hold.
namespace oneflow::kernels {

// The upper half of a 128-bit product.
inline uint64_t high_product(uint64_t a, uint64_t b) {
#ifdef __CUDACC_RTC__
  return __umul64hi(a, b);
#else
  return static_cast<uint64_t>(__uint128_t{a} * b >> 64);
#endif
}

// A positive integer, by which a number that is not negative divides at the cost of a multiplication.
class Divisor {
 public:
#ifndef __CUDACC_RTC__
  // Zero is allowed, for the sizes of an empty loop.
  Divisor(int64_t value)
      : value_(value),
        shift_(value > 1 ? 64 - __builtin_clzll(value - 1) : 0),
        inverse_(static_cast<uint64_t>((__uint128_t{1} << (63 + shift_)) / std::max<int64_t>(value, 1)) + 1) {}
#endif

  operator int64_t() const { return value_; }

  int64_t quotient_of(int64_t number) const {
    return static_cast<int64_t>(high_product(static_cast<uint64_t>(number) * 2, inverse_) >> shift_);
  }

  // Returns the remainder, and leaves the quotient in `number`: one coordinate, and the rest.
  int64_t peel(int64_t& number) const {
    const int64_t whole = number;
    number = quotient_of(whole);
    return whole - number * value_;
  }

 private:
  int64_t value_;
  int shift_;
  uint64_t inverse_;
};

// The integers from `first` up to `stop`, `step` apart, for a range-based loop.
struct Range {
  struct Iterator {
    int64_t operator*() const { return value; }
    void operator++() { value += step; }
    bool operator!=(const Iterator& end) const { return value < end.value; }

    int64_t value;
    int64_t step;
  };

  Iterator begin() const { return {first, step}; }
  Iterator end() const { return {stop, step}; }

  bool is_empty() const { return first >= stop; }
  Range before(int64_t limit) const { return {first, std::min(stop, limit), step}; }
  Range from(int64_t limit) const {
    return {first >= limit ? first : first + (limit - first + step - 1) / step * step, stop, step};
  }

  int64_t first;
  int64_t stop;
  int64_t step = 1;
};

// target[i] = source[i] over the range, where the two do not overlap.
template <class T>
void copy_range(T* target, const T* source, Range range) {
#ifndef __CUDACC_RTC__
  constexpr int64_t kWorthACall = 256 / sizeof(T);
  if (const int64_t count = range.stop - range.first; range.step == 1 && count >= kWorthACall) {
    return static_cast<void>(std::copy_n(source + range.first, count, target + range.first));
  }
#endif
  for (const int64_t i : range) target[i] = source[i];
}

// The elements of a tensor with any strides, in row-major order, as rows of evenly spaced elements. It is made by
// strided(), which merges the dimensions that continue each other.
struct Strided {
  static constexpr int kMostLevels = 32;

  struct Level {
    int64_t size;
    int64_t stride;
  };

  int64_t offset_of_row(int64_t row) const {
    if (depth == 0) return 0;
    int64_t offset = 0;
    for (int i = 0; i < depth - 1; row /= levels[i++].size) offset += row % levels[i].size * levels[i].stride;
    return offset + row * levels[depth - 1].stride;
  }

  int64_t offset_of(int64_t element) const {
    return depth == 0 ? element * step : offset_of_row(element / width) + element % width * step;
  }

  int64_t count() const { return rows * width; }

  int64_t rows = 1;
  int64_t width = 1;
  int64_t step = 0;
  int depth = 0;
  Level levels[kMostLevels] = {};  // of the rows, innermost first
};

// A dense tensor as outer x length x inner. Its lines run along the middle dimension.
struct Lines {
  int64_t count() const { return outer * inner; }
  int64_t start_of(int64_t line) const {
    return inner == 1 ? line * length : line / inner * length * inner + line % inner;
  }

  int64_t outer;
  int64_t length;
  int64_t inner;
};

}  // namespace oneflow::kernels
