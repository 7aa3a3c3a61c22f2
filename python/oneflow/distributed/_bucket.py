"""What DistributedDataParallel reduces in one call, and shows to a communication hook."""

import itertools

import oneflow
from oneflow import Tensor

# Gradients start on cache lines, in any dtype.
_ALIGNMENT = 32


class GradBucket:
    """One block of memory that holds the gradients of several parameters, and is reduced in one call."""

    def __init__(self, index: int, parameters: list[Tensor], is_last: bool) -> None:
        self._index, self._parameters, self._is_last = index, parameters, is_last
        sizes = (-(-parameter.numel() // _ALIGNMENT) * _ALIGNMENT for parameter in parameters)
        *offsets, total = itertools.accumulate(sizes, initial=0)
        self._buffer = parameters[0].new_zeros(total)
        self._gradients = [
            self._buffer.as_strided(parameter.shape, oneflow.empty_like(parameter).stride(), offset).detach()
            for parameter, offset in zip(parameters, offsets, strict=True)
        ]

    def index(self) -> int:
        """Its place in the order in which buckets are reduced."""
        return self._index

    def is_last(self) -> bool:
        """Whether it is the last in that order."""
        return self._is_last

    def buffer(self) -> Tensor:
        """All of it, as a vector."""
        return self._buffer

    def set_buffer(self, buffer: Tensor) -> None:
        """Overwrite all of it."""
        if buffer is not self._buffer:
            self._buffer.copy_(buffer)

    def parameters(self) -> list[Tensor]:
        """The parameters that it serves."""
        return list(self._parameters)

    def gradients(self) -> list[Tensor]:
        """Their gradients, which share its memory."""
        return list(self._gradients)

    def _adopt(self, position: int) -> None:
        """Moves a parameter's gradient in, unless it lives here already. An absent one counts as zero."""
        parameter, home = self._parameters[position], self._gradients[position]
        if parameter.grad is None:
            home.zero_()
        elif parameter.grad is not home:
            parameter.grad = home.copy_(parameter.grad.detach())
