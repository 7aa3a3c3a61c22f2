#include <algorithm>
#include <array>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/cpu/gemm/small.h"
#include "oneflow/kernels/cpu/simd/math.h"
#include "oneflow/kernels/scratch.h"
#include "oneflow/kernels/view.h"

// The recurrence of one LSTM layer. The weights are packed once into strips, each for a few hidden units. A step
// multiplies by one strip at a time, and does the cell arithmetic of those units while the products are in the cache.
namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

constexpr int64_t kGates = 4;
constexpr int64_t kRowBlock = 48;
constexpr int64_t kCachedBytes = int64_t{1024} * 1024;

// A strip is four vectors wide: in the forward pass, one for each gate.
template <class T>
constexpr int64_t kStripWidth = kGates * kLanes<T>;

template <class T>
using Gates = std::array<Vec<T>, kGates>;

// Up to a vector of adjacent hidden units, in a row of a tensor whose rows hold one or four values for each unit.
template <class T>
struct Units {
  int64_t total;
  int64_t first;
  int64_t count = std::min(kLanes<T>, total - first);

  Vec<T> read(const View& view, int64_t row) const {
    const T* source = view.data<T>() + row * total + first;
    return count == kLanes<T> ? load(source) : load_first(source, count);
  }
  void write(const View& view, int64_t row, Vec<T> values) const {
    T* target = view.data<T>() + row * total + first;
    count == kLanes<T> ? store(target, values) : store_first(target, values, count);
  }
  // Successive strips touch memory in an order that the hardware does not foresee.
  void prefetch(const View& view, int64_t first_row, int64_t rows) const {
    const T* last = view.data<T>() + first_row * total + first + count - 1;
    for (int64_t row = 0; row < rows; ++row) __builtin_prefetch(last + row * total, 0, 2);
  }
  Gates<T> read_gates(const View& view, int64_t row) const {
    Gates<T> gates;
    for (int64_t gate = 0; gate < kGates; ++gate) gates[gate] = read(view, row * kGates + gate);
    return gates;
  }
  void write_gates(const View& view, int64_t row, const Gates<T>& gates) const {
    for (int64_t gate = 0; gate < kGates; ++gate) write(view, row * kGates + gate, gates[gate]);
  }
};

// What is computed at a time: one strip's units, for a few sequences at one step.
struct Cells {
  int64_t step;
  int64_t strip;
  int64_t first_row;
  int64_t rows;
};

struct Recurrence {
  int64_t steps;
  int64_t batch;
  int64_t strips;
  int64_t weight_bytes;
};

// Sequences are independent, so threads that split the batch never wait for each other, but each reads all the weights.
// Where that costs too much they split the strips instead, and meet after every step.
void run_steps(const Recurrence& recurrence, FunctionRef<void(Cells)> compute) {
  const auto run_step = [&](int64_t step, int64_t first_row, int64_t end_row, int64_t first_strip, int64_t end_strip) {
    for (int64_t strip = first_strip; strip < end_strip; ++strip) {
      for (int64_t row = first_row; row < end_row; row += kRowBlock) {
        compute({step, strip, row, std::min(kRowBlock, end_row - row)});
      }
    }
  };
  const int64_t batch = recurrence.batch;
  const int64_t row_cost = recurrence.weight_bytes / 16;
  const int64_t fewest_rows = recurrence.weight_bytes <= kCachedBytes ? 4 : kRowBlock;
  if (batch >= fewest_rows * thread_count()) {
    return parallel_for(batch, grain_for(recurrence.steps * row_cost), [&](int64_t begin, int64_t end) {
      for (int64_t step = 0; step < recurrence.steps; ++step) run_step(step, begin, end, 0, recurrence.strips);
    });
  }
  for (int64_t step = 0; step < recurrence.steps; ++step) {
    parallel_for(recurrence.strips, grain_for((batch + 2) * row_cost / recurrence.strips),
                 [&](int64_t begin, int64_t end) { run_step(step, 0, batch, begin, end); });
  }
}

// A matrix of `depth` rows, cut into columns as wide as GEMM's tile, so that each is one sequential read.
template <class T>
class PackedWeights {
 public:
  // A few adjacent columns of the weights, at most a vector of them.
  struct Source {
    Matrix<const T> values;
    int64_t columns;
  };

  // source_at(strip, i) gives the columns for the strip's vector i.
  PackedWeights(int64_t strips, int64_t depth, FunctionRef<Source(int64_t, int64_t)> source_at)
      : depth_(depth), items_(strips * depth * kStripWidth<T>) {
    parallel_for(strips, grain_for(depth * kStripWidth<T>), [&](int64_t begin, int64_t end) {
      if (end == strips) std::fill_n(from(end - 1, 0).data, depth * kStripWidth<T>, T{0});  // it may have spare lanes
      for (int64_t i = begin * kGates; i < end * kGates; ++i) {
        const Source source = source_at(i / kGates, i % kGates);
        if (source.columns > 0)
          copy_matrix(depth, source.columns, source.values, from(i / kGates, i % kGates * kLanes<T>));
      }
    });
  }

  // Multiplies rows of `depth` values by the first columns of a strip.
  void multiply(const T* left, int64_t rows, int64_t strip, int64_t columns, T* products) const {
    for (int64_t column = 0; column < columns; column += kColumns) {
      small_gemm({rows, std::min(kColumns, columns - column), depth_}, {left, depth_}, from(strip, column),
                 {products + column, kStripWidth<T>});
    }
  }

 private:
  static constexpr int64_t kColumns = kTileVectors * kLanes<T>;
  static_assert(kStripWidth<T> % kColumns == 0);

  Matrix<T> from(int64_t strip, int64_t column) const {
    const int64_t within = column % kColumns;
    return {&items_[(strip * kStripWidth<T> + column - within) * depth_ + within], kColumns};
  }

  int64_t depth_;
  Scratch<T> items_;
};

template <class T>
using Products = std::array<T, kRowBlock * kStripWidth<T>>;

template <class V>
V sigmoid(V x) {
  return 1 / (1 + math::exp(-x));
}

}  // namespace

void lstm_scan(const View& gates, const View& h0, const View& c0, const View& weight_hh, const View& hidden,
               const View& cells, const View& activations) {
  const int64_t batch = h0.size(0);
  const int64_t size = h0.size(1);
  visit_floating(gates.dtype, [&]<class T> {
    const int64_t strips = ceil_div(size, kLanes<T>);
    const PackedWeights<T> weights(strips, size, [&](int64_t strip, int64_t gate) {
      const Units<T> units = {size, strip * kLanes<T>};
      return typename PackedWeights<T>::Source{{weight_hh.data<T>() + (gate * size + units.first) * size, 1, size},
                                               units.count};
    });

    run_steps({gates.size(0), batch, strips, weight_hh.numel() * size_of(gates.dtype)}, [&](Cells at) {
      const Units<T> units = {size, at.strip * kLanes<T>};
      const int64_t first = at.step * batch + at.first_row;
      const int64_t first_before = at.step == 0 ? first : first - batch;
      for (const View* view : {&gates, &activations}) units.prefetch(*view, first * kGates, at.rows * kGates);
      for (const View* view : {&hidden, &cells}) units.prefetch(*view, first, at.rows);
      alignas(kVectorBytes) Products<T> products;
      weights.multiply((at.step == 0 ? h0 : hidden).data<T>() + first_before * size, at.rows, at.strip, kStripWidth<T>,
                       products.data());
      for (int64_t row = 0; row < at.rows; ++row) {
        Gates<T> sums = units.read_gates(gates, first + row);
        for (int64_t gate = 0; gate < kGates; ++gate) sums[gate] += load(&products[(row * kGates + gate) * kLanes<T>]);
        const Gates<T> active = {sigmoid(sums[0]), sigmoid(sums[1]), math::tanh(sums[2]), sigmoid(sums[3])};
        const auto& [input, forget, candidate, output] = active;
        const Vec<T> cell = forget * units.read(at.step == 0 ? c0 : cells, first_before + row) + input * candidate;
        units.write_gates(activations, first + row, active);
        units.write(cells, first + row, cell);
        units.write(hidden, first + row, output * math::tanh(cell));
      }
    });
  });
}

void lstm_scan_backward(const View& hidden_grad, const View& cells_grad, const View& c0, const View& weight_hh,
                        const View& cells, const View& activations, const View& gates_grad, const View& h0_grad,
                        const View& c0_grad) {
  const int64_t steps = cells.size(0);
  const int64_t batch = c0.size(0);
  const int64_t size = c0.size(1);
  const int64_t depth = kGates * size;
  visit_floating(cells.dtype, [&]<class T> {
    const int64_t strips = ceil_div(size, kStripWidth<T>);
    const PackedWeights<T> weights(strips, depth, [&](int64_t strip, int64_t vector) {
      const Units<T> units = {size, strip * kStripWidth<T> + vector * kLanes<T>};
      return typename PackedWeights<T>::Source{{weight_hh.data<T>() + units.first, size}, units.count};
    });

    // c0_grad carries the gradient of the cell from step to step.
    std::fill_n(c0_grad.data<T>(), c0_grad.numel(), T{0});
    const auto differentiate_cell = [&](Units<T> units, int64_t time, int64_t sequence, Vec<T> from_later) {
      const int64_t row = time * batch + sequence;
      const auto [input, forget, candidate, output] = units.read_gates(activations, row);
      const Vec<T> squashed = math::tanh(units.read(cells, row));
      const Vec<T> before = time == 0 ? units.read(c0, sequence) : units.read(cells, row - batch);
      const Vec<T> h_grad = units.read(hidden_grad, row) + from_later;
      Vec<T> c_grad = units.read(c0_grad, sequence) + h_grad * output * (1 - squashed * squashed);
      if (cells_grad) c_grad += units.read(cells_grad, row);
      units.write(c0_grad, sequence, c_grad * forget);
      units.write_gates(gates_grad, row,
                        {c_grad * candidate * input * (1 - input), c_grad * before * forget * (1 - forget),
                         c_grad * input * (1 - candidate * candidate), h_grad * squashed * output * (1 - output)});
    };

    // One step more than forward: the last, at time -1, only multiplies, and gives h0_grad.
    run_steps({steps + 1, batch, strips, weight_hh.numel() * size_of(cells.dtype)}, [&](Cells at) {
      const int64_t time = steps - 1 - at.step;
      const int64_t width = round_up(std::min(kStripWidth<T>, size - at.strip * kStripWidth<T>), kLanes<T>);
      const T* later = gates_grad.data<T>() + ((time + 1) * batch + at.first_row) * depth;
      for (int64_t column = 0; column < width && time >= 0; column += kLanes<T>) {
        const Units<T> units = {size, at.strip * kStripWidth<T> + column};
        const int64_t first = time * batch + at.first_row;
        for (const View* view : {&activations, &gates_grad}) units.prefetch(*view, first * kGates, at.rows * kGates);
        for (const View* view : {&hidden_grad, &cells}) units.prefetch(*view, first, at.rows);
      }
      alignas(kVectorBytes) Products<T> products;
      if (at.step > 0) weights.multiply(later, at.rows, at.strip, width, products.data());
      for (int64_t row = 0; row < at.rows; ++row) {
        for (int64_t column = 0; column < width; column += kLanes<T>) {
          const Units<T> units = {size, at.strip * kStripWidth<T> + column};
          const Vec<T> from_later = at.step > 0 ? load(&products[row * kStripWidth<T> + column]) : Vec<T>{};
          if (time < 0) {
            units.write(h0_grad, at.first_row + row, from_later);
          } else {
            differentiate_cell(units, time, at.first_row + row, from_later);
          }
        }
      }
    });
  });
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
