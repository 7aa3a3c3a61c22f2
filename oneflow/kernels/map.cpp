#include "oneflow/kernels/map.h"

#include <cstring>

#include "oneflow/base/thread_pool.h"
#include "oneflow/device/cpu_isa.h"
#include "oneflow/kernels/tile.h"

namespace oneflow::kernels {

ONEFLOW_DECLARE_PER_ISA(void apply_truth_table(unsigned table, LoopInput a, LoopInput b, std::byte* out, int64_t count))

namespace {

struct MapPlan {
  MapLoop loop;
  DType lane;
  SmallVector<TileStream, kMaxMapInputs> inputs;
  TileStream out;
  int64_t longest_run;

  void run(int64_t begin, int64_t end) const {
    std::array<Tile, kMaxMapInputs> input_tiles;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<LoopInput, kMaxMapInputs> sources{};
    Tile out_tile;
    for (int64_t count = 0; begin < end; begin += count) {
      count = out.trim(begin, std::min(end - begin, longest_run));
      for (const TileStream& input : inputs) count = input.trim(begin, count);
      if (count > kLoopStep) count -= count % kLoopStep;
      for (size_t i = 0; i < inputs.size(); ++i) sources[i] = inputs[i].read(begin, count, input_tiles[i]);
      if (std::byte* target = count < kLoopStep ? nullptr : out.in_place(begin, count)) {
        loop(sources.data(), target, count);
      } else {
        loop(sources.data(), out_tile.bytes, round_up(count, kLoopStep));
        out.scatter(begin, count, out_tile.bytes);
      }
    }
  }
};

// A map whose operands are all cut into rows of one length, as when a row or a column broadcasts. If each row is a
// plain array or one repeated element, the loops can run on it where it lies.
class RowPlan {
 public:
  RowPlan(const MapPlan& plan, Views inputs, const View& out) : inputs_(inputs), out_(out) {
    for (const TileStream& input : plan.inputs) walks_.push_back(input.walk());
    walks_.push_back(plan.out.walk());
    for (const Walk& walk : walks_) length_ = std::min(length_, walk.row_length());
    for (Walk& walk : walks_) walk.shorten_rows(length_);
  }

  bool is_plain(DType dtype) const {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (walks_[i].stride() != 0 && (walks_[i].stride() != 1 || inputs_[i].dtype != dtype)) return false;
    }
    return length_ > kShortRow && walks_.back().stride() == 1 && out_.dtype == dtype;
  }
  int64_t row_count() const { return out_.numel() / length_; }

  void run(MapLoop loop) const {
    const int64_t item = size_of(out_.dtype);
    const int64_t rest = length_ % kLoopStep;
    const int64_t last_step = (length_ - kLoopStep) * item;
    std::array<ConvertLoop, kMaxMapInputs> repeat{};
    for (size_t i = 0; i < inputs_.size(); ++i) repeat[i] = convert_loop(inputs_[i].dtype, out_.dtype);
    for_each_row([&](std::span<LoopInput> rows, std::byte* target) {
      using Step = std::array<std::byte, kLoopStep * sizeof(double)>;
      alignas(64) std::array<Step, kMaxMapInputs + 1> steps;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      for (size_t i = 0; i < rows.size(); ++i) {
        if (rows[i].step != 0) continue;
        repeat[i](rows[i].data, 0, steps[i].data(), 1, kLoopStep);
        rows[i].data = steps[i].data();
      }
      if (rest == 0) return loop(rows.data(), target, length_);
      // The last step overlaps the others, so it runs before they can have overwritten its inputs.
      for (LoopInput& row : rows) row.data += row.step * last_step;
      loop(rows.data(), steps.back().data(), kLoopStep);
      for (LoopInput& row : rows) row.data -= row.step * last_step;
      loop(rows.data(), target, length_ - rest);
      std::memcpy(target + last_step, steps.back().data(), kLoopStep * item);
    });
  }

  // A formula on two masks has only four cases, so it is looked up by the byte instead of computed in wide lanes.
  void run_on_masks(MapLoop loop) const {
    using Cases = std::array<int32_t, kLoopStep>;
    static constexpr Cases kFirst = {0, 0, 1, 1};
    static constexpr Cases kSecond = {0, 1, 0, 1};
    const std::array cases = {LoopInput{.data = std::as_bytes(std::span(kFirst)).data(), .step = 1},
                              LoopInput{.data = std::as_bytes(std::span(kSecond)).data(), .step = 1}};
    Cases results{};
    loop(cases.data(), reinterpret_cast<std::byte*>(results.data()), kLoopStep);
    unsigned table = 0;
    for (unsigned i = 0; i < 4; ++i) table |= results[i] != 0 ? 1U << i : 0;
    for_each_row([&](std::span<LoopInput> rows, std::byte* target) {
      ONEFLOW_FOR_THIS_CPU(apply_truth_table)(table, rows.front(), rows.back(), target, length_);
    });
  }

 private:
  template <class Body>
  void for_each_row(const Body& body) const {
    parallel_for(row_count(), grain_for(length_), [&](int64_t begin, int64_t end) {
      SmallVector<Walk::Row, kMaxMapInputs + 1> places;
      for (const Walk& walk : walks_) places.emplace_back(walk, begin);
      std::array<LoopInput, kMaxMapInputs> rows{};
      for (int64_t row = begin; row < end; ++row) {
        for (size_t i = 0; i < inputs_.size(); ++i) {
          rows[i] = {.data = inputs_[i].bytes + places[i].offset() * size_of(inputs_[i].dtype),
                     .step = walks_[i].stride()};
        }
        body(std::span(rows.data(), inputs_.size()), out_.bytes + places.back().offset() * size_of(out_.dtype));
        for (Walk::Row& place : places) place.advance();
      }
    });
  }

  Views inputs_;
  const View& out_;
  SmallVector<Walk, kMaxMapInputs + 1> walks_;  // the output's is the last
  int64_t length_ = INT64_MAX;
};

// False if the operands do not lend themselves to it.
bool run_by_rows(const MapLoops& loops, const MapPlan& plan, DType dtype, Views inputs, const View& out) {
  constexpr int64_t kEnoughRows = 32;  // to share out evenly
  const RowPlan rows(plan, inputs, out);
  if (!rows.is_plain(dtype)) return false;
  if (dtype == DType::Bool) {
    const bool is_logic = inputs.size() <= 2 && inputs.front().dtype == dtype && inputs.back().dtype == dtype;
    if (is_logic) rows.run_on_masks(loops[lane_index(dtype)]);
    return is_logic;
  }
  const bool suits = dtype == plan.lane && rows.row_count() >= kEnoughRows;
  if (suits) rows.run(plan.loop);
  return suits;
}

// Whether a narrow dtype holds the tensor's elements. Those of an integer number are known.
bool holds(DType dtype, const View& input) {
  if (input.dtype == dtype || input.dtype == DType::Bool) return true;
  if (input.ndim() > 0 || is_floating(dtype)) return false;
  const auto value = input.item<int32_t>();
  return visit_dtype(dtype, [&]<class T> { return convert<int32_t>(convert<T>(value)) == value; });
}

// The narrowest that gives the result of the ordinary one.
int choose_lane(const MapLoops& loops, DType dtype, Views inputs, const View& out) {
  if (size_of(dtype) > 2 || (out.dtype != dtype && out.dtype != DType::Bool)) return lane_index(dtype);
  const bool suits = std::ranges::all_of(inputs, [&](const View& input) { return holds(dtype, input); });
  return suits && loops[own_lane_index(dtype)] != nullptr ? own_lane_index(dtype) : lane_index(dtype);
}

}  // namespace

void run_map(const MapLoops& loops, DType dtype, Views inputs, const View& out) {
  const int lane = choose_lane(loops, dtype, inputs, out);
  const DType lane_dtype = kLaneDTypes[lane];
  const int64_t count = out.numel();
  const bool flat = out.is_contiguous();
  const auto stream = [&](const View& view) {
    const auto walk = [&] {
      if (view.ndim() == 0) return Walk(count, 0);
      if (flat && view.shape == out.shape && view.is_contiguous()) return Walk(count, 1);
      return Walk(out.shape, broadcast_strides(view.shape, view.strides, out.shape), stride_order(out.strides));
    };
    return TileStream(view.bytes, view.dtype, walk(), lane_dtype);
  };
  MapPlan plan{.loop = loops[lane], .lane = lane_dtype, .inputs = {}, .out = stream(out), .longest_run = count};
  for (const View& input : inputs) plan.inputs.push_back(stream(input));
  if (!plan.out.needs_no_tile() || !std::ranges::all_of(plan.inputs, &TileStream::needs_no_tile)) {
    if (count >= Tile::kBytes && run_by_rows(loops, plan, dtype, inputs, out)) return;
    plan.longest_run = Tile::capacity(lane_dtype);
  }
  parallel_for(ceil_div(count, kLoopStep), kParallelGrain / kLoopStep,
               [&](int64_t begin, int64_t end) { plan.run(begin * kLoopStep, std::min(end * kLoopStep, count)); });
}

}  // namespace oneflow::kernels
