#include "oneflow/kernels/portable/optimizers/adam.cuh"

#include "oneflow/kernels/portable/optimizers/step.h"

namespace oneflow::kernels {

using optimizers::if_given;
using optimizers::read_only;

void adam_update(Views params, Views grads, Views exp_avgs, Views exp_avg_sqs, Views max_exp_avg_sqs, Views steps,
                 const View& lr, const View& beta1, const View& beta2, const View& eps, const View& weight_decay,
                 const View& skip, bool decoupled_weight_decay, bool maximize, bool do_bias_correction,
                 Views selections) {
  const optimizers::AdamOptions options{beta1, beta2, eps, weight_decay, decoupled_weight_decay, maximize};
  take_step(optimizers::Adam{{}, options, lr, do_bias_correction},
            {{{"params", params},
              read_only("grads", grads),
              {"exp_avgs", exp_avgs},
              {"exp_avg_sqs", exp_avg_sqs},
              if_given("max_exp_avg_sqs", max_exp_avg_sqs)}},
            {{{"steps", steps}}}, skip, selections);
}

void radam_update(Views params, Views grads, Views exp_avgs, Views exp_avg_sqs, Views steps, const View& lr,
                  const View& beta1, const View& beta2, const View& eps, const View& weight_decay, const View& skip,
                  bool decoupled_weight_decay, bool maximize) {
  const optimizers::AdamOptions options{beta1, beta2, eps, weight_decay, decoupled_weight_decay, maximize};
  take_step(optimizers::RAdam{{}, options, lr},
            {{{"params", params}, read_only("grads", grads), {"exp_avgs", exp_avgs}, {"exp_avg_sqs", exp_avg_sqs}}},
            {{{"steps", steps}}}, skip);
}

void nadam_update(Views params, Views grads, Views exp_avgs, Views exp_avg_sqs, Views mu_products, Views steps,
                  const View& lr, const View& beta1, const View& beta2, const View& eps, const View& weight_decay,
                  const View& momentum_decay, const View& skip, bool decoupled_weight_decay, bool maximize) {
  const optimizers::AdamOptions options{beta1, beta2, eps, weight_decay, decoupled_weight_decay, maximize};
  take_step(optimizers::NAdam{{}, options, lr, momentum_decay},
            {{{"params", params}, read_only("grads", grads), {"exp_avgs", exp_avgs}, {"exp_avg_sqs", exp_avg_sqs}}},
            {{{"steps", steps}, {"mu_products", mu_products}}}, skip);
}

void adamax_update(Views params, Views grads, Views exp_avgs, Views exp_infs, Views steps, const View& lr,
                   const View& beta1, const View& beta2, const View& eps, const View& weight_decay, const View& skip,
                   bool maximize) {
  const optimizers::AdamOptions options{beta1, beta2, eps, weight_decay, false, maximize};
  take_step(optimizers::Adamax{{}, options, lr},
            {{{"params", params}, read_only("grads", grads), {"exp_avgs", exp_avgs}, {"exp_infs", exp_infs}}},
            {{{"steps", steps}}}, skip);
}

void lamb_directions(Views params, Views grads, Views exp_avgs, Views exp_avg_sqs, Views max_exp_avg_sqs,
                     Views directions, Views steps, const View& beta1, const View& beta2, const View& eps,
                     const View& weight_decay, const View& skip, bool decoupled_weight_decay, bool do_bias_correction) {
  const optimizers::AdamOptions options{beta1, beta2, eps, weight_decay, decoupled_weight_decay, false};
  take_step(optimizers::LambDirection{{}, options, do_bias_correction},
            {{read_only("params", params),
              read_only("grads", grads),
              {"exp_avgs", exp_avgs},
              {"exp_avg_sqs", exp_avg_sqs},
              if_given("max_exp_avg_sqs", max_exp_avg_sqs),
              {"directions", directions}}},
            {{{"steps", steps}}}, skip);
}

}  // namespace oneflow::kernels
