"""Converting the tensors inside containers."""

from collections import UserDict, defaultdict, namedtuple

import oneflow as flow
from oneflow.utils._nested import map_tensors, tensors_in

Pair = namedtuple("Pair", "left right")


def test_containers_keep_their_types():
    one = flow.ones(1)
    pair, counts, size = map_tensors([Pair(one, "text"), defaultdict(int, a=(one,)), one.shape], flow.neg)
    assert (type(pair), pair.right, counts["b"], type(size)) == (Pair, "text", 0, flow.Size)
    assert [tensor.item() for tensor in tensors_in([pair, counts])] == [-1, -1]


def test_another_mapping_is_kept_unless_a_tensor_changes():
    batch = UserDict(ids=[flow.ones(1)])
    assert map_tensors(batch, flow.Tensor.cpu) is batch
    assert map_tensors(batch, flow.neg)["ids"][0].item() == -1 and batch["ids"][0].item() == 1
