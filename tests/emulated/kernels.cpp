// Checks the float32 products, convolutions and vector math against plain loops in double. It needs neither Python nor
// GoogleTest, so ci/test-emulated can build it for another CPU.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "oneflow/kernels/cpu/conv/algorithms.h"
#include "oneflow/kernels/cpu/gemm/paired.h"
#include "oneflow/kernels/cpu/simd/math.h"
#include "oneflow/kernels/map_chain.h"

// No product here has an epilogue, and these would bring in every generated loop.
void oneflow::kernels::MapChain::run(int64_t /*begin*/, int64_t /*end*/, std::byte* /*result*/) const { std::abort(); }
void oneflow::kernels::MapChain::run_in_parallel(int64_t /*count*/) const { std::abort(); }

namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

int checks = 0;
int failures = 0;

void expect(bool holds, const std::string& what) {
  ++checks;
  if (holds) return;
  ++failures;
  std::printf("FAILED %s\n", what.c_str());
}

std::vector<float> noise(int64_t count) {
  static std::minstd_rand engine;
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(engine);
  return values;
}

// The tolerance is that of the Python tests: a share of the largest expected value, since sums cancel.
void expect_close(const std::vector<float>& got, const std::vector<double>& wanted, const std::string& what) {
  double bound = 1;
  for (const double value : wanted) bound = std::max(bound, std::abs(value));
  expect(std::ranges::equal(got, wanted, [&](float a, double b) { return std::abs(a - b) <= 2e-5 * bound; }), what);
}

template <class Multiply>
void check_product(int64_t m, int64_t n, int64_t k, const char* method, const Multiply& multiply) {
  const std::vector<float> left = noise(m * k);
  const std::vector<float> right = noise(k * n);
  for (int variant = 0; variant < 4; ++variant) {
    const auto a = variant % 2 == 0 ? Matrix{left.data(), k} : Matrix{left.data(), 1, m};
    const auto b = variant / 2 == 0 ? Matrix{right.data(), n} : Matrix{right.data(), 1, k};
    const bool accumulate = variant % 3 == 0;
    std::vector<float> c = noise(m * n);
    std::vector<double> wanted(m * n);
    for (int64_t i = 0; i < m * n; ++i) {
      wanted[i] = accumulate ? c[i] : 0;
      for (int64_t j = 0; j < k; ++j) wanted[i] += double{*a.from(i / n, j).data} * *b.from(j, i % n).data;
    }
    multiply(GemmShape{m, n, k, accumulate}, a, b, Matrix{c.data(), n});
    expect_close(c, wanted,
                 std::string(method) + " " + std::to_string(m) + "x" + std::to_string(n) + "x" + std::to_string(k));
  }
}

void check_products() {
  const auto check = [](int64_t m, int64_t n, int64_t k) {
    check_product(m, n, k, "gemm", [](auto... args) { gemm(args...); });
  };
  for (int64_t m = 1; m <= 2 * kTileRows + 1; ++m) {
    for (int64_t n = 1; n <= kTileColumns + kLanes<float> + 1; ++n) check(m, n, 5);
  }
  check(5, 7, 0);
  check(1, 1, 200'003);
  check(1, 530, 300);
  check(530, 1, 300);
  check(300, 3, 131);
  check(16, 403, 200);
  check(100, 49, 400);
  check(20, 24, 5000);
  check(53, 530, 401);
  check_product(203, 71, 301, "paired", [](GemmShape shape, auto a, auto b, Matrix<float> c) {
    multiply_paired(shape, a, b, {c.data, c.row_stride}, 2);
  });
}

template <class Algorithm>
void check_convolution(const Convolution& conv, bool channels_last, const std::string& what) {
  const auto images = [&](std::vector<float>& values, int64_t channels, int64_t pixels) {
    return ImageStack<float>{values.data(), channels * pixels, channels_last ? 1 : pixels,
                             channels_last ? channels : 1};
  };
  const auto inputs = [&](std::vector<float>& values) { return images(values, conv.in_channels, conv.in_pixels()); };
  const auto weights = [&](std::vector<float>& values) { return images(values, conv.in_channels, conv.taps()); };
  const auto outputs = [&](std::vector<float>& values) { return images(values, conv.out_channels, conv.out_pixels()); };
  std::vector<float> x = noise(conv.batch * conv.in_channels * conv.in_pixels());
  std::vector<float> w = noise(conv.out_channels * conv.filter_size());
  std::vector<float> grad = noise(conv.batch * conv.out_channels * conv.out_pixels());

  std::vector<double> wanted_y(grad.size());
  std::vector<double> wanted_dx(x.size());
  std::vector<double> wanted_dw(w.size());
  for (int64_t i = 0; i < std::ssize(grad); ++i) {
    const int64_t pixel = i % conv.out_pixels();
    const int64_t filter = i / conv.out_pixels() % conv.out_channels;
    const int64_t image = i / conv.out_pixels() / conv.out_channels;
    const int64_t at_y = outputs(grad)[image].from(filter, pixel).data - grad.data();
    for (int64_t tap = 0; tap < conv.taps(); ++tap) {
      const int64_t row = conv.y.input_at(pixel / conv.x.output, tap / conv.x.kernel);
      const int64_t column = conv.x.input_at(pixel % conv.x.output, tap % conv.x.kernel);
      if (row < 0 || row >= conv.y.input || column < 0 || column >= conv.x.input) continue;
      for (int64_t channel = 0; channel < conv.in_channels; ++channel) {
        const int64_t at_x = inputs(x)[image].from(channel, row * conv.x.input + column).data - x.data();
        const int64_t at_w = weights(w)[filter].from(channel, tap).data - w.data();
        wanted_y[at_y] += double{x[at_x]} * w[at_w];
        wanted_dx[at_x] += double{grad[at_y]} * w[at_w];
        wanted_dw[at_w] += double{grad[at_y]} * x[at_x];
      }
    }
  }

  std::vector<float> y = noise(std::ssize(grad));
  std::vector<float> dx = noise(std::ssize(x));
  std::vector<float> dw = noise(std::ssize(w));
  Algorithm().forward(conv, inputs(x), weights(w), nullptr, outputs(y));
  Algorithm().input_grad(conv, outputs(grad), weights(w), inputs(dx));
  Algorithm().weight_grad(conv, outputs(grad), inputs(x), weights(dw));
  expect_close(y, wanted_y, what + " forward");
  expect_close(dx, wanted_dx, what + " input gradient");
  expect_close(dw, wanted_dw, what + " weight gradient");
}

void check_convolutions() {
  struct Case {
    int64_t in_channels, out_channels, side, kernel, stride;
  };
  for (const Case& c : {Case{37, 70, 7, 1, 1}, Case{19, 21, 15, 1, 2}, Case{19, 35, 14, 3, 1}, Case{5, 9, 37, 3, 1},
                        Case{17, 18, 19, 3, 2}, Case{3, 20, 40, 7, 2}}) {
    const auto axis = [&](int64_t size) {
      return ConvAxis{size, ceil_div(size, c.stride), c.kernel, c.stride, c.kernel / 2};
    };
    const Convolution conv = {3, c.in_channels, c.out_channels, axis(c.side - 2), axis(c.side)};
    const std::string name = " of side " + std::to_string(c.side);
    check_convolution<ImplicitGemm>(conv, false, "implicit GEMM" + name);
    if (c.kernel != 3 || c.stride != 1) continue;
    check_convolution<Winograd>(conv, false, "Winograd" + name);
    check_convolution<Winograd>(conv, true, "Winograd, channels last," + name);
  }
}

bool is_within_ulps(float got, double wanted, double ulps) {
  const auto rounded = static_cast<float>(wanted);
  if (std::isnan(rounded)) return std::isnan(got);
  if (std::isinf(rounded)) return got == rounded;
  return std::abs(got - wanted) <= ulps * (std::nextafter(std::abs(rounded), INFINITY) - std::abs(rounded));
}

void check_function(const char* name, math::Floats (*ours)(math::Floats), double (*exact)(double)) {
  std::vector<float> inputs = noise(4096);
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = std::ldexp(inputs[i], static_cast<int>(i % 24) - 16);
  std::ranges::copy(std::vector<float>{0, -0.0F, 1, -1, 2.5F, 1e-40F, 1e30F, -1e30F, INFINITY, -INFINITY, NAN},
                    inputs.begin());
  bool holds = true;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const size_t lane = i % kLanes<float>;
    holds &= is_within_ulps(ours(load(&inputs[i - lane]))[lane], exact(inputs[i]), 3);
  }
  expect(holds, name);
}

void check_math() {
  check_function("exp", math::exp, std::exp);
  check_function("expm1", math::expm1, std::expm1);
  check_function("log", math::log, std::log);
  check_function("log1p", math::log1p, std::log1p);
  check_function("tanh", math::tanh, std::tanh);
  check_function("erf", math::erf, std::erf);
  check_function("sin", math::sin, std::sin);
  check_function("cos", math::cos, std::cos);
  check_function("sqrt", math::sqrt, std::sqrt);
  check_function("rint", math::rint, std::rint);
}

}  // namespace
}  // namespace oneflow::kernels::ONEFLOW_ISA

int main() {
  using namespace oneflow::kernels::ONEFLOW_ISA;
  check_products();
  check_convolutions();
  check_math();
  std::printf("%d-byte vectors, %d registers: %d of %d checks pass\n", kVectorBytes, kVectorRegisters,
              checks - failures, checks);
  return failures == 0 ? 0 : 1;
}
