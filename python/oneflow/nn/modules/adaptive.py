"""The adaptive softmax of "Efficient softmax approximation for GPUs" (Grave et al.)."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import oneflow
from oneflow import Tensor
from oneflow.nn import functional
from oneflow.nn.modules.container import ModuleList, Sequential
from oneflow.nn.modules.linear import Linear
from oneflow.nn.modules.module import Module
from oneflow.nn.modules.utils import _Device, _DType

__all__ = ["AdaptiveLogSoftmaxWithLoss"]


class _Result(NamedTuple):
    output: Tensor
    loss: Tensor


class AdaptiveLogSoftmaxWithLoss(Module):
    """A classifier for very many classes, which are numbered from the most frequent down.

    The head scores the classes below ``cutoffs[0]``, and one cluster for each range that starts at a cutoff. A cluster
    has ``div_value`` times fewer features than the one before, and runs only for the targets that lie in it. A call
    returns ``output``, each target's log-probability, and ``loss``, which is minus their mean.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__()
        bounds = [*cutoffs, n_classes]
        if len(bounds) < 2 or not all(low < high == int(high) for low, high in itertools.pairwise([0, *bounds])):
            raise ValueError(f"cutoffs must be integers that rise from above 0 to below {n_classes}, got {cutoffs}")
        self.in_features, self.n_classes, self.cutoffs = in_features, n_classes, bounds
        self.div_value, self.head_bias = div_value, head_bias
        self.shortlist_size, self.n_clusters = bounds[0], len(bounds) - 1
        self.head_size = self.shortlist_size + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for depth, (low, high) in enumerate(itertools.pairwise(bounds), 1):
            sizes = in_features, int(in_features // div_value**depth), high - low
            self.tail.append(Sequential(*(Linear(*pair, False, device, dtype) for pair in itertools.pairwise(sizes))))

    def reset_parameters(self) -> None:
        """Reset the head and every cluster."""
        for layer in (self.head, *itertools.chain(*self.tail)):
            layer.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> _Result:
        if target_.ndim > 1 or input_.ndim == 0 or input_.shape[:-1] != target_.shape:
            raise RuntimeError(f"expected a row for each target, got shapes {input_.shape} and {target_.shape}")
        rows, targets = oneflow.atleast_2d(input_), target_.flatten()
        if ((targets < 0) | (targets >= self.n_classes)).any():
            got = f"from {targets.min().item()} to {targets.max().item()}"
            raise RuntimeError(f"targets must lie between 0 and {self.n_classes - 1}, got some {got}")
        in_head, within_clusters = targets, rows.new_zeros(len(rows))
        for number, (low, high) in enumerate(itertools.pairwise(self.cutoffs)):
            (members,) = ((targets >= low) & (targets < high)).nonzero(as_tuple=True)
            if len(members):
                in_head = in_head.index_fill(0, members, self.shortlist_size + number)
                losses = functional.cross_entropy(
                    self.tail[number](rows[members]), targets[members] - low, reduction="none"
                )
                within_clusters = within_clusters.index_copy(0, members, losses.to(rows.dtype))
        losses = functional.cross_entropy(self.head(rows), in_head, reduction="none") + within_clusters
        return _Result(-losses.reshape(target_.shape), losses.mean())

    def log_prob(self, input: Tensor) -> Tensor:
        """Return the log-probabilities of all classes."""
        shortlist, *entries = self.head(input).log_softmax(-1).split([self.shortlist_size] + [1] * self.n_clusters, -1)
        clusters = [entry + layers(input).log_softmax(-1) for entry, layers in zip(entries, self.tail, strict=True)]
        return oneflow.cat([shortlist, *clusters], -1)

    def predict(self, input: Tensor) -> Tensor:
        """Return the likeliest class of each row. The clusters run only for rows in which one leads the head."""
        classes: Tensor = self.head(input).argmax(-1)
        in_doubt = classes >= self.shortlist_size
        classes[in_doubt] = self.log_prob(input[in_doubt]).argmax(-1)
        return classes
