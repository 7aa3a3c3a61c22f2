#include "oneflow/kernels/reduce.h"

#include <cstring>
#include <utility>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/map.h"
#include "oneflow/kernels/scratch.h"
#include "oneflow/kernels/tile.h"

namespace oneflow::kernels {
namespace {

constexpr int64_t kFanIn = 16;

struct Range {
  int64_t begin;
  int64_t count;

  int64_t part_length(int64_t parts) const { return round_up(ceil_div(count, parts), kLoopStep); }
  Range part(int64_t i, int64_t parts) const {
    const int64_t length = part_length(parts);
    const int64_t start = std::min(i * length, count);
    return {.begin = begin + start, .count = std::min(length, count - start)};
  }
};

// Totals a range of the folded positions for a range of the kept ones, in whichever loop order suits the strides.
class Reducer {
 public:
  Reducer(const ReduceLoops& loops, DType lane, const View& input, const Walk& kept, const Walk& folded)
      : fold_(loops.fold[own_lane_index(lane)]),
        prepare_and_fold_(loops.prepare_and_fold[own_lane_index(lane)]),
        combine_(loops.combine[own_lane_index(lane)]),
        prepare_(loops.prepare[own_lane_index(lane)]),
        lane_(lane),
        kept_(input.bytes, input.dtype, kept, lane),
        folded_(input.bytes, input.dtype, folded, lane),
        across_outputs_(
            kept.count() >= kLoopStep &&
            (folded.count() < kLoopStep || (kept.row_length() >= kLoopStep && kept.stride() < folded.stride()))) {}

  // How many outputs to take at a time.
  int64_t block() const { return across_outputs_ ? Tile::capacity(lane_) / 2 : 1; }

  // Stores one total for each kept position.
  void total(Range kept, Range folded, std::byte* totals) const {
    if (folded.count == 0) {
      Tile identity;
      fold_({identity.bytes, 0}, identity.bytes);
      return convert_loop(lane_, lane_)(identity.bytes, 0, totals, 1, kept.count);
    }
    if (!across_outputs_) {
      return kept_.walk().for_each_run(kept.begin, kept.count, [&](int64_t shift, int64_t done, int64_t count) {
        total_each(shift, count, folded, totals + done * size_of(lane_));
      });
    }
    for (int64_t done = 0, count = 0; done < kept.count; done += count) {
      count = kept_.trim(kept.begin + done, std::min(kept.count - done, Tile::capacity(lane_)));
      // Whole steps are read where they lie, so the last one overlaps the others instead of being padded.
      if (count > kLoopStep) {
        count -= count % kLoopStep;
      } else if (done >= kLoopStep) {
        done -= kLoopStep - std::exchange(count, kLoopStep);
      }
      Tile tile;
      total_many({.begin = kept.begin + done, .count = count}, folded, tile);
      std::memcpy(totals + done * size_of(lane_), tile.bytes, count * size_of(lane_));
    }
  }

 private:
  // The tile may already hold the elements.
  LoopInput prepared(LoopInput elements, int64_t count, Tile& tile) const {
    if (prepare_ == nullptr) return elements;
    prepare_(&elements, tile.bytes, elements.step == 0 ? kLoopStep : round_up(count, kLoopStep));
    return {.data = tile.bytes, .step = elements.step};
  }

  // For `count` neighbours in a row of the kept positions, of which the first lies at `shift`.
  void total_each(int64_t shift, int64_t count, Range folded, std::byte* totals) const {
    const int64_t stride = kept_.walk().stride();
    const bool is_short = folded.count > 0 && folded.count <= 2 * Tile::capacity(lane_);
    if (const std::byte* own = is_short ? folded_.in_place(folded.begin, folded.count, shift) : nullptr) {
      return prepare_and_fold_({own, folded.count, count, stride}, totals);
    }
    for (int64_t i = 0; i < count; ++i) total_one(shift + i * stride, folded, totals + i * size_of(lane_));
  }

  void total_one(int64_t shift, Range folded, std::byte* total) const {
    const int64_t leaf = Tile::capacity(lane_);
    if (folded.count <= leaf) {
      Tile tile;
      folded_.gather(folded.begin, folded.count, tile.bytes, shift);
      return prepare_and_fold_({tile.bytes, folded.count}, total);
    }
    alignas(8) std::array<std::byte, (kFanIn + 1) * sizeof(double)> partials{};
    const bool is_twig = folded.count <= kFanIn * leaf;
    if (const std::byte* own = is_twig ? folded_.in_place(folded.begin, folded.count, shift) : nullptr) {
      const int64_t leaves = folded.count / leaf;
      prepare_and_fold_({own, leaf, leaves, leaf}, partials.data());
      prepare_and_fold_({own + leaves * Tile::kBytes, folded.count % leaf}, &partials[leaves * size_of(lane_)]);
      return fold_({partials.data(), leaves + 1}, total);
    }
    const int64_t parts = std::min(kFanIn, ceil_div(folded.count, is_twig ? leaf : kFanIn * leaf));
    for (int64_t i = 0; i < parts; ++i) total_each(shift, 1, folded.part(i, parts), &partials[i * size_of(lane_)]);
    fold_({partials.data(), parts}, total);
  }

  void total_many(Range kept, Range folded, Tile& totals) const {
    const int64_t padded = round_up(kept.count, kLoopStep);
    Tile tile;
    const auto add = [&](LoopInput more) {
      const std::array inputs = {LoopInput{.data = totals.bytes, .step = 1}, more};
      combine_(inputs.data(), totals.bytes, padded);
    };
    if (folded.count > 2 * kFanIn) {
      total_many(kept, folded.part(0, 2), totals);
      total_many(kept, folded.part(1, 2), tile);
      return add({.data = tile.bytes, .step = 1});
    }
    std::memset(totals.bytes + kept.count * size_of(lane_), 0, (padded - kept.count) * size_of(lane_));
    kept_.gather(kept.begin, kept.count, totals.bytes, folded_.walk().offset_of(folded.begin));
    prepared({.data = totals.bytes, .step = 1}, kept.count, totals);
    folded_.walk().for_each(folded.begin + 1, folded.begin + folded.count, [&](int64_t shift, int64_t) {
      add(prepared(kept_.read(kept.begin, kept.count, tile, shift), kept.count, tile));
    });
  }

  FoldLoop fold_;
  FoldLoop prepare_and_fold_;
  MapLoop combine_;
  MapLoop prepare_;
  DType lane_;
  TileStream kept_;
  TileStream folded_;
  bool across_outputs_;
};

// Fills `totals`, which has the lane dtype and one element for each kept position, in their order.
void reduce_into(const ReduceLoops& loops, const View& input, const Walk& kept, const Walk& folded, DType lane,
                 std::byte* totals);

// Totals the columns of partial results.
void finish_partials(ReduceLoops loops, std::byte* partials, int64_t rows, int64_t columns, DType lane,
                     std::byte* totals) {
  loops.prepare = {};
  loops.prepare_and_fold = loops.fold;
  const View view{.bytes = partials, .dtype = lane, .shape = {}, .strides = {}};
  reduce_into(loops, view, Walk(columns, 1), Walk(rows, columns), lane, totals);
}

// The rows of a dense, narrow matrix are too short for a loop, so several at a time are read as one. False if the
// input is no such matrix.
bool reduce_narrow_columns(const ReduceLoops& loops, const View& input, const Walk& kept, const Walk& folded,
                           DType lane, std::byte* totals) {
  constexpr int64_t kNarrow = 128;
  const int64_t width = kept.count();
  const bool is_dense = kept.is_one_row() && kept.stride() == 1 && folded.is_one_row() && folded.stride() == width;
  if (!is_dense || width < 2 || width > kNarrow) return false;
  const int64_t group = round_up(2 * kNarrow / width, kLoopStep);
  const int64_t groups = folded.count() / group;
  if (groups < 4) return false;
  const int64_t joined = group * width;
  const Scratch<std::byte> partials((joined + width) * size_of(lane));
  reduce_into(loops, input, Walk(joined, 1), Walk(groups, joined), lane, partials.data());
  View rest = input;
  rest.bytes += groups * joined * size_of(input.dtype);
  reduce_into(loops, rest, kept, Walk(folded.count() % group, width), lane, &partials[joined * size_of(lane)]);
  finish_partials(loops, partials.data(), group + 1, width, lane, totals);
  return true;
}

void reduce_into(const ReduceLoops& loops, const View& input, const Walk& kept, const Walk& folded, DType lane,
                 std::byte* totals) {
  if (reduce_narrow_columns(loops, input, kept, folded, lane, totals)) return;
  const Reducer reducer(loops, lane, input, kept, folded);
  const int64_t outputs = kept.count();
  const int64_t blocks = ceil_div(outputs, reducer.block());
  const Range all_folded{.begin = 0, .count = folded.count()};
  if (blocks >= kFanIn || outputs * all_folded.count < 2 * kParallelGrain || all_folded.count <= kFanIn * kLoopStep) {
    return parallel_for(blocks, grain_for(reducer.block() * all_folded.count), [&](int64_t begin, int64_t end) {
      const int64_t first = begin * reducer.block();
      const Range some_kept{.begin = first, .count = std::min(end * reducer.block(), outputs) - first};
      reducer.total(some_kept, all_folded, totals + first * size_of(lane));
    });
  }
  // Too few outputs to share out: share the folded positions instead, and then total the partial results.
  const int64_t parts = ceil_div(all_folded.count, all_folded.part_length(kFanIn));
  const Scratch<std::byte> partials(parts * outputs * size_of(lane));
  parallel_for(parts, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      reducer.total({.begin = 0, .count = outputs}, all_folded.part(i, kFanIn), &partials[i * outputs * size_of(lane)]);
    }
  });
  finish_partials(loops, partials.data(), parts, outputs, lane, totals);
}

}  // namespace

void run_reduce(const ReduceLoops& loops, DType dtype, const View& input, uint64_t reduced, const View& out) {
  const bool is_narrow = input.dtype == dtype && out.dtype == dtype && dtype != DType::Bool &&
                         loops.fold[own_lane_index(dtype)] != nullptr;
  const DType lane = is_narrow ? dtype : kLaneDTypes[lane_index(dtype)];
  Dims kept_order;
  Dims folded_order;
  for (int64_t dim = input.ndim() - 1; dim >= 0; --dim) {
    if (((reduced >> dim) & 1) == 0) kept_order.push_back(dim);
  }
  for (const int64_t dim : stride_order(input.strides)) {
    if (((reduced >> dim) & 1) != 0) folded_order.push_back(dim);
  }
  const Walk folded(input.shape, input.strides, folded_order);
  const Scratch<std::byte> wide_totals(out.dtype == lane ? 0 : out.numel() * size_of(lane));
  View totals = out;
  if (out.dtype != lane)
    totals = {.bytes = wide_totals.data(), .dtype = lane, .shape = out.shape, .strides = out.strides};
  reduce_into(loops, input, Walk(input.shape, input.strides, kept_order), folded, lane, totals.bytes);

  if (loops.finish[own_lane_index(lane)] != nullptr) {
    int64_t count = folded.count();
    const std::array inputs = {
        totals, View{.bytes = reinterpret_cast<std::byte*>(&count), .dtype = DType::Int64, .shape = {}, .strides = {}}};
    run_map(loops.finish, lane, inputs, out);
  } else if (out.dtype != lane) {
    convert_loop(lane, out.dtype)(totals.bytes, 1, out.bytes, 1, out.numel());
  }
}

}  // namespace oneflow::kernels
