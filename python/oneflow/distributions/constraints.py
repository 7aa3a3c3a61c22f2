"""The sets in which parameters and samples must lie."""

from __future__ import annotations

from collections.abc import Callable

from oneflow import Tensor

__all__ = [
    "Constraint",
    "boolean",
    "greater_than",
    "independent",
    "integer_interval",
    "interval",
    "lower_cholesky",
    "nonnegative",
    "one_hot",
    "positive",
    "real",
    "real_vector",
    "simplex",
    "unit_interval",
]


class Constraint:
    """A set of numbers, or of arrays with ``event_dim`` dimensions. A subclass defines :meth:`check`."""

    is_discrete = False
    event_dim = 0

    def check(self, value: Tensor) -> Tensor:
        """Which items of ``value`` are in the set."""
        raise NotImplementedError(f"{type(self).__name__} does not define check")

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class _Rule(Constraint):
    def __init__(
        self, description: str, test: Callable[[Tensor], Tensor], event_dim: int = 0, is_discrete: bool = False
    ) -> None:
        self._description, self._test, self.event_dim, self.is_discrete = description, test, event_dim, is_discrete

    def check(self, value: Tensor) -> Tensor:
        return self._test(value)

    def __repr__(self) -> str:
        return self._description


def greater_than(lower_bound: Tensor | float) -> Constraint:
    """The numbers above a bound."""
    return _Rule("above the lower bound", lambda x: x > lower_bound)


def interval(lower_bound: Tensor | float, upper_bound: Tensor | float) -> Constraint:
    """The numbers from one bound to another, both included."""
    return _Rule("within the bounds", lambda x: (x >= lower_bound) & (x <= upper_bound))


def integer_interval(lower_bound: int, upper_bound: int) -> Constraint:
    """The whole numbers from one bound to another, both included."""
    within = interval(lower_bound, upper_bound)
    description = f"whole numbers from {lower_bound} to {upper_bound}"
    return _Rule(description, lambda x: within.check(x) & (x % 1 == 0), is_discrete=True)


def independent(base_constraint: Constraint, reinterpreted_batch_ndims: int) -> Constraint:
    """The arrays, with so many more dimensions, whose items all meet a constraint."""

    def check(value: Tensor) -> Tensor:
        valid = base_constraint.check(value)
        for _ in range(reinterpreted_batch_ndims):
            valid = valid.all(-1)
        return valid

    event_dim = base_constraint.event_dim + reinterpreted_batch_ndims
    return _Rule(repr(base_constraint), check, event_dim, base_constraint.is_discrete)


def _is_simplex(x: Tensor) -> Tensor:
    return (x >= 0).all(-1) & ((x.sum(-1) - 1).abs() < (1e-2 if x.dtype.itemsize < 4 else 1e-5))


def _is_lower_cholesky(x: Tensor) -> Tensor:
    return (x == x.tril()).all(-1).all(-1) & (x.diagonal(0, -2, -1) > 0).all(-1)


real = _Rule("numbers and not NaN", lambda x: x == x)
positive = _Rule("positive", lambda x: x > 0)
nonnegative = _Rule("at least 0", lambda x: x >= 0)
unit_interval = _Rule("from 0 to 1", interval(0, 1).check)
boolean = _Rule("0 or 1", lambda x: (x == 0) | (x == 1), is_discrete=True)
real_vector = independent(real, 1)
simplex = _Rule("rows of shares that sum to 1", _is_simplex, 1)
one_hot = _Rule("rows of zeros with a single 1", lambda x: boolean.check(x).all(-1) & (x.sum(-1) == 1), 1, True)
lower_cholesky = _Rule("lower triangular with a positive diagonal", _is_lower_cholesky, 2)
