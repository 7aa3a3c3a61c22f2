#include "oneflow/kernels/portable/ctc.cuh"

#include "oneflow/kernels/portable/for_each.h"
#include "oneflow/kernels/scratch.h"

namespace oneflow::kernels {
namespace {

// Of a logarithm and an exponential, in elements touched.
constexpr int64_t kLogCost = 20;

struct Batch {
  // Calls use(lattice) after the walks: forward, and if `both_ways` also backward.
  template <class T, class Use>
  void walk(bool both_ways, const Use& use) const {
    const int64_t steps = log_probs.size(0);
    const int64_t batch = log_probs.size(1);
    const Scratch<Sequence> sequences(batch);
    const Transcripts all{sequences.data(),  targets.data<int64_t>(), steps, batch,
                          log_probs.size(2), targets.size(1),         blank};
    for_each(batch,
             CheckTranscripts{all, input_lengths.data<int64_t>(), target_lengths.data<int64_t>(),
                              make_fault("input_lengths must lie between 0 and {}, got {}"),
                              make_fault("target_lengths must lie between 0 and {}, got {}"),
                              make_fault("target {} is not one of {} classes")},
             {.cost = all.longest});

    const int64_t walks = both_ways ? 2 * batch : batch;
    const int64_t depth = both_ways ? steps : 2;
    const int64_t states = 2 * all.longest + 1;
    const Scratch<T> table(walks * depth * states);
    const Lattice<T> lattice{all, log_probs.data<T>(), table.data(), depth};
    for (int64_t done = 0, needed = steps_needed(); done < needed; ++done) {
      for_each_row(walks, states, AdvanceWalks<T>{lattice, done}, {.cost = 2 * kLogCost});
    }
    use(lattice);
  }

  // Lengths that lie on a GPU are not worth waiting for.
  int64_t steps_needed() const {
    if (input_lengths.device.is_cuda()) return log_probs.size(0);
    return std::ranges::max(std::span(input_lengths.data<int64_t>(), input_lengths.numel()));
  }

  const View& log_probs;
  const View& targets;
  const View& input_lengths;
  const View& target_lengths;
  int64_t blank;
};

}  // namespace

void ctc_loss(const View& log_probs, const View& targets, const View& input_lengths, const View& target_lengths,
              int64_t blank, const View& loss) {
  const Batch batch{log_probs, targets, input_lengths, target_lengths, blank};
  visit_floating(log_probs.dtype, [&]<class T> {
    batch.walk<T>(/*both_ways=*/false, [&](const Lattice<T>& lattice) {
      for_each(loss.numel(), ReadLosses<T>{lattice, loss.data<T>()}, {.cost = kLogCost});
    });
  });
}

void ctc_loss_backward(const View& grad, const View& log_probs, const View& targets, const View& input_lengths,
                       const View& target_lengths, int64_t blank, const View& out) {
  const Batch batch{log_probs, targets, input_lengths, target_lengths, blank};
  const int64_t rows = out.size(0) * out.size(1);
  visit_floating(log_probs.dtype, [&]<class T> {
    batch.walk<T>(/*both_ways=*/true, [&](const Lattice<T>& lattice) {
      const Gradient<T> gradient{lattice, grad.data<T>(), out.data<T>()};
      for_each_row(rows, out.size(2), WriteProbabilities<T>{gradient}, {.cost = kLogCost / 2});
      for_each(rows, SubtractShares<T>{gradient}, {.cost = kLogCost * (targets.size(1) + 1)});
    });
  });
}

}  // namespace oneflow::kernels
