"""The lazy mode: trace Python once, and from then on run a plan in C++."""

from oneflow._publishing import publish as _publish
from oneflow.nn.graph._blocks import GraphModule
from oneflow.nn.graph._config import GraphConfig
from oneflow.nn.graph._dry_run import dry_run
from oneflow.nn.graph._graph import Graph
from oneflow.nn.graph._plans import Plan
from oneflow.nn.graph._tracing import each_call, recomputed

__all__ = ["Graph", "GraphConfig", "GraphModule", "Plan", "dry_run", "each_call", "recomputed"]
_publish(__name__)
