#include "oneflow/base/let_go.h"

#include <vector>

#include "oneflow/base/scoped_value.h"

namespace oneflow {

void let_go(std::shared_ptr<const void> object) noexcept {
  using Queue = std::vector<std::shared_ptr<const void>>;
  static thread_local Queue* doomed = nullptr;
  if (object.use_count() != 1) return;
  if (doomed != nullptr) return doomed->push_back(std::move(object));
  Queue queue;
  const ScopedValue<Queue*> collecting(doomed, &queue);
  for (object.reset(); !queue.empty(); object.reset()) {
    object = std::move(queue.back());
    queue.pop_back();
  }
}

}  // namespace oneflow
