#include "oneflow/functional/indexing.h"

#include <algorithm>

#include "oneflow/autograd/basic_ops.h"
#include "oneflow/functional/helpers.h"
#include "oneflow/functional/ops.h"
#include "oneflow/tensor/ambient.h"
#include "oneflow/vm/vm.h"

namespace oneflow::indexing {
namespace {

bool is_mask(const Tensor& index) { return index.dtype() == DType::Bool || index.dtype() == DType::UInt8; }

// A number that is assigned becomes a tensor on the host, wherever the subscripted one is.
Tensor beside(const Tensor& tensor, Tensor operand) {
  const Device device = tensor.local_device();
  if (!device.is_cuda() || operand.is_global() || operand.local_device().is_cuda()) return operand;
  return autograd::basic::move_to(operand, device, /*share=*/true);
}

int64_t dims_consumed(const Index& index) {
  if (const auto* tensor = std::get_if<Tensor>(&index)) return is_mask(*tensor) ? tensor->ndim() : 1;
  return std::holds_alternative<int64_t>(index) || std::holds_alternative<Slice>(index) ? 1 : 0;
}

// A view, and the index tensors that are left to apply to its dimensions from first_dim() on.
class Selection {
 public:
  Selection(const Tensor& tensor, std::span<const Index> indices) : view_(tensor), skipped_(tensor.ndim()) {
    for (const Index& index : indices) skipped_ -= dims_consumed(index);
    require<ErrorKind::IndexError>(skipped_ >= 0, "too many indices for a tensor of shape ", tensor.shape());
    for (const Index& index : indices) std::visit([this](const auto& item) { apply(item); }, index);
    if (!picks_.empty()) align_picks();
  }

  const Tensor& view() const { return view_; }
  const TensorList& picks() const { return picks_; }
  int64_t first_dim() const { return picked_dims_[0]; }

  Dims result_shape() const {
    if (picks_.empty()) return view_.shape();
    return helpers::picked_shape(view_.shape(), picks_[0].shape(), first_dim(), std::ssize(picks_));
  }

 private:
  void apply(int64_t index) { view_ = functional::select(view_, dim_, index); }
  void apply(NewAxis /*unused*/) { view_ = functional::unsqueeze(view_, dim_++); }

  void apply(const Slice& slice) {
    const bool whole = slice.start == 0 && slice.stop >= view_.shape()[dim_] && slice.step == 1;
    if (!whole) view_ = functional::slice_along(view_, dim_, slice.start, slice.stop, slice.step);
    ++dim_;
  }

  void apply(Ellipsis /*unused*/) {
    require<ErrorKind::IndexError>(skipped_ >= 0, "an index can hold only one ellipsis");
    dim_ += std::exchange(skipped_, -1);
  }

  void apply(const Tensor& index) {
    if (is_mask(index)) return apply_mask(functional::cast(index, DType::Bool));
    require<ErrorKind::IndexError>(!is_floating(index.dtype()), "index tensors hold integers or bool, got ",
                                   index.dtype());
    if (index.ndim() == 0) return apply(vm::item<int64_t>(index));
    pick(functional::cast(index, DType::Int64));
  }

  void apply_mask(Tensor mask) {
    if (mask.ndim() == 0) {
      view_ = functional::unsqueeze(view_, dim_);
      mask = functional::unsqueeze(mask, 0);
    }
    const Ints covered = Ints(view_.shape()).subspan(dim_, mask.ndim());
    require<ErrorKind::IndexError>(std::ranges::equal(covered, mask.shape()), "a mask of shape ", mask.shape(),
                                   " does not match the sizes ", covered, " that it covers");
    for (Tensor& coordinates : functional::unbind(functional::nonzero(mask), 1)) pick(std::move(coordinates));
  }

  void pick(Tensor index) {
    picks_.push_back(std::move(index));
    picked_dims_.push_back(dim_++);
  }

  // Index tensors broadcast together, and their dimensions move to the front unless they are neighbours already.
  void align_picks() {
    try {
      picks_ = functional::broadcast_tensors(picks_);
    } catch (const Error& error) {
      fail<ErrorKind::IndexError>("the index tensors do not broadcast together: ", error.what());
    }
    if (picked_dims_.back() - picked_dims_[0] + 1 == std::ssize(picks_)) return;
    Dims front;
    for (int64_t dim = 0; dim < std::ssize(picks_); ++dim) front.push_back(dim);
    view_ = functional::movedim(view_, picked_dims_, front);
    picked_dims_ = front;
  }

  Tensor view_;
  int64_t dim_ = 0;
  int64_t skipped_;  // the dimensions that an ellipsis stands for
  TensorList picks_;
  Dims picked_dims_;
};

// `x[i] += y` ends by assigning the view that it changed back to itself.
bool is_same_view(const Tensor& a, const Tensor& b) {
  return &a.storage() == &b.storage() && a.geometry() == b.geometry() && a.dtype() == b.dtype() &&
         (a.impl().base.is(b.impl().base) && (a.impl().base || (!a.requires_grad() && !b.requires_grad())));
}

// Lists in a subscript become local tensors, which are to count as constants.
Ambient ambient_for(const Tensor& tensor, std::string_view op) {
  return {.layout = tensor.is_global() ? Layout::broadcast_on(tensor.layout()->placement) : ambient.layout, .op = op};
}

}  // namespace

Tensor get_item(const Tensor& tensor, std::span<const Index> indices) {
  const AmbientScope scope(ambient_for(tensor, "__getitem__"));
  const Selection selection(tensor, indices);
  if (selection.picks().empty()) return selection.view().is(tensor) ? functional::alias(tensor) : selection.view();
  return functional::take_slices(selection.view(), selection.picks(), selection.first_dim(), /*from_end=*/true);
}

void set_item(const Tensor& tensor, std::span<const Index> indices, Tensor value) {
  const AmbientScope scope(ambient_for(tensor, "__setitem__"));
  const Selection selection(tensor, indices);
  const Dims shape = selection.result_shape();
  helpers::check_representable(value, tensor.dtype());
  while (value.ndim() > std::ssize(shape) && value.shape()[0] == 1) value = functional::select(value, 0, 0);
  require(is_broadcastable_to(value.shape(), shape), "cannot assign a value of shape ", value.shape(),
          " to a selection of shape ", shape);
  if (!selection.picks().empty()) {
    const Tensor values = functional::expand(functional::cast(beside(tensor, value), tensor.dtype()), shape);
    functional::put_slices_(selection.view(), selection.picks(), values, selection.first_dim(), /*accumulate=*/false,
                            /*from_end=*/true);
  } else if (!is_same_view(selection.view(), value)) {
    functional::assign_(selection.view(), value);
  }
}

}  // namespace oneflow::indexing
