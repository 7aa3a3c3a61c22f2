#pragma once

#include <functional>
#include <memory>
#include <string>

#include "oneflow/boxing/routes.h"
#include "oneflow/tensor/tensor.h"

// Tells the user which conversions a program makes.
namespace oneflow::global {

// The op that the user called, as collectives and reports name it.
std::string current_op();

struct Conversion {
  std::string op;
  Dims shape;
  DType dtype;
  const Layout* from;
  const Layout* to;
  int64_t bytes;  // that all ranks send together
};

using ConversionObserver = std::function<void(const Conversion&)>;

// The observer hears of this thread's conversions for as long as it lives. The thread does not own it, since a thread
// ends without the host's lock.
void observe_conversions(std::weak_ptr<const ConversionObserver> observer);

// Of a whole tensor, and of a region of one.
void report_conversion(Ints shape, DType dtype, const Layout* from, const Layout* to);
void report_exchange(DType dtype, const boxing::Side& from, const boxing::Side& to);

}  // namespace oneflow::global
