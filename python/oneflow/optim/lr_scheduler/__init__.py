"""Learning-rate schedules. Call a scheduler's ``step`` after the optimizer's, once an epoch or once a batch."""

from oneflow._publishing import publish as _publish
from oneflow.optim.lr_scheduler._base import LRScheduler
from oneflow.optim.lr_scheduler._combined import ChainedScheduler, SequentialLR, WarmupLR
from oneflow.optim.lr_scheduler._cosine import CosineAnnealingLR, CosineAnnealingWarmRestarts, CosineDecayLR
from oneflow.optim.lr_scheduler._cyclic import CyclicLR, OneCycleLR
from oneflow.optim.lr_scheduler._factor import (
    ConstantLR,
    ExponentialLR,
    LinearLR,
    MultiStepLR,
    PolynomialLR,
    StepLR,
)
from oneflow.optim.lr_scheduler._lambda import LambdaLR, MultiplicativeLR
from oneflow.optim.lr_scheduler._plateau import ReduceLROnPlateau

_LRScheduler = LRScheduler  # The older name, from which many programs still derive.
WarmUpLR = WarmupLR  # OneFlow has both spellings.

__all__ = [
    "ChainedScheduler",
    "ConstantLR",
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "CosineDecayLR",
    "CyclicLR",
    "ExponentialLR",
    "LRScheduler",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "MultiplicativeLR",
    "OneCycleLR",
    "PolynomialLR",
    "ReduceLROnPlateau",
    "SequentialLR",
    "StepLR",
    "WarmUpLR",
    "WarmupLR",
]


_publish(__name__)
