#include "oneflow/functional/global/generator.h"

#include <cstring>

#include "oneflow/comm/world.h"
#include "oneflow/functional/global/report.h"
#include "oneflow/functional/global/shards.h"
#include "oneflow/functional/ops.h"
#include "oneflow/tensor/ambient.h"
#include "oneflow/vm/recorder.h"
#include "oneflow/vm/vm.h"

namespace oneflow::global {

GeneratorPtr agreed_generator(const GeneratorPtr& generator) {
  ++draws_on_this_thread;
  const GeneratorPtr shared = (generator ? generator : default_generator())->shared();
  if (shared->is_agreed() || is_dry_run) return shared;
  Philox state = shared->state();
  if (comm::world_size() > 1) {
    const vm::Recording now(nullptr);
    std::array<uint64_t, 2> words = {state.seed, state.call};
    const Tensor message = Tensor::allocate(Dims{2}, DType::Int64);
    std::memcpy(message.data(), words.data(), sizeof(words));
    functional::broadcast_(message, world_placement()->ranks(), 0, current_op());
    vm::await_writes(message);
    std::memcpy(words.data(), message.data(), sizeof(words));
    state = {.seed = words[0], .call = words[1]};
  }
  shared->set_state(state, /*agreed=*/true);
  return shared;
}

}  // namespace oneflow::global
