"""Einstein summation, as permutations and batched matrix products."""

from __future__ import annotations

import math
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

from oneflow import _C
from oneflow._tensor import Tensor

_LETTERS = string.ascii_uppercase + string.ascii_lowercase

# A letter, or for a dimension under an ellipsis, its place from the ellipsis's end: -1, -2 and so on.
_Label = str | int


class _Term(NamedTuple):
    tensor: Tensor
    labels: list[_Label]

    def size(self, label: _Label) -> int:
        return self.tensor.shape[self.labels.index(label)]

    def arranged(self, *groups: list[_Label]) -> Tensor:
        """With one dimension for each group of labels."""
        ordered = self.tensor.permute([self.labels.index(label) for group in groups for label in group])
        return ordered.reshape([math.prod(map(self.size, group)) for group in groups])

    def keeping(self, wanted: set[_Label]) -> _Term:
        """Summed over the other labels."""
        dims = [dim for dim, label in enumerate(self.labels) if label not in wanted]
        if not dims:
            return self
        return _Term(self.tensor.sum(dims, dtype=self.tensor.dtype), [x for x in self.labels if x in wanted])


def _parse(text: str, hidden: int) -> list[_Label]:
    """`hidden` is the number of dimensions that an ellipsis stands for."""
    before, ellipsis, after = text.partition("...")
    if not set(before + after) <= set(_LETTERS):
        raise RuntimeError(f"einsum(): subscripts are letters and at most one '...', got '{text}'")
    return [*before, *range(-hidden if ellipsis else 0, 0), *after]


def _read_term(text: str, tensor: Tensor) -> _Term:
    labels = _parse(text, tensor.ndim - len(text.replace("...", "")))
    if len(labels) != tensor.ndim:
        raise RuntimeError(f"einsum(): the subscripts '{text}' do not fit shape {list(tensor.shape)}")
    while repeated := [dim for dim, label in enumerate(labels) if label in labels[:dim]]:
        label = labels[repeated[0]]
        first = labels.index(label)
        if tensor.shape[first] != tensor.shape[repeated[0]]:
            raise RuntimeError(f"einsum(): '{label}' stands for two sizes within the subscripts '{text}'")
        tensor = tensor.diagonal(0, first, repeated[0])
        labels = [*(x for dim, x in enumerate(labels) if dim not in (first, repeated[0])), label]
    return _Term(tensor, labels)


def _read_output(text: str | None, inputs: str, terms: list[_Term]) -> list[_Label]:
    known = {label for term in terms for label in term.labels}
    if text is None:
        text = "..." + "".join(letter for letter in _LETTERS if inputs.count(letter) == 1)
    labels = _parse(text, sum(isinstance(label, int) for label in known))
    if len(set(labels)) < len(labels) or not set(labels) <= known:
        raise RuntimeError(f"einsum(): each of the result's subscripts '{text}' must be an operand's, and appear once")
    return labels


def _drop_broadcasts(terms: list[_Term]) -> list[_Term]:
    """Takes away each dimension of size 1 whose label has another size elsewhere."""
    sizes: dict[_Label, int] = {}
    for term in terms:
        for label, size in zip(term.labels, term.tensor.shape, strict=True):
            if size != 1 and sizes.setdefault(label, size) != size:
                name = label if isinstance(label, str) else "..."
                raise RuntimeError(f"einsum(): '{name}' has the sizes {sizes[label]} and {size}")
    trimmed = []
    for tensor, labels in terms:
        dims = [dim for dim, label in enumerate(labels) if tensor.shape[dim] != sizes.get(label, 1)]
        kept = [label for dim, label in enumerate(labels) if dim not in dims]
        trimmed.append(_Term(tensor.squeeze(dims) if dims else tensor, kept))
    return trimmed


def _multiply(left: _Term, right: _Term, wanted: set[_Label]) -> _Term:
    left, right = left.keeping(wanted | set(right.labels)), right.keeping(wanted | set(left.labels))
    batch = [label for label in left.labels if label in right.labels and label in wanted]
    summed = [label for label in left.labels if label not in wanted]
    rows = [label for label in left.labels if label not in right.labels]
    columns = [label for label in right.labels if label not in left.labels]
    # The batch keeps its dimensions, since merging them could take a copy.
    batches = [[label] for label in batch]
    first, second = left.arranged(*batches, rows, summed), right.arranged(*batches, summed, columns)
    product = first @ second if summed else first * second
    return _Term(product.reshape([*map(left.size, batch + rows), *map(right.size, columns)]), batch + rows + columns)


def _cheapest_pair(terms: list[_Term], output: list[_Label]) -> tuple[int, int, set[_Label]]:
    """The two terms whose product takes the fewest steps, and the labels that it has to keep."""
    sizes = {label: term.size(label) for term in terms for label in term.labels}
    pairs = [(i, j) for j in range(len(terms)) for i in range(j)]
    i, j = min(pairs, key=lambda p: math.prod(sizes[x] for x in {*terms[p[0]].labels, *terms[p[1]].labels}))
    return i, j, set(output).union(*(term.labels for k, term in enumerate(terms) if k not in (i, j)))


def _spell(sublist: Sequence[Any]) -> str:
    if not all(item is ... or (isinstance(item, int) and 0 <= item < len(_LETTERS)) for item in sublist):
        raise ValueError(f"einsum(): subscripts are ... and integers below {len(_LETTERS)}, got {sublist}")
    return "".join("..." if item is ... else _LETTERS[item] for item in sublist)


def einsum(*args: Any) -> Tensor:
    """Multiplies the operands and sums over the subscripts that the result lacks.

    Call it as ``einsum("ij,jk->ik", a, b)`` or as ``einsum(a, [0, 1], b, [1, 2], [0, 2])``. Without ``->``, the result
    has the subscripts that appear once, in alphabetical order. ``...`` stands for dimensions that broadcast.

    >>> flow.einsum("ii", flow.eye(3))
    tensor(3., dtype=oneflow.float32)
    """
    if len(args) < 2:
        raise ValueError("einsum(): expected subscripts and at least one operand")
    if isinstance(args[0], str):
        equation = args[0].replace(" ", "")
        operands = args[1] if len(args) == 2 and isinstance(args[1], list | tuple) else args[1:]
    else:
        equation = ",".join(map(_spell, args[1::2])) + ("->" + _spell(args[-1]) if len(args) % 2 else "")
        operands = args[:-1:2]
    if not all(isinstance(operand, _C._TensorBase) for operand in operands):
        raise TypeError(f"einsum(): the operands must be tensors, got {[type(x).__name__ for x in operands]}")
    inputs, arrow, result = equation.partition("->")
    if inputs.count(",") + 1 != len(operands):
        raise RuntimeError(f"einsum(): '{equation}' does not fit {len(operands)} operands")
    terms = list(map(_read_term, inputs.split(","), operands))
    output = _read_output(result if arrow else None, inputs, terms)
    terms = _drop_broadcasts(terms)
    while len(terms) > 1:
        i, j, wanted = _cheapest_pair(terms, output)
        terms[i] = _multiply(terms[i], terms.pop(j), wanted)
    tensor, labels = terms[0].keeping(set(output))
    return tensor.permute([labels.index(label) for label in output])
