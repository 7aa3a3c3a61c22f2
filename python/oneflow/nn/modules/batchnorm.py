"""Batch normalisation."""

from __future__ import annotations

from typing import Any, ClassVar

import oneflow
from oneflow import _C, Tensor
from oneflow.nn import functional
from oneflow.nn.modules.lazy import _LazyLayer
from oneflow.nn.modules.module import Module
from oneflow.nn.modules.normalization import _AffineNorm
from oneflow.nn.modules.utils import _Device, _DType, _settings

__all__ = [
    "BatchNorm1d",
    "BatchNorm2d",
    "BatchNorm3d",
    "LazyBatchNorm1d",
    "LazyBatchNorm2d",
    "LazyBatchNorm3d",
    "SyncBatchNorm",
]


class _NormBase(_AffineNorm):
    """A norm that can keep running statistics for each channel."""

    _input_ranks: ClassVar[tuple[int, ...]]
    _version = 2  # Version 1 had no num_batches_tracked.
    running_mean: Tensor | None
    running_var: Tensor | None
    num_batches_tracked: Tensor | None

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: _Device = None,
        dtype: _DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__((num_features,), affine, bias, device, dtype)
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        statistics = {
            "running_mean": oneflow.empty(num_features, device=device, dtype=dtype),
            "running_var": oneflow.empty(num_features, device=device, dtype=dtype),
            "num_batches_tracked": oneflow.empty((), device=device, dtype=oneflow.int64),
        }
        for name, buffer in statistics.items():
            self.register_buffer(name, buffer if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        """Forget the batches seen so far."""
        for buffer, value in ((self.running_mean, 0), (self.running_var, 1), (self.num_batches_tracked, 0)):
            if buffer is not None:
                buffer.fill_(value)

    def reset_parameters(self) -> None:
        """Reset the running statistics, the weight to one and the bias to zero."""
        self.reset_running_stats()
        super().reset_parameters()

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim not in self._input_ranks:
            ranks = " or ".join(map(str, self._input_ranks))
            raise ValueError(f"{type(self).__name__}: input must have {ranks} dimensions, got {tuple(input.shape)}")

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, local_metadata: dict[str, Any], *args: Any, **kwargs: Any
    ) -> None:
        if local_metadata.get("version", 1) < 2 and self.num_batches_tracked is not None:
            state_dict.setdefault(prefix + "num_batches_tracked", self.num_batches_tracked)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *args, **kwargs)

    def extra_repr(self) -> str:
        settings = f"{_settings(self, 'eps', 'momentum', 'affine')}, bias={self.bias is not None}"
        return f"{self.num_features}, {settings}, track_running_stats={self.track_running_stats}"


class _BatchNorm(_NormBase):
    def _normalize(self, input: Tensor, mean: Tensor | None, var: Tensor | None, momentum: float) -> Tensor:
        """Normalise with the batch's statistics, and move ``mean`` and ``var`` towards them."""
        return functional.batch_norm(input, mean, var, self.weight, self.bias, True, momentum, self.eps)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, var, count = self.running_mean, self.running_var, self.num_batches_tracked
        if mean is None or var is None or (self.training and not self.track_running_stats):
            return self._normalize(input, None, None, 0.0)
        if not self.training:
            return functional.batch_norm(input, mean, var, self.weight, self.bias, False, 0.0, self.eps)
        if count is not None:
            count.add_(1)
        if self.momentum is not None or count is None:
            return self._normalize(input, mean, var, self.momentum or 0.0)
        # The share of a plain average stays a tensor, so that a graph does not freeze it.
        batch_mean, batch_var = oneflow.zeros_like(mean), oneflow.zeros_like(var)
        output = self._normalize(input, batch_mean, batch_var, 1.0)
        mean.add_((batch_mean - mean) / count)
        var.add_((batch_var - var) / count)
        return output


class BatchNorm1d(_BatchNorm):
    """:class:`BatchNorm2d` for ``(batch, channels)`` and ``(batch, channels, length)`` inputs."""

    _input_ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Normalise each channel of ``(batch, channels, height, width)`` inputs, then scale and shift it.

    Training uses the batch's statistics and folds them into running ones, by the share ``momentum``, or as a plain
    average if that is ``None``. Evaluation uses the running statistics.
    """

    _input_ranks = (4,)


class BatchNorm3d(_BatchNorm):
    """:class:`BatchNorm2d` for ``(batch, channels, depth, height, width)`` inputs."""

    _input_ranks = (5,)


class SyncBatchNorm(_BatchNorm):
    """Batch normalisation whose training statistics cover the batches of all ranks in ``process_group``, by default
    the world. The batches may differ in size.

    It is for local tensors, as under ``DistributedDataParallel``. On global tensors every batch norm does this.
    """

    _input_ranks = tuple(range(2, 9))

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
        device: _Device = None,
        dtype: _DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)
        self.process_group = process_group

    def _ranks(self) -> list[int]:
        if self.process_group is None:
            return list(range(_C._world_size()))
        ranks: list[int] = oneflow.distributed.get_process_group_ranks(self.process_group)
        return ranks

    def _normalize(self, input: Tensor, mean: Tensor | None, var: Tensor | None, momentum: float) -> Tensor:
        if not self.training or input.is_global or len(ranks := self._ranks()) == 1:
            return super()._normalize(input, mean, var, momentum)
        placement = oneflow.placement(input.device.type, ranks)

        def summed_over_ranks(term: Tensor) -> Tensor:
            terms = term.to_global(placement, oneflow.sbp.partial_sum, check_meta=False)
            return terms.to_global(sbp=oneflow.sbp.broadcast).to_local()

        others = [dim for dim in range(input.ndim) if dim != 1]
        per_channel = [-1] + [1] * (input.ndim - 2)
        wide = input.to(oneflow.promote_types(input.dtype, oneflow.float32))
        own_count = wide.new_full([1], input.numel() // max(input.shape[1], 1))
        totals, count = summed_over_ranks(oneflow.cat([wide.sum(others), own_count])).split([input.shape[1], 1])
        center = totals / count
        centered = wide - center.view(per_channel)
        squares = summed_over_ranks(centered.square().sum(others))
        for running, batch in ((mean, center), (var, squares / (count - 1))):
            if running is not None:
                running.lerp_(batch.detach().to(running.dtype), momentum)
        scale = (squares / count + self.eps).rsqrt()
        output = centered * (scale if self.weight is None else scale * self.weight).view(per_channel)
        return (output if self.bias is None else output + self.bias.view(per_channel)).to(input.dtype)

    @classmethod
    def convert_sync_batchnorm(cls, module: Module, process_group: Any = None) -> Module:
        """The module with each batch norm in it replaced by one of these, which takes over its tensors."""
        if not isinstance(module, _BatchNorm):
            for name, child in module.named_children():
                module.add_module(name, cls.convert_sync_batchnorm(child, process_group))
            return module
        settings = module.eps, module.momentum, module.affine, module.track_running_stats
        converted = cls(module.num_features, *settings, process_group).train(module.training)
        for name in ("weight", "bias", "running_mean", "running_var", "num_batches_tracked"):
            setattr(converted, name, getattr(module, name))
        return converted


class _LazyNorm(_LazyLayer, _NormBase):
    _size_name = "num_features"

    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: _Device = None,
        dtype: _DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def _size_of(self, input: Tensor) -> int:
        self._check_input_dim(input)
        return input.shape[1]

    def _shapes(self, size: int) -> dict[str, tuple[int, ...]]:
        return dict.fromkeys(("weight", "bias", "running_mean", "running_var"), (size,))


class LazyBatchNorm1d(_LazyNorm, BatchNorm1d):
    """A :class:`BatchNorm1d` that takes ``num_features`` from its first input."""

    cls_to_become = BatchNorm1d


class LazyBatchNorm2d(_LazyNorm, BatchNorm2d):
    """A :class:`BatchNorm2d` that takes ``num_features`` from its first input."""

    cls_to_become = BatchNorm2d


class LazyBatchNorm3d(_LazyNorm, BatchNorm3d):
    """A :class:`BatchNorm3d` that takes ``num_features`` from its first input."""

    cls_to_become = BatchNorm3d
