#include "oneflow/kernels/portable/optimizers/sgd.cuh"

#include "oneflow/kernels/portable/optimizers/step.h"

namespace oneflow::kernels {

using optimizers::read_only;

void sgd_update(Views params, Views grads, Views momentum_buffers, Views steps, const View& lr, const View& momentum,
                const View& dampening, const View& weight_decay, const View& skip, bool nesterov, bool maximize,
                Views selections) {
  const optimizers::Sgd sgd{
      {}, lr, optimizers::momentum_of(momentum, momentum_buffers), dampening, weight_decay, nesterov, maximize};
  take_step(
      sgd,
      {{{"params", params}, read_only("grads", grads), if_used(sgd.momentum, "momentum_buffers", momentum_buffers)}},
      {if_used(sgd.momentum, "steps", steps)}, skip, selections);
}

void asgd_update(Views params, Views grads, Views axs, Views mus, Views etas, Views steps, const View& lr,
                 const View& lambd, const View& alpha, const View& t0, const View& weight_decay, const View& skip,
                 bool maximize) {
  const optimizers::AveragedSgd asgd{{}, lr, lambd, alpha, t0, weight_decay, maximize};
  take_step(asgd, {{{"params", params}, read_only("grads", grads), {"axs", axs}}},
            {{{"steps", steps}, {"mus", mus}, {"etas", etas}}}, skip);
}

}  // namespace oneflow::kernels
