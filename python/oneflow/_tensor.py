"""The Tensor class. Its ops are generated into the C base class; here are the members that are plain Python."""

from __future__ import annotations

import builtins
import copy
import math
import typing
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar, overload

from oneflow import _C, _dlpack, _functions, _numerics, _numpy, _printing, _tensor_types, _types
from oneflow._global import border
from oneflow._global.layout import Layout
from oneflow.storage import UntypedStorage
from oneflow.utils.hooks import RemovableHandle

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from oneflow._global.placement import placement as Placement
    from oneflow.cuda import Stream
    from oneflow.sbp import sbp as Sbp

_T = TypeVar("_T", bound="Tensor")


def _converter(dtype: _types.dtype) -> Callable[..., Tensor]:
    def convert(self: Tensor, memory_format: _types.memory_format | None = None) -> Tensor:
        return self.cast(dtype) if memory_format is None else self.to(dtype, memory_format=memory_format)

    convert.__doc__ = f"The tensor as {dtype._name}."
    return convert


class Tensor(_C._TensorBase):
    """An n-dimensional array that can record the ops applied to it.

    Make one with :func:`oneflow.tensor` or a function such as :func:`oneflow.zeros`. ``Tensor(data)`` and
    ``Tensor(*sizes)`` also work, and give the default dtype.
    """

    __module__ = "oneflow"
    __array_priority__ = 1000  # NumPy leaves mixed arithmetic to us

    def __new__(cls: builtins.type[_T], *args: Any, device: _types.device | str | None = None) -> _T:
        if len(args) == 1 and isinstance(args[0], Tensor):
            data = args[0]
        else:
            data = _tensor_types.construct(args, _C._default_dtype(), device)
        return _C._make_subclass(cls, data, False)

    @staticmethod
    def _make_subclass(subclass: builtins.type[_T], data: Tensor, requires_grad: builtins.bool = False) -> _T:
        return _C._make_subclass(subclass, data, requires_grad)

    # Autograd

    @property
    def grad_fn(self) -> _C._Node | None:
        """The recorded op that made this tensor, or None for a leaf."""
        return _C._grad_fn(self)

    def backward(
        self,
        gradient: Tensor | None = None,
        retain_graph: builtins.bool | None = None,
        create_graph: builtins.bool = False,
        inputs: Tensor | Sequence[Tensor] | None = None,
    ) -> None:
        """Add this tensor's gradients to the leaves that it depends on. See :func:`oneflow.autograd.backward`."""
        _engine.backward((self,), (gradient,), retain_graph, create_graph, inputs=inputs)

    def requires_grad_(self: _T, requires_grad: builtins.bool = True) -> _T:
        """Choose whether ops on this leaf are recorded."""
        self.requires_grad = requires_grad
        return self

    def retain_grad(self) -> None:
        """Have backward passes fill ``grad`` although this tensor is no leaf."""
        _C._retain_grad(self)

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
        """Call ``hook(grad)`` whenever this tensor's gradient is ready. A tensor that it returns replaces it."""
        return RemovableHandle._calling(_C._register_hook(self, hook))

    def register_post_accumulate_grad_hook(self, hook: Callable[[Tensor], None]) -> RemovableHandle:
        """Call ``hook(self)`` whenever a backward pass has updated this leaf's ``grad``."""
        return RemovableHandle._calling(_C._register_post_accumulate_hook(self, hook))

    def detach_(self: _T) -> _T:
        """Cut this tensor off from its history."""
        _C._detach_in_place(self)
        return self

    # Conversion

    def to(
        self,
        *args: _types.device | str | builtins.int | _types.dtype | Tensor | None,
        device: _types.device | str | builtins.int | None = None,
        dtype: _types.dtype | None = None,
        non_blocking: builtins.bool = False,
        copy: builtins.bool = False,
        memory_format: _types.memory_format = _types.preserve_format,
    ) -> Tensor:
        """The tensor with another device, dtype or memory format, or itself if nothing changes.

        The positional arguments are a device, a dtype, both, or a tensor whose device and dtype to take.
        """
        flags = []
        for argument in args:
            if isinstance(argument, Tensor):
                device, dtype = argument.device, argument.dtype
            elif isinstance(argument, _types.dtype | type):
                dtype = argument
            elif isinstance(argument, bool):
                flags.append(argument)
            elif argument is not None:
                device = argument
        copy = copy or flags[1:2] == [True]
        if device is not None and (moved := self._moved(device, dtype, memory_format)) is not None:
            return moved.to(dtype=dtype, copy=copy and moved.is_global, memory_format=memory_format)
        in_format = memory_format is _types.preserve_format or self.is_contiguous(memory_format)
        if in_format and not copy:
            return self if dtype is None else self.cast(dtype)
        return _C.converted_copy(self, dtype or self.dtype, memory_format)

    def _moved(
        self,
        device: _types.device | str | builtins.int,
        dtype: _types.dtype | None,
        memory_format: _types.memory_format,
    ) -> Tensor | None:
        """The tensor on another device, or nothing if it is there."""
        target = _C._resolve_device(device)
        if self.is_global:
            return (
                None if target.type == self.device.type else self.to_global(self.placement._on(target.type), self.sbp)
            )
        if isinstance(device, Layout):
            return self.to_global(device.placement, device.sbp)
        if target is self.device:
            return None
        return _C.assign_(_C.empty_like(self, dtype=dtype, device=target, memory_format=memory_format), self)

    @overload
    def type(self) -> str: ...
    @overload
    def type(
        self, dtype: _types.dtype | _tensor_types.TensorType | str, non_blocking: builtins.bool = False
    ) -> Tensor: ...
    def type(
        self, dtype: _types.dtype | _tensor_types.TensorType | str | None = None, non_blocking: builtins.bool = False
    ) -> Tensor | str:
        """The tensor in another dtype or type, or without one, the name of its type: ``"oneflow.FloatTensor"``."""
        if dtype is None:
            return _tensor_types.name_of(self)
        return self.cast(dtype) if isinstance(dtype, _types.dtype) else _tensor_types.type_named(dtype)._convert(self)

    def type_as(self, other: Tensor) -> Tensor:
        """The tensor in the dtype and on the device of ``other``."""
        return self.to(other)

    def cpu(self, memory_format: _types.memory_format = _types.preserve_format) -> Tensor:
        """The tensor in host memory."""
        return self.to("cpu", memory_format=memory_format)

    def cuda(
        self,
        device: _types.device | str | builtins.int | None = None,
        non_blocking: builtins.bool = False,
        memory_format: _types.memory_format = _types.preserve_format,
    ) -> Tensor:
        """The tensor on a GPU, by default the current one."""
        target = _types.device("cuda" if device is None else device)
        if target.type != "cuda":
            raise RuntimeError(f"cuda(): expected a cuda device, got {target}")
        return self.to(target, memory_format=memory_format)

    def pin_memory(self) -> Tensor:
        """The tensor in memory that a GPU copies while the host goes on. Without a GPU, that is the tensor."""
        from oneflow import cuda

        if self.is_pinned() or not cuda.is_available():
            return self
        if self.is_cuda or self.is_global:
            raise RuntimeError("pin_memory(): only a local tensor on the CPU can be pinned")
        return _C.assign_(_C._pinned_like(self), self)

    def is_pinned(self) -> builtins.bool:
        """Whether the tensor is in memory that :meth:`pin_memory` gave."""
        return _C._is_pinned(self)

    def record_stream(self, stream: Stream) -> None:
        """Keep the memory from reuse until the stream is done with it. Ops do so by themselves."""
        if self.device != stream.device:
            raise RuntimeError(f"record_stream(): the tensor is on {self.device}, and the stream on {stream.device}")
        with stream:
            _C._order_after_users(self, False)

    def untyped_storage(self) -> UntypedStorage:
        """The memory that this tensor and its views lie in."""
        return UntypedStorage(self._storage_bytes())

    def numpy(self, *, force: builtins.bool = False) -> NDArray[Any]:
        """A NumPy array that shares this tensor's memory. It works on tensors that require grad too.

        Of a tensor on a GPU it gives a copy. Of a global tensor it gives the whole value, so all ranks must call it.
        """
        whole = border.whole_value(self)
        return _numpy.to_array(whole.detach().cpu() if whole.is_cuda else whole)

    def new_tensor(
        self,
        data: object,
        *,
        dtype: _types.dtype | None = None,
        device: _types.device | str | None = None,
        requires_grad: builtins.bool = False,
    ) -> Tensor:
        """A copy of ``data`` that has this tensor's dtype and device by default."""
        moved = _C._from_data(data, dtype or self.dtype).to(self._local_device if device is None else device)
        return moved.requires_grad_(requires_grad)

    def new(self, *args: Any, device: _types.device | str | None = None) -> Tensor:
        """A tensor of this one's dtype and device, from data or from sizes."""
        return _tensor_types.construct(args, self.dtype, self._local_device if device is None else device)

    @property
    def _local_device(self) -> _types.device | None:
        return self.device if self.is_local else None

    def as_subclass(self, cls: builtins.type[_T]) -> _T:
        """The same elements and history, as an instance of ``cls``."""
        if not (isinstance(cls, builtins.type) and issubclass(cls, Tensor)):
            raise TypeError(f"as_subclass(): expected a subclass of Tensor, got {cls!r}")
        view: Any = _C.alias(self)
        view.__class__ = cls
        return typing.cast(_T, view)

    bool = _converter(_types.bool)
    byte = _converter(_types.uint8)
    char = _converter(_types.int8)
    short = _converter(_types.int16)
    int = _converter(_types.int32)
    long = _converter(_types.int64)
    half = _converter(_types.float16)
    bfloat16 = _converter(_types.bfloat16)
    float = _converter(_types.float32)
    double = _converter(_types.float64)

    # Ops

    histogram = _numerics.histogram
    lu = _functions.lu
    nonzero = _functions.nonzero
    unique = _functions.unique
    unique_consecutive = _functions.unique_consecutive

    def t_(self) -> Tensor:
        """The in-place form of ``t``."""
        if self.ndim > 2:
            raise RuntimeError(f"t_(): expected at most 2 dimensions, got shape {list(self.shape)}")
        return self.transpose_(0, -1)

    # Global tensors

    to_global = border.to_global
    local_to_global = border.local_to_global
    global_to_global = border.global_to_global
    to_local = border.to_local

    @property
    def is_global(self) -> builtins.bool:
        """Whether the tensor is spread over a placement."""
        return _C._layout_id(self) is not None

    @property
    def is_local(self) -> builtins.bool:
        """Whether the tensor is this process's own."""
        return not self.is_global

    @property
    def placement(self) -> Placement:
        """The ranks that hold this global tensor."""
        return border.layout(self).placement

    @property
    def sbp(self) -> tuple[Sbp, ...]:
        """How this global tensor is shared along each axis of its placement."""
        return border.layout(self).sbp

    def resize_(
        self,
        *sizes: builtins.int | Sequence[builtins.int],
        memory_format: _types.memory_format = _types.contiguous_format,
    ) -> Tensor:
        """Take another shape, densely over the same memory. More memory, if that is needed, is uninitialised."""
        if self.requires_grad:
            raise RuntimeError("resize_(): a tensor that requires grad cannot be resized")
        resized = _C.empty(*sizes, dtype=self.dtype, device=self.device, memory_format=memory_format)
        if resized.shape == self.shape and (
            memory_format is _types.contiguous_format or self.is_contiguous(memory_format)
        ):
            return self
        room = max(len(self._storage_bytes()) // self.itemsize - self.storage_offset(), 0)
        if resized.numel() <= room:
            return self.as_strided_(resized.shape, resized.stride())
        resized.as_strided([room], [1])[:] = self.as_strided([room], [1])
        self.data = resized
        return self

    def resize_as_(self, other: Tensor) -> Tensor:
        """``resize_`` to the shape of ``other``."""
        return self.resize_(other.shape)

    def set_(
        self,
        source: Tensor | None = None,
        storage_offset: builtins.int = 0,
        size: Sequence[builtins.int] | None = None,
        stride: Sequence[builtins.int] | None = None,
    ) -> Tensor:
        """Become a view of ``source``'s memory: by default the same view, and without a source an empty tensor."""
        source = self.new_empty(0) if source is None else source.detach()
        if self.requires_grad and _C._grad_enabled():
            raise RuntimeError("set_(): the tensor requires grad; call it under no_grad()")
        if (source.dtype, source.device) != (self.dtype, self.device):
            raise RuntimeError(f"set_(): expected {self.dtype} on {self.device}, got {source.dtype} on {source.device}")
        if size is not None:
            strides = [math.prod(size[dim + 1 :]) for dim in range(len(size))] if stride is None else stride
            source = source.as_strided(size, strides, source.storage_offset() + storage_offset)
        self.data = source
        return self

    def apply_(self, callable: Callable[[Any], Any]) -> Tensor:
        """Replace each element with what a Python function gives for it. That is slow."""
        if self.requires_grad:
            raise RuntimeError("apply_(): the tensor requires grad; detach() it first")
        return self.copy_(self.new_tensor([callable(element) for element in self.flatten().tolist()]).view(self.shape))

    # Facts

    layout = _types.strided
    is_sparse = is_meta = is_nested = is_quantized = False

    @property
    def is_cpu(self) -> builtins.bool:
        """Whether the elements are in host memory."""
        return self.device.type == "cpu"

    def get_device(self) -> builtins.int:
        """The number of the GPU that holds the elements, or -1 for host memory."""
        return (self.device.index or 0) if self.is_cuda else -1

    @property
    def is_cuda(self) -> builtins.bool:
        """Whether the elements are on a GPU."""
        return self.device.type == "cuda"

    def is_floating_point(self) -> builtins.bool:
        """Whether the dtype is a floating one."""
        return self.dtype.is_floating_point

    def element_size(self) -> builtins.int:
        """The bytes in one element."""
        return self.dtype.itemsize

    itemsize = property(element_size)

    @property
    def nbytes(self) -> builtins.int:
        """The bytes in all elements."""
        return self.numel() * self.dtype.itemsize

    def is_complex(self) -> builtins.bool:
        """Whether the dtype is a complex one, which none is."""
        return self.dtype.is_complex

    def is_same_size(self, other: Tensor) -> builtins.bool:
        """Whether the shapes are equal."""
        return self.shape == other.shape

    def is_signed(self) -> builtins.bool:
        """Whether the dtype holds negative numbers."""
        return self.dtype.is_signed

    # Python's protocols

    def __iter__(self) -> Iterator[Tensor]:
        if self.ndim == 0:
            raise TypeError("iteration over a 0-d tensor")
        return iter(self.unbind(0))

    def __reversed__(self) -> Tensor:
        return self.flip(0)

    def __contains__(self, element: Tensor | builtins.float) -> builtins.bool:
        return bool((self == element).any())

    def __repr__(self) -> str:
        return _printing.format_tensor(self)

    def __format__(self, format_spec: str) -> str:
        return format(self.item(), format_spec) if self.ndim == 0 else object.__format__(self, format_spec)

    def __array__(self, dtype: DTypeLike | None = None, copy: builtins.bool | None = None) -> NDArray[Any]:
        array = self.numpy()
        return array.astype(dtype or array.dtype, copy=bool(copy))

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[builtins.int, builtins.int] | None = None,
        dl_device: object = None,
        copy: builtins.bool | None = None,
    ) -> object:
        return _dlpack.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[builtins.int, builtins.int]:
        return _dlpack.device_of(self)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return _numpy.cuda_interface(self)

    def __array_wrap__(self, array: NDArray[Any], context: object = None, return_scalar: object = False) -> Tensor:
        return _C._from_buffer(array)

    def __deepcopy__(self: _T, memo: dict[builtins.int, Any]) -> _T:
        if not self.is_leaf:
            raise RuntimeError("only leaf tensors can be deep-copied; detach() this one first")
        twin = memo[id(self)] = _C._make_subclass(type(self), self._copy_data(memo), self.requires_grad)
        twin.grad = copy.deepcopy(self.grad, memo)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def _copy_data(self, memo: dict[builtins.int, Any]) -> Tensor:
        if self.is_global:
            return self.detach().clone()
        # Tensors that share memory go on sharing it in the copy.
        storage = self._storage_bytes()
        copies = memo.setdefault(id(Tensor), {})
        if (key := (self.device, storage.data_ptr(), len(storage))) not in copies:
            copies[key] = storage, storage.clone()
        elements: Tensor = copies[key][1]
        elements = elements[: len(elements) // self.dtype.itemsize * self.dtype.itemsize].view(self.dtype)
        return elements.as_strided(self.shape, self.stride(), self.storage_offset())

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        if self.is_global:
            shard = type(self), self.detach().to_local(), self.shape, border.layout(self), self.requires_grad
            return _unpickle_shard, shard, vars(self) or None
        dense = self.detach().clone()
        data = bytearray(dense._storage_bytes().numpy().data)
        arguments = type(self), data, self.dtype, tuple(self.shape), dense.stride(), self.requires_grad
        return _unpickle, (*arguments, str(self.device)), vars(self) or None


# Pickles hold the names and the parameters of these two, so those stay.


def _unpickle(
    cls: type[Tensor],
    data: bytearray,
    dtype: _types.dtype,
    shape: Sequence[int],
    strides: Sequence[int],
    requires_grad: bool,
    device: str = "cpu",
) -> Tensor:
    memory = _C._from_buffer(data).to(device, copy=True)
    return _C._make_subclass(cls, memory.view(dtype).as_strided(shape, strides), requires_grad)


def _unpickle_shard(
    cls: type[Tensor], shard: Tensor, shape: Sequence[int], layout: Layout, requires_grad: bool
) -> Tensor:
    return _C._make_subclass(cls, _C._wrap_shard(shard, shape, layout._id), requires_grad)


_C._set_tensor_class(Tensor)

from oneflow.autograd import _engine  # noqa: E402  (it needs the class above)
