#include "oneflow/device/cuda_runtime.h"

#include "oneflow/base/immortal.h"
#include "oneflow/device/cuda_plugin.h"

namespace oneflow::cuda {

Settings& settings() {
  static auto& instance = immortal<Settings>();
  return instance;
}

Runtime& runtime() {
  static Runtime* const instance = [] {
    auto* loaded = static_cast<Runtime*>(plugin_object("oneflow_cuda_runtime"));
    loaded->start(settings());
    plugin_loaded = true;
    return loaded;
  }();
  return *instance;
}

}  // namespace oneflow::cuda
