#include "oneflow/kernels/cpu/attention/scores.h"
#include "oneflow/kernels/cpu/simd/math.h"

namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

// What one head has for each query, besides the query itself.
template <class T>
struct QueryTerms {
  Matrix<const T> grad;
  Matrix<const T> out;
  Matrix<const T> logsumexp;
  Matrix<T> query_grad;
};

// Recomputes the weights block by block from the logsumexp. A query's gradient is complete after its block, while the
// gradients of keys and values are summed over all blocks, side by side in one matrix.
template <class T>
class BlockGradients {
 public:
  BlockGradients(const AttentionShape& shape, double scale)
      : shape_(shape),
        scale_(static_cast<T>(scale)),
        scorer_(shape, scale),
        query_rows_(shape.query_lanes(), shape.key_size),
        grad_rows_(shape.query_lanes(), shape.value_size),
        grads_(shape.value_size, shape.query_lanes()),
        outs_(shape.value_size, shape.query_lanes()),
        query_grads_(shape.key_size, shape.query_lanes()),
        score_grads_(std::min(shape.keys, kKeyBlock), shape.query_lanes()),
        statistics_(2, shape.query_lanes()) {}

  void differentiate(const AttentionHead<T>& head, const QueryTerms<T>& terms, Share share, Matrix<T> sums) {
    scorer_.start_head(head);
    for_query_blocks(shape_, share, [&](Positions queries) {
      start(queries, terms);
      for_visible_key_blocks(shape_, queries,
                             [&](Positions keys) { add_keys(queries, keys, sums.from(keys.first, 0)); });
      for (int64_t lane = 0; lane < scorer_.lanes(); lane += kLanes<T>) {
        scale_lanes(query_grads_, shape_.key_size, lane, splat(scale_));
      }
      copy_matrix(queries.count, shape_.key_size, query_grads_.matrix().transposed(),
                  terms.query_grad.from(queries.first, 0));
    });
  }

 private:
  static constexpr int64_t kLogsumexp = 0;
  static constexpr int64_t kMeanGrad = 1;  // of a query's weights, weighted by them: the same as grad . out

  void start(Positions queries, const QueryTerms<T>& terms) {
    const auto [first, count] = queries;
    scorer_.start_queries(queries);
    copy_matrix(count, shape_.key_size, scorer_.scaled_queries().matrix().transposed(), query_rows_.matrix());
    copy_matrix(count, shape_.value_size, terms.grad.from(first, 0), grad_rows_.matrix());
    copy_matrix(shape_.value_size, count, grad_rows_.matrix().transposed(), grads_.matrix());
    copy_matrix(shape_.value_size, count, terms.out.from(first, 0).transposed(), outs_.matrix());
    copy_matrix(1, count, terms.logsumexp.from(first, 0).transposed(), statistics_.matrix().from(kLogsumexp, 0));
    for (int64_t lane = 0; lane < scorer_.lanes(); lane += kLanes<T>) {
      Vec<T> mean{};
      for (int64_t i = 0; i < shape_.value_size; ++i) mean += grads_.vector(i, lane) * outs_.vector(i, lane);
      statistics_.vector(kMeanGrad, lane) = mean;
    }
    query_grads_.clear();
  }

  void add_keys(Positions queries, Positions keys, Matrix<T> sums) const {
    const int64_t lanes = scorer_.lanes();
    small_gemm({keys.count, lanes, shape_.value_size}, scorer_.value(keys), grads_.matrix(), score_grads_.matrix());
    const Panel<T>& weights = scorer_.score(keys);
    for (int64_t lane = 0; lane < lanes; lane += kLanes<T>) {
      const Vec<T> shift = softmax_shift(statistics_.vector(kLogsumexp, lane));
      const Vec<T> mean = statistics_.vector(kMeanGrad, lane);
      for (int64_t key = 0; key < keys.count; ++key) {
        const Vec<T> weight = math::exp(weights.vector(key, lane) - shift);
        weights.vector(key, lane) = weight;
        score_grads_.vector(key, lane) = weight * (score_grads_.vector(key, lane) - mean);
      }
    }
    small_gemm({keys.count, shape_.value_size, queries.count, true}, weights.matrix(), grad_rows_.matrix(),
               sums.from(0, shape_.key_size));
    small_gemm({keys.count, shape_.key_size, queries.count, true}, score_grads_.matrix(), query_rows_.matrix(), sums);
    small_gemm({shape_.key_size, lanes, keys.count, true}, scorer_.key(keys).transposed(), score_grads_.matrix(),
               query_grads_.matrix());
  }

  AttentionShape shape_;
  T scale_;
  Scorer<T> scorer_;
  // The first two have a row for each query, and the rest a lane.
  Panel<T> query_rows_;
  Panel<T> grad_rows_;
  Panel<T> grads_;
  Panel<T> outs_;
  Panel<T> query_grads_;
  Panel<T> score_grads_;
  Panel<T> statistics_;
};

}  // namespace

void attention_backward(const View& grad, const View& query, const View& key, const View& value, const View& mask,
                        const View& out, const View& logsumexp, bool is_causal, double scale, const View& query_grad,
                        const View& key_grad, const View& value_grad) {
  const AttentionShape shape(query, value, is_causal);
  const int64_t keys = key.size(2);
  const int64_t width = shape.key_size + shape.value_size;
  const int64_t shares = std::clamp<int64_t>(shape.query_blocks(), 1, shape.wanted_shares());
  visit_floating(query.dtype, [&]<class T> {
    const auto write_sums = [&](int64_t head, Matrix<const T> sums) {
      copy_matrix(keys, shape.key_size, sums, head_of<T>(key_grad, head));
      copy_matrix(keys, shape.value_size, sums.from(0, shape.key_size), head_of<T>(value_grad, head));
    };

    // Threads that share a head each keep their own sums, which are added in a fixed order at the end.
    const Scratch<T> kept(shares > 1 ? shape.heads * shares * keys * width : 0);
    parallel_for(shape.heads * shares, grain_for(2 * shape.head_cost() / shares), [&](int64_t begin, int64_t end) {
      BlockGradients<T> gradients(shape, scale);
      const Scratch<T> reused(shares > 1 ? 0 : keys * width);
      for (int64_t task = begin; task < end; ++task) {
        const int64_t head = task / shares;
        const Matrix<T> sums = {shares > 1 ? &kept[task * keys * width] : reused.data(), width};
        std::fill_n(sums.data, keys * width, T{0});
        const QueryTerms<T> terms = {head_of<T>(grad, head), head_of<T>(out, head), head_of<T>(logsumexp, head),
                                     head_of<T>(query_grad, head)};
        gradients.differentiate(head_of<T>(query, key, value, mask, head), terms, {task % shares, shares}, sums);
        if (shares == 1) write_sums(head, sums);
      }
    });
    parallel_tasks(shares > 1 ? shape.heads : 0, [&](int64_t head) {
      T* total = &kept[head * shares * keys * width];
      for (int64_t share = 1; share < shares; ++share) {
        std::transform(total, total + keys * width, total + share * keys * width, total, std::plus());
      }
      write_sums(head, {total, width});
    });
  });
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
