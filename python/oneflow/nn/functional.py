"""The layers as functions. Most are ops, generated from ``ops.yaml``."""

from oneflow._C import celu_ as celu_
from oneflow._C import elu_ as elu_
from oneflow._C import hardtanh_ as hardtanh_
from oneflow._C import leaky_relu_ as leaky_relu_
from oneflow._C import relu_ as relu_
from oneflow._C import rrelu_ as rrelu_
from oneflow._C import selu_ as selu_
from oneflow._C import threshold_ as threshold_
from oneflow._generated.nn_functional import *  # noqa: F403
from oneflow._publishing import publish as _publish
from oneflow.nn._functional.attention import *  # noqa: F403
from oneflow.nn._functional.embedding import *  # noqa: F403
from oneflow.nn._functional.interpolation import *  # noqa: F403
from oneflow.nn._functional.loss import *  # noqa: F403
from oneflow.nn._functional.pooling import *  # noqa: F403

_publish(__name__)
