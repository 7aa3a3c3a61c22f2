"""Linear algebra on matrices and on batches of them. Factorizations are LAPACK's."""

from oneflow._generated import linalg as _generated
from oneflow._generated.linalg import *  # noqa: F403

#: What a singular matrix, or one that cannot be factorized, raises.
LinAlgError = RuntimeError

__all__ = ["LinAlgError"]
__all__ += _generated.__all__
