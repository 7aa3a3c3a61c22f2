#include "oneflow/kernels/cpu/attention/scores.h"

#include <cmath>

#include "oneflow/kernels/cpu/simd/loop.h"
#include "oneflow/kernels/cpu/simd/math.h"

namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

template <class T>
struct HeadResult {
  Matrix<T> out;
  T* logsumexp;
};

template <class V>
V larger(V a, V b) {
  return a > b ? a : b;
}

// Attends with a block of queries at a time. The softmax is online: as key blocks raise a query's highest score, what
// was summed so far is scaled down to match.
template <class T>
class BlockAttention {
 public:
  BlockAttention(const AttentionShape& shape, double scale)
      : shape_(shape), scorer_(shape, scale), mixed_(shape.value_size, shape.query_lanes()), running_(2, kQueryBlock) {}

  void attend(const AttentionHead<T>& head, Share share, HeadResult<T> result) {
    scorer_.start_head(head);
    for_query_blocks(shape_, share, [&](Positions queries) {
      scorer_.start_queries(queries);
      mixed_.clear();
      running_.clear();
      std::fill_n(running_.row(kHighest), kQueryBlock, kHidden<T>);
      for_visible_key_blocks(shape_, queries, [&](Positions keys) { add_keys(keys); });
      finish(queries, result);
    });
  }

 private:
  static constexpr int64_t kHighest = 0;
  static constexpr int64_t kTotal = 1;

  void add_keys(Positions keys) const {
    const Panel<T>& scores = scorer_.score(keys);
    for (int64_t lane = 0; lane < scorer_.lanes(); lane += kLanes<T>) {
      Vec<T> highest = running_.vector(kHighest, lane);
      for (int64_t key = 0; key < keys.count; ++key) highest = larger(highest, scores.vector(key, lane));
      const Vec<T> shift = softmax_shift(highest);
      const Vec<T> decay = math::exp(std::exchange(running_.vector(kHighest, lane), highest) - shift);
      Vec<T> total{};
      for (int64_t key = 0; key < keys.count; ++key) {
        Vec<T>& score = scores.vector(key, lane);
        score = math::exp(score - shift);
        total += score;
      }
      running_.vector(kTotal, lane) = running_.vector(kTotal, lane) * decay + total;
      if (keys.first > 0) scale_lanes(mixed_, shape_.value_size, lane, decay);
    }
    small_gemm({shape_.value_size, scorer_.lanes(), keys.count, true}, scorer_.value(keys).transposed(),
               scores.matrix(), mixed_.matrix());
  }

  void finish(Positions queries, HeadResult<T> result) const {
    for (int64_t lane = 0; lane < scorer_.lanes(); lane += kLanes<T>) {
      const Vec<T> total = running_.vector(kTotal, lane);
      scale_lanes(mixed_, shape_.value_size, lane, total == 0 ? total : 1 / total);
      running_.vector(kHighest, lane) += math::log(total);
    }
    copy_matrix(queries.count, shape_.value_size, mixed_.matrix().transposed(), result.out.from(queries.first, 0));
    std::copy_n(running_.row(kHighest), queries.count, result.logsumexp + queries.first);
  }

  AttentionShape shape_;
  Scorer<T> scorer_;
  Panel<T> mixed_;  // value_size x queries
  Panel<T> running_;
};

// Replaces a row of scores by their softmax, and returns their logsumexp. The row has room for whole vectors.
template <class T>
T softmax_row(T* scores, int64_t count) {
  const int64_t padded = round_up(count, kLanes<T>);
  std::fill(scores + count, scores + padded, kHidden<T>);
  Vec<T> highest = splat(kHidden<T>);
  for (int64_t i = 0; i < padded; i += kLanes<T>) highest = larger(highest, load(scores + i));
  const Vec<T> shift = softmax_shift(splat(fold_lanes(highest, larger<Vec<T>>)));
  Vec<T> totals{};
  for (int64_t i = 0; i < padded; i += kLanes<T>) {
    const Vec<T> weights = math::exp(load(scores + i) - shift);
    store(scores + i, weights);
    totals += weights;
  }
  const T total = sum_lanes(totals);
  for (int64_t i = 0; i < padded && total != 0; i += kLanes<T>) store(scores + i, load(scores + i) * (1 / total));
  return shift[0] + std::log(total);
}

template <class T>
T dot(const T* a, const T* b, int64_t count) {
  Vec<T> sums{};
  for_each_vector<T>(0, count, [&](auto lanes) { sums += lanes.load(a) * lanes.load(b); });
  return sum_lanes(sums);
}

// For too few queries to fill the lanes, as in generation. The lanes then run along a key or a value.
template <class T>
class RowAttention {
 public:
  static bool suits(const AttentionShape& shape, const AttentionHead<T>& head) {
    return shape.queries <= ceil_div(kLanes<T>, 4) && !shape.is_causal && shape.keys > 0 &&
           head.query.column_stride == 1 && head.key.column_stride == 1;
  }

  RowAttention(const AttentionShape& shape, double scale)
      : shape_(shape), scale_(static_cast<T>(scale)), scores_(shape.queries, shape.keys) {}

  void attend(const AttentionHead<T>& head, Share /*whole*/, HeadResult<T> result) const {
    for (int64_t query = 0; query < shape_.queries; ++query) {
      T* scores = scores_.row(query);
      for (int64_t key = 0; key < shape_.keys; ++key) {
        const T bias = head.mask.data != nullptr ? *head.mask.from(query, key).data : 0;
        scores[key] = dot(head.query.from(query, 0).data, head.key.from(key, 0).data, shape_.key_size) * scale_ + bias;
      }
      result.logsumexp[query] = softmax_row(scores, shape_.keys);
    }
    for_visible_key_blocks(shape_, {0, shape_.queries}, [&](Positions keys) {
      serial_gemm({shape_.queries, shape_.value_size, keys.count, keys.first > 0}, scores_.matrix().from(0, keys.first),
                  head.value.from(keys.first, 0), result.out);
    });
  }

 private:
  AttentionShape shape_;
  T scale_;
  Panel<T> scores_;
};

// Runs the tasks from begin to end by whichever method suits. Each is a share of the head that head_at(task) gives.
template <class T>
void attend_heads(const AttentionShape& shape, double scale, int64_t shares, Positions tasks,
                  FunctionRef<AttentionHead<T>(int64_t)> head_at, FunctionRef<HeadResult<T>(int64_t)> result_at) {
  const auto run = [&](auto&& method) {
    for (int64_t task = tasks.first; task < tasks.first + tasks.count; ++task) {
      method.attend(head_at(task / shares), {task % shares, shares}, result_at(task / shares));
    }
  };
  if (RowAttention<T>::suits(shape, head_at(0))) return run(RowAttention<T>(shape, scale));
  run(BlockAttention<T>(shape, scale));
}

// With one block of queries, threads can only share a head by its keys. Each attends to a part of them, and the parts'
// outputs are then mixed by the softmax of their logsumexps.
template <class T>
void attend_in_parts(const AttentionShape& shape, double scale, int64_t parts, AttentionHead<T> head,
                     HeadResult<T> result) {
  const int64_t size = shape.value_size;
  const Panel<T> outs(shape.queries * parts, size);
  const Panel<T> logsumexps(parts, shape.queries);
  parallel_tasks(parts, [&](int64_t index) {
    const int64_t first = shape.keys * index / parts;
    AttentionShape part_shape = shape;
    part_shape.keys = shape.keys * (index + 1) / parts - first;
    const AttentionHead<T> part = {head.query, head.key.from(first, 0), head.value.from(first, 0),
                                   head.mask.from(0, first)};
    const HeadResult<T> part_result = {{outs.row(index), parts * outs.matrix().row_stride}, logsumexps.row(index)};
    attend_heads<T>(part_shape, scale, 1, {0, 1}, [&](int64_t) { return part; }, [&](int64_t) { return part_result; });
  });
  const Panel<T> weights(shape.queries, parts);
  copy_matrix(shape.queries, parts, logsumexps.matrix().transposed(), weights.matrix());
  for (int64_t query = 0; query < shape.queries; ++query) {
    result.logsumexp[query] = softmax_row(weights.row(query), parts);
    small_gemm({1, size, parts}, weights.matrix().from(query, 0), outs.matrix().from(query * parts, 0),
               result.out.from(query, 0));
  }
}

}  // namespace

void attention(const View& query, const View& key, const View& value, const View& mask, bool is_causal, double scale,
               const View& out, const View& logsumexp) {
  const AttentionShape shape(query, value, is_causal);
  visit_floating(query.dtype, [&]<class T> {
    const auto head_at = [&](int64_t head) { return head_of<T>(query, key, value, mask, head); };
    const auto result_at = [&](int64_t head) {
      return HeadResult<T>{head_of<T>(out, head), head_of<T>(logsumexp, head).data};
    };
    const int64_t wanted = shape.wanted_shares();
    if (wanted > shape.heads && shape.query_blocks() == 1 && !is_causal) {
      for (int64_t head = 0; head < shape.heads; ++head)
        attend_in_parts(shape, scale, wanted, head_at(head), result_at(head));
      return;
    }
    const int64_t shares = std::min(wanted, shape.query_blocks());
    parallel_for(shape.heads * shares, grain_for(shape.head_cost() / shares), [&](int64_t begin, int64_t end) {
      attend_heads<T>(shape, scale, shares, {begin, end - begin}, head_at, result_at);
    });
  });
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
