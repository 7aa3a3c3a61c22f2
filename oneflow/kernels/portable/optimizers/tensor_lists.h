#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "oneflow/kernels/view.h"

// The tensors that an optimizer's step works on, and the checks of them that every device makes.
namespace oneflow::kernels::optimizers {

// An argument with one tensor for each parameter.
struct TensorList {
  std::string_view name;
  Views tensors;
  bool written = true;
  bool optional = false;  // may be empty
};

inline TensorList read_only(std::string_view name, Views tensors) { return {name, tensors, false}; }
inline TensorList if_given(std::string_view name, Views tensors) { return {name, tensors, true, true}; }

struct Operands {
  Views parameters() const { return lists[0].tensors; }

  // Writes the address of each of a parameter's scalars, or null where the list is empty.
  void find_scalars(size_t parameter, float** addresses) const;

  std::span<const TensorList> lists;    // of tensors with their parameter's shape and dtype
  std::span<const TensorList> scalars;  // of single float32 values, such as step counts
  // Empty, or for each parameter a mask of its shape that marks the elements to update. One that is expanded along the
  // rows is read once a row.
  Views selections;
};

void check_operands(const Operands& operands);

bool is_laid_out_alike(const View& a, const View& b);
bool has_repeats(Views tensors);

}  // namespace oneflow::kernels::optimizers
