#include "oneflow/kernels/portable/optimizers/adaptive.cuh"

#include "oneflow/kernels/portable/optimizers/step.h"

namespace oneflow::kernels {

using optimizers::if_given;
using optimizers::read_only;

void adagrad_update(Views params, Views grads, Views sums, Views steps, const View& lr, const View& lr_decay,
                    const View& eps, const View& weight_decay, const View& skip, bool maximize) {
  const optimizers::Adagrad adagrad{{}, lr, lr_decay, eps, weight_decay, maximize};
  take_step(adagrad, {{{"params", params}, read_only("grads", grads), {"sums", sums}}}, {{{"steps", steps}}}, skip);
}

void adadelta_update(Views params, Views grads, Views square_avgs, Views acc_deltas, Views steps, const View& lr,
                     const View& rho, const View& eps, const View& weight_decay, const View& skip, bool maximize) {
  const optimizers::Adadelta adadelta{{}, lr, rho, eps, weight_decay, maximize};
  take_step(adadelta,
            {{{"params", params}, read_only("grads", grads), {"square_avgs", square_avgs}, {"acc_deltas", acc_deltas}}},
            {{{"steps", steps}}}, skip);
}

void rmsprop_update(Views params, Views grads, Views square_avgs, Views grad_avgs, Views momentum_buffers, Views steps,
                    const View& lr, const View& alpha, const View& eps, const View& weight_decay, const View& momentum,
                    const View& skip, bool maximize) {
  const optimizers::RmsProp rmsprop{
      {}, lr, alpha, eps, weight_decay, optimizers::momentum_of(momentum, momentum_buffers), maximize};
  take_step(rmsprop,
            {{{"params", params},
              read_only("grads", grads),
              {"square_avgs", square_avgs},
              if_given("grad_avgs", grad_avgs),
              if_used(rmsprop.momentum, "momentum_buffers", momentum_buffers)}},
            {{{"steps", steps}}}, skip);
}

void rprop_update(Views params, Views grads, Views prevs, Views step_sizes, Views steps, const View& eta_minus,
                  const View& eta_plus, const View& step_size_min, const View& step_size_max, const View& skip,
                  bool maximize) {
  const optimizers::Rprop rprop{{}, eta_minus, eta_plus, step_size_min, step_size_max, maximize};
  take_step(rprop, {{{"params", params}, read_only("grads", grads), {"prevs", prevs}, {"step_sizes", step_sizes}}},
            {{{"steps", steps}}}, skip);
}

}  // namespace oneflow::kernels
