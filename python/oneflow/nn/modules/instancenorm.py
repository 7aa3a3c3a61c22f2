"""Instance normalisation."""

from oneflow import Tensor
from oneflow.nn import functional
from oneflow.nn.modules.batchnorm import _LazyNorm, _NormBase
from oneflow.nn.modules.utils import _Device, _DType

__all__ = [
    "InstanceNorm1d",
    "InstanceNorm2d",
    "InstanceNorm3d",
    "LazyInstanceNorm1d",
    "LazyInstanceNorm2d",
    "LazyInstanceNorm3d",
]


class _InstanceNorm(_NormBase):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: _Device = None,
        dtype: _DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        if input.ndim == self._input_ranks[0]:
            return self.forward(input.unsqueeze(0)).squeeze(0)
        if self.affine and input.shape[1] != self.num_features:
            raise ValueError(f"{type(self).__name__}: expected {self.num_features} channels, got {input.shape[1]}")
        statistics = (self.running_mean, self.running_var)
        use_input = self.training or not self.track_running_stats
        return functional.instance_norm(
            input, *statistics, self.weight, self.bias, use_input, self.momentum or 0.0, self.eps
        )


class InstanceNorm1d(_InstanceNorm):
    """:class:`InstanceNorm2d` for sequences."""

    _input_ranks = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    """Normalise each channel of each image by itself. By default it has no parameters and no running statistics."""

    _input_ranks = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    """:class:`InstanceNorm2d` for volumes."""

    _input_ranks = (4, 5)


class _LazyInstanceNorm(_LazyNorm, _InstanceNorm):
    def _size_of(self, input: Tensor) -> int:
        self._check_input_dim(input)
        return input.shape[-self._input_ranks[0]]


class LazyInstanceNorm1d(_LazyInstanceNorm, InstanceNorm1d):
    """An :class:`InstanceNorm1d` that takes ``num_features`` from its first input."""

    cls_to_become = InstanceNorm1d


class LazyInstanceNorm2d(_LazyInstanceNorm, InstanceNorm2d):
    """An :class:`InstanceNorm2d` that takes ``num_features`` from its first input."""

    cls_to_become = InstanceNorm2d


class LazyInstanceNorm3d(_LazyInstanceNorm, InstanceNorm3d):
    """An :class:`InstanceNorm3d` that takes ``num_features`` from its first input."""

    cls_to_become = InstanceNorm3d
