"""Assertions for tests."""

from oneflow._publishing import publish as _publish
from oneflow.testing._comparison import assert_close

__all__ = ["assert_close"]
_publish(__name__)
