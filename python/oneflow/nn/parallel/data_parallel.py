"""PyTorch's wrapper for the GPUs of one process."""

from collections.abc import Sequence
from typing import Any

from oneflow.nn.modules.module import Module
from oneflow.utils._nested import map_tensors

__all__ = ["DataParallel"]


class DataParallel(Module):
    """Calls ``module`` on the one device that it is on. To use several, use DistributedDataParallel."""

    def __init__(
        self, module: Module, device_ids: Sequence[object] | None = None, output_device: object = None, dim: int = 0
    ) -> None:
        super().__init__()
        self.module, self.dim = module, dim
        self.device_ids: list[object] = []

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        """Call the module."""
        if (first := next(self.module.parameters(), None)) is not None and first.is_cuda:
            inputs, kwargs = map_tensors((inputs, kwargs), lambda tensor: tensor.to(first.device))
        return self.module(*inputs, **kwargs)
