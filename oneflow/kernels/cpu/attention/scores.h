#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/cpu/gemm/small.h"
#include "oneflow/kernels/cpu/panel.h"
#include "oneflow/kernels/view.h"

// What both passes of attention share. Scores are made one block at a time, as keys x queries: with a query in each
// lane, the softmax needs no sums across lanes, and keys and values are read with whatever strides they have.
namespace oneflow::kernels::ONEFLOW_ISA {

inline constexpr int64_t kQueryBlock = 32;
inline constexpr int64_t kKeyBlock = 96;

// The score of a key that a query may not see, and the logsumexp of a query that sees none.
template <class T>
inline constexpr T kHidden = -std::numeric_limits<T>::infinity();

// What to subtract from scores before exp, given their maximum or logsumexp. Hidden minus hidden would be NaN.
template <class V>
V softmax_shift(V bound) {
  return bound == kHidden<LaneOf<V>> ? V{} : bound;
}

// One head of a b h x y tensor, or of a b h x tensor as a column. Heads are numbered across the batch.
template <class T>
Matrix<T> head_of(const View& view, int64_t head) {
  if (!view) return {nullptr, 0, 0};
  const int64_t offset = head / view.size(1) * view.stride(0) + head % view.size(1) * view.stride(1);
  return {view.data<T>() + offset, view.stride(2), view.ndim() == 4 ? view.stride(3) : 1};
}

struct AttentionShape {
  int64_t heads;
  int64_t queries;
  int64_t keys;
  int64_t key_size;
  int64_t value_size;
  bool is_causal;

  AttentionShape(const View& query, const View& value, bool causal)
      : heads(query.size(0) * query.size(1)),
        queries(query.size(2)),
        keys(causal ? std::min(queries, value.size(2)) : value.size(2)),  // no query sees the rest
        key_size(query.size(3)),
        value_size(value.size(3)),
        is_causal(causal) {}

  int64_t query_blocks() const { return ceil_div(queries, kQueryBlock); }
  int64_t query_lanes() const { return std::min(queries, kQueryBlock); }

  // In elements of memory-bound work.
  int64_t head_cost() const { return (queries + 8) * keys * (key_size + value_size + 32) / 8; }

  // How many threads should share each head, for all to have about as much to do.
  int64_t wanted_shares() const {
    const int64_t threads = thread_count();
    const int64_t worthwhile = std::max<int64_t>(head_cost() / kParallelGrain, 1);
    return std::min({threads / std::gcd(threads, heads), ceil_div(4 * threads, heads), worthwhile});
  }
};

// A range of queries or of keys.
struct Positions {
  int64_t first;
  int64_t count;
};

// One of the `count` parts of a head.
struct Share {
  int64_t index = 0;
  int64_t count = 1;
};

// Blocks are dealt to the shares back and forth, because under the causal mask each costs more than the last.
template <class Body>
void for_query_blocks(const AttentionShape& shape, Share share, const Body& body) {
  for (int64_t round = 0; round * share.count < shape.query_blocks(); ++round) {
    const int64_t turn = round % 2 == 0 ? share.index : share.count - 1 - share.index;
    const int64_t first = (round * share.count + turn) * kQueryBlock;
    if (first < shape.queries) body(Positions{first, std::min(kQueryBlock, shape.queries - first)});
  }
}

template <class Body>
void for_visible_key_blocks(const AttentionShape& shape, Positions queries, const Body& body) {
  const int64_t end = shape.is_causal ? std::min(shape.keys, queries.first + queries.count) : shape.keys;
  for (int64_t first = 0; first < end; first += kKeyBlock) body(Positions{first, std::min(kKeyBlock, end - first)});
}

// One head's inputs. The mask's data is null if there is none.
template <class T>
struct AttentionHead {
  Matrix<const T> query;
  Matrix<const T> key;
  Matrix<const T> value;
  Matrix<const T> mask;
};

template <class T>
AttentionHead<T> head_of(const View& query, const View& key, const View& value, const View& mask, int64_t head) {
  return {head_of<T>(query, head), head_of<T>(key, head), head_of<T>(value, head), head_of<T>(mask, head)};
}

// Multiplies the lanes that start at a column, in the first `rows` rows.
template <class T>
void scale_lanes(const Panel<T>& panel, int64_t rows, int64_t column, Vec<T> factor) {
  for (int64_t row = 0; row < rows; ++row) panel.vector(row, column) *= factor;
}

// Makes the scaled and masked scores of one head at a time.
template <class T>
class Scorer {
 public:
  Scorer(const AttentionShape& shape, double scale)
      : shape_(shape),
        scale_(static_cast<T>(scale)),
        gathered_(shape.query_blocks() > 1 ? shape.keys * (shape.key_size + shape.value_size) : 0),
        queries_(shape.key_size, shape.query_lanes()),
        scores_(std::min(shape.keys, kKeyBlock), shape.query_lanes()) {}

  // Keys and values that are read more than once are gathered, since far-apart rows compete for a few cache sets.
  void start_head(const AttentionHead<T>& head) {
    head_ = head;
    if (shape_.query_blocks() <= 1) return;
    head_.key = gather(head.key, shape_.key_size, gathered_.data());
    head_.value = gather(head.value, shape_.value_size, gathered_.data() + shape_.keys * shape_.key_size);
  }

  void start_queries(Positions queries) {
    block_ = queries;
    copy_matrix(shape_.key_size, queries.count, head_.query.from(queries.first, 0).transposed(), queries_.matrix());
    for (int64_t lane = 0; lane < lanes(); lane += kLanes<T>)
      scale_lanes(queries_, shape_.key_size, lane, splat(scale_));
  }

  const Panel<T>& score(Positions keys) const {
    const bool masked = head_.mask.data != nullptr;
    if (masked) {
      copy_matrix(keys.count, block_.count, head_.mask.from(block_.first, keys.first).transposed(), scores_.matrix());
    }
    small_gemm({keys.count, lanes(), shape_.key_size, masked}, key(keys), queries_.matrix(), scores_.matrix());
    if (shape_.is_causal) hide_future(keys);
    return scores_;
  }

  // The current queries, rounded up to whole vectors.
  int64_t lanes() const { return round_up(block_.count, kLanes<T>); }
  const Panel<T>& scaled_queries() const { return queries_; }
  Matrix<const T> key(Positions keys) const { return head_.key.from(keys.first, 0); }
  Matrix<const T> value(Positions keys) const { return head_.value.from(keys.first, 0); }

 private:
  Matrix<const T> gather(Matrix<const T> rows, int64_t size, T* dense) const {
    if (rows.row_stride == size && rows.column_stride == 1) return rows;
    copy_matrix(shape_.keys, size, rows, {dense, size});
    return {dense, size};
  }

  void hide_future(Positions keys) const {
    for (int64_t key = std::max(keys.first, block_.first + 1); key < keys.first + keys.count; ++key) {
      std::fill_n(scores_.row(key - keys.first), key - block_.first, kHidden<T>);
    }
  }

  AttentionShape shape_;
  T scale_;
  AttentionHead<T> head_{};
  Positions block_{};
  Scratch<T> gathered_;
  Panel<T> queries_;  // key_size x queries
  Panel<T> scores_;
};

}  // namespace oneflow::kernels::ONEFLOW_ISA
