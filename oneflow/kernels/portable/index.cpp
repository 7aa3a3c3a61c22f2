#include "oneflow/kernels/portable/index.cuh"

#include "oneflow/kernels/portable/for_each.h"
#include "oneflow/kernels/scratch.h"

// Indexing by tensors. With a bad index the CPU writes nothing to its inputs, and a GPU skips that index.
namespace oneflow::kernels {
namespace {

template <ErrorKind Kind>
Positions positions_in(const View& tensor, int64_t dim, const View& index, bool from_end = false) {
  const int64_t size = tensor.size(dim);
  const Fault fault = make_fault<Kind>("index {} is out of range for dimension {} of size {}");
  return {index.data<int64_t>(), dim, size, tensor.stride(dim), from_end ? -size : 0, fault};
}

template <class T, class Action>
Schedule schedule_for(const View& tensor, Meeting meeting) {
  constexpr int64_t kCost = ceil_div(sizeof(T), sizeof(float));
  if (std::is_same_v<Action, Take>) return {.cost = kCost};
  return {.cost = kCost,
          .meeting = may_overlap_itself(tensor.shape, tensor.strides) ? Meeting::Anywhere : meeting,
          .commutes = std::is_integral_v<T> && !std::is_same_v<Action, Put>};
}

// The slices of a strided tensor that index tensors pick along neighbouring dimensions, starting at `dim`.
class Slices {
 public:
  Slices(const View& tensor, Views indices, int64_t dim, bool from_end)
      : tensor_(tensor), dim_(dim), after_(dim + std::ssize(indices)), picks_(indices[0].numel()), offsets_(picks_) {
    for (int64_t i = 0; i < std::ssize(indices); ++i) {
      const Positions positions = positions_in<ErrorKind::IndexError>(tensor, dim + i, indices[i], from_end);
      for_each(picks_, LocateSlices{positions, i == 0, offsets_.data()});
    }
  }

  template <class T, class Action>
  void pair_with(const View& dense, Action action) const {
    const Strided before = strided(Ints(tensor_.shape).first(dim_), Ints(tensor_.strides).first(dim_));
    const Strided slice = strided(Ints(tensor_.shape).subspan(after_), Ints(tensor_.strides).subspan(after_));
    T* const tensor = tensor_.data<T>();
    if (slice.count() == 1) {
      const PairSingles<T, Action> body{action, tensor, dense.data<T>(), offsets_.data(), picks_, before};
      return for_each_row(before.count(), picks_, body, schedule_for<T, Action>(tensor_, Meeting::WithinRows));
    }
    const PairSlices<T, Action> body{action, tensor,     dense.data<T>(), offsets_.data(),
                                     picks_, slice.rows, before,          slice};
    for_each_row(before.count() * picks_ * slice.rows, slice.width, body,
                 schedule_for<T, Action>(tensor_, Meeting::WithinColumns));
  }

 private:
  const View& tensor_;
  int64_t dim_;
  int64_t after_;
  int64_t picks_;
  Scratch<int64_t> offsets_;
};

// Gives the tensor's shape and strides in chunks, if its rows consist of whole and aligned ones.
bool measure_in_chunks(View& tensor, const View& dense) {
  const int64_t length = int64_t{sizeof(Chunk)} / size_of(tensor.dtype);
  const auto is_aligned = [](const View& view) { return reinterpret_cast<uintptr_t>(view.bytes) % sizeof(Chunk) == 0; };
  const auto is_whole = [=](int64_t count) { return count % length == 0; };
  const std::span outer_strides(tensor.strides.data(), tensor.ndim() - 1);
  if (!is_aligned(tensor) || !is_aligned(dense) || tensor.stride(-1) != 1 || !is_whole(tensor.size(-1)) ||
      !std::ranges::all_of(outer_strides, is_whole)) {
    return false;
  }
  tensor.shape.back() /= length;
  for (int64_t& stride : outer_strides) stride /= length;
  return true;
}

template <class Action>
void move_slices(View tensor, Views indices, int64_t dim, bool from_end, const View& dense) {
  const bool in_chunks = dim + std::ssize(indices) < tensor.ndim() && measure_in_chunks(tensor, dense);
  const Slices slices(tensor, indices, dim, from_end);
  if (in_chunks) return slices.pair_with<Chunk>(dense, Action{});
  visit_bits(tensor.dtype, [&]<class T> { slices.pair_with<T>(dense, Action{}); });
}

template <class T, class Action>
void pair_elements(const View& tensor, int64_t dim, const View& index, const View& dense, Action action) {
  Dims strides = tensor.strides;
  strides[wrap_dim(dim, tensor.ndim())] = 0;
  const Strided beside = strided(index.shape, strides);
  const Positions positions = positions_in<ErrorKind::RuntimeError>(tensor, dim, index);
  const PairElements<T, Action> body{action, tensor.data<T>(), dense.data<T>(), positions, beside};
  const bool rows_follow_dim = beside.step == 0;
  for_each_row(beside.rows, beside.width, body,
               schedule_for<T, Action>(tensor, rows_follow_dim ? Meeting::WithinRows : Meeting::WithinColumns));
}

}  // namespace

void take_slices(const View& input, Views indices, int64_t dim, bool from_end, const View& out) {
  move_slices<Take>(input, indices, dim, from_end, out);
}

void put_slices(const View& input, Views indices, const View& values, int64_t dim, bool accumulate, bool from_end) {
  if (!accumulate) return move_slices<Put>(input, indices, dim, from_end, values);
  const Slices slices(input, indices, dim, from_end);
  visit_dtype(input.dtype, [&]<class T> { slices.pair_with<T>(values, Add{}); });
}

void fold_slices(const View& input, const View& index, const View& values, int64_t dim, std::string_view reduce) {
  const Slices slices(input, {&index, 1}, dim, /*from_end=*/false);
  visit_floating(input.dtype, [&]<class T> {
    if (reduce == "prod") return slices.pair_with<T>(values, Multiply{});
    slices.pair_with<T>(values, KeepExtreme{reduce == "amax"});
  });
}

void take_elements(const View& input, int64_t dim, const View& index, const View& out) {
  visit_bits(out.dtype, [&]<class T> { pair_elements<T>(input, dim, index, out, Take{}); });
}

void put_elements(const View& input, int64_t dim, const View& index, const View& src, bool accumulate) {
  if (!input.device.is_cuda()) {
    for_each(index.numel(), CheckPositions{positions_in<ErrorKind::RuntimeError>(input, dim, index)});
  }
  if (accumulate) {
    visit_dtype(input.dtype, [&]<class T> { pair_elements<T>(input, dim, index, src, Add{}); });
  } else {
    visit_bits(input.dtype, [&]<class T> { pair_elements<T>(input, dim, index, src, Put{}); });
  }
}

void scatter_extreme(const View& input, int64_t dim, const View& index, const View& src, bool largest,
                     bool include_self, const View& out) {
  copy(out, input);
  if (!include_self) put_elements(out, dim, index, src, /*accumulate=*/false);
  visit_dtype(out.dtype, [&]<class T> { pair_elements<T>(out, dim, index, src, KeepExtreme{largest}); });
}

void scatter_product(const View& input, int64_t dim, const View& index, const View& src, const View& out) {
  copy(out, input);
  visit_dtype(out.dtype, [&]<class T> { pair_elements<T>(out, dim, index, src, Multiply{}); });
}

void pick_classes(const View& input, const View& target, int64_t ignore_index, const View& out) {
  const Positions targets = positions_in<ErrorKind::IndexError>(input, 1, target);
  const int64_t places = out.numel() / out.size(0);
  visit_floating(out.dtype, [&]<class T> {
    for_each(out.numel(), PickClasses<T>{input.data<T>(), targets, ignore_index, places, out.data<T>()}, {.cost = 4});
  });
}

void count_positions(const View& input, const View& weights, int64_t /*length*/, DType /*dtype*/, const View& out) {
  const Positions positions = positions_in<ErrorKind::RuntimeError>(out, 0, input);
  fill(out, 0);
  visit_dtype(out.dtype, [&]<class T> {
    for_each(input.numel(), CountPositions<T>{positions, weights.data<T>(), out.data<T>()},
             {.meeting = Meeting::Anywhere, .commutes = std::is_integral_v<T>});
  });
}

}  // namespace oneflow::kernels
