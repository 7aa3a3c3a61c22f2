"""The normal distribution of vectors."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar

import oneflow
from oneflow import _C, Tensor
from oneflow.distributions import constraints
from oneflow.distributions.constraints import Constraint
from oneflow.distributions.distribution import Distribution
from oneflow.distributions.utils import broadcast_all

__all__ = ["MultivariateNormal"]


class MultivariateNormal(Distribution):
    """Normal vectors around ``loc``. Give their covariance, its inverse, or its Cholesky factor ``scale_tril``."""

    has_rsample = True
    arg_constraints: ClassVar[Mapping[str, Constraint]] = {
        "loc": constraints.real_vector,
        "scale_tril": constraints.lower_cholesky,
    }
    support = constraints.real_vector

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        given = [matrix for matrix in (covariance_matrix, precision_matrix, scale_tril) if matrix is not None]
        if len(given) != 1:
            raise ValueError("MultivariateNormal: give one of covariance_matrix, precision_matrix and scale_tril")
        (matrix,) = given
        if loc.ndim == 0 or matrix.shape[-2:] != (loc.shape[-1],) * 2:
            raise ValueError(f"MultivariateNormal: a matrix of shape {matrix.shape} does not fit a loc of {loc.shape}")
        if scale_tril is None:
            try:
                matrix = oneflow.linalg.cholesky(matrix if precision_matrix is None else oneflow.linalg.inv(matrix))
            except RuntimeError as error:
                raise ValueError(f"MultivariateNormal: the matrix must be positive definite, got {matrix}") from error
        self.scale_tril, columns = broadcast_all(matrix, loc.unsqueeze(-1))
        self.loc = columns[..., 0]
        super().__init__(self.loc.shape[:-1], self.loc.shape[-1:], validate_args)
        # The factorization reads one triangle only.
        if self._validate_args and scale_tril is None and not given[0].allclose(given[0].mT, atol=1e-6):
            raise ValueError(f"MultivariateNormal: the matrix must be symmetric, got {given[0]}")

    @property
    def covariance_matrix(self) -> Tensor:
        """The covariances of the elements."""
        return self.scale_tril @ self.scale_tril.mT

    @property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance matrix."""
        inverse = self._whitened(self.scale_tril.new_ones(self.event_shape).diag())
        return inverse.mT @ inverse

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self.scale_tril.square().sum(-1)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = self._noise(oneflow.randn_like, self.loc, sample_shape)
        return self.loc + (self.scale_tril @ noise.unsqueeze(-1)).squeeze(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        distance = self._whitened((value - self.loc).unsqueeze(-1)).square().sum((-2, -1))
        return (self.event_shape[0] - distance) / 2 - self.entropy()

    def entropy(self) -> Tensor:
        return self.scale_tril.diagonal(0, -2, -1).log().sum(-1) + self.event_shape[0] * (1 + math.log(math.tau)) / 2

    def _whitened(self, columns: Tensor) -> Tensor:
        return _C.solve_triangular(self.scale_tril, columns, upper=False)
