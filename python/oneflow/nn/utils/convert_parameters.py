"""A model's parameters as one vector."""

from collections.abc import Iterable

import oneflow
from oneflow import Tensor

__all__ = ["parameters_to_vector", "vector_to_parameters"]


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """Return the elements of all the parameters in a row."""
    return oneflow.cat([parameter.flatten() for parameter in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Overwrite the parameters with a vector like that of :func:`parameters_to_vector`."""
    parameters = list(parameters)
    with oneflow.no_grad():
        for parameter, piece in zip(parameters, vec.split([p.numel() for p in parameters]), strict=True):
            parameter.copy_(piece.reshape_as(parameter))
